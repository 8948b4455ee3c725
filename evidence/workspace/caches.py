"""Writes that tools make for their own speed. They are no violation, and are thrown away."""

import os
import re

from evidence.model.changes import Change, ancestors, written
from evidence.model.patterns import matcher
from evidence.packet.git import git
from evidence.packet.inventory import Inventory
from evidence.packet.listing import CACHE_FOLDERS
from evidence.workspace.tree import Tree

_FOLDERS = (
    *CACHE_FOLDERS,
    "node_modules/.cache",
    "node_modules/.vite",
    "node_modules/.vite-temp",
    ".git/objects",
    ".git/logs",
)
_OF_GIT = "index index.lock ORIG_HEAD FETCH_HEAD AUTO_MERGE COMMIT_EDITMSG sharedindex.*"
_FILES = (
    *(f".git/{name}" for name in _OF_GIT.split()),
    ".coverage",
    ".eslintcache",
    ".stylelintcache",
    "*.tsbuildinfo",
    ".DS_Store",
)
# At any depth, with all below them. As globs, these took longer to compile than a control to run.
_NAMES = "|".join(re.escape(name).replace(r"\*", "[^/]*") for name in _FOLDERS + _FILES)
_WELL_KNOWN = re.compile(f"/(?:{_NAMES})/")


def without_caches(
    changes: tuple[Change, ...], source: Inventory, more: tuple[str, ...] = ()
) -> tuple[Change, ...]:
    """A file of the source is never a cache, whatever its name."""
    named = matcher(more)

    def is_cache(path: str) -> bool:
        return bool(_WELL_KNOWN.search(f"/{path}/")) or any(map(named, (path, *ancestors(path))))

    real = {path for path in written(changes) if path in source.entries or not is_cache(path)}
    return _only(changes, real)


def without_leftovers(
    changes: tuple[Change, ...], tree: Tree, more: tuple[str, ...] = ()
) -> tuple[Change, ...]:
    """A working tree's changes, less cache files, such as `.coverage`, that git doesn't track."""
    named = matcher(more)
    leftovers = {
        path
        for path in written(changes)
        if path not in tree.inventory.entries
        and (
            _WELL_KNOWN.search(f"/{os.path.basename(path)}/")
            or any(map(named, (path, *ancestors(path))))
        )
    }
    if not leftovers:
        return changes
    root = tree.source.snapshot.root
    tracked = git(root, "ls-files", "-z", "--recurse-submodules")
    # A file that was only taken out of the index is still in the commit.
    tracked += git(root, "ls-tree", "-r", "-z", "--name-only", "HEAD")
    leftovers -= set(os.fsdecode(tracked).split("\0"))
    return _only(changes, set(written(changes)) - leftovers)


def _only(changes: tuple[Change, ...], paths: set[str]) -> tuple[Change, ...]:
    kept = paths | {folder for path in paths for folder in ancestors(path)}
    return tuple(change for change in changes if change.path in kept)
