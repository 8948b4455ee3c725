"""Writes that tools make for their own speed. They are no violation, and are thrown away."""

import re

from evidence.model.changes import Change, ancestors, written
from evidence.model.patterns import matcher
from evidence.packet.inventory import Inventory
from evidence.packet.listing import CACHE_FOLDERS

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
    real |= {folder for path in real for folder in ancestors(path)}
    return tuple(change for change in changes if change.path in real)
