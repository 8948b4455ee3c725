"""Writes that tools make for their own speed. They are no violation, and are thrown away."""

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
_FILES = (
    ".git/{index,index.lock,ORIG_HEAD,FETCH_HEAD,AUTO_MERGE,COMMIT_EDITMSG,sharedindex.*}",
    ".coverage",
    ".eslintcache",
    ".stylelintcache",
    "*.tsbuildinfo",
    ".DS_Store",
)
_WELL_KNOWN = (*(f"**/{name}" for name in _FOLDERS + _FILES), *(f"**/{n}/**" for n in _FOLDERS))


def without_caches(
    changes: tuple[Change, ...], source: Inventory, more: tuple[str, ...] = ()
) -> tuple[Change, ...]:
    """A file of the source is never a cache, whatever its name."""
    is_cache = matcher((*_WELL_KNOWN, *more))
    real = {
        path
        for path in written(changes)
        if path in source.entries or not (is_cache(path) or any(map(is_cache, ancestors(path))))
    }
    real |= {folder for path in real for folder in ancestors(path)}
    return tuple(change for change in changes if change.path in real)
