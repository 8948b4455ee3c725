"""Reading a tree into an inventory, and noticing if it changes afterwards."""

import functools
import os
import stat
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from evidence.model import limits
from evidence.model.changes import Node, NodeType
from evidence.model.codec import sha256
from evidence.model.errors import CouldNotMeasure, InvalidInput, SourceChanged
from evidence.model.text import require_utf8
from evidence.tree.hashing import FileStatus, hash_file, scan_paths
from evidence.tree.inventory import FileEntry, Inventory
from evidence.tree.listing import Exclusions, in_git, list_source
from evidence.tree.parallel import in_parallel
from evidence.tree.stored import Stored

Listing = Callable[[Path, Exclusions], list[str]]

_CLOCK_TICK_NS = 20_000_000
_TYPES: dict[int, NodeType] = {
    stat.S_IFREG: "file",
    stat.S_IFLNK: "symlink",
    stat.S_IFDIR: "directory",
    stat.S_IFIFO: "fifo",
    stat.S_IFSOCK: "socket",
}


def describe(path: str, status: os.stat_result) -> Node:
    """The node at a path. Never follows a link or opens a pipe."""
    kind = _TYPES.get(stat.S_IFMT(status.st_mode), "device")
    if kind == "symlink":
        target = os.readlink(path)
        text = os.fsencode(target)
        return Node(kind, 0o777, len(text), sha256(text), target)
    if kind == "file":
        return Node(kind, stat.S_IMODE(status.st_mode), status.st_size, hash_file(path))
    return Node(kind, stat.S_IMODE(status.st_mode))


def maybe_lstat(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


class Snapshot:
    """A source folder as it was when read. `inventory` has its files as they lie on disk."""

    def __init__(self, root: Path, exclusions: Exclusions, listing: Listing = list_source) -> None:
        self._listing = listing
        self.root = root.resolve()
        self.exclusions = exclusions
        self.foreign = False
        """Whether another user or group owns some of it."""
        self._stamps: dict[str, int] = {}
        self._recent: list[str] = []
        self._gaps = False
        """Whether git lists a path that is a folder, or is not there."""
        try:
            self.inventory = Inventory(self._read())
        except PermissionError as error:
            raise CouldNotMeasure(
                f"{error.filename} can't be read, so it can't be inventoried.",
                "Make it readable, or have git ignore it.",
            ) from None
        except FileNotFoundError as error:
            raise SourceChanged.at(error.filename) from None

    @functools.cached_property
    def stored(self) -> Stored:
        """The tree as git would commit it, and as packets record it."""
        ours = self._listing is list_source and in_git(self.root)
        return Stored(self.root, self.exclusions, self.inventory, in_git=ours, gaps=self._gaps)

    def changed(self) -> list[str]:
        """The files that were written, added or removed since they were read."""
        now = {path: status[0] for path, status in self._scan(hashing=False)}
        paths = {path for path, _ in now.items() ^ self._stamps.items()}
        # A write in the same clock tick as the one before it leaves the same stamp.
        for path in set(self._recent) - paths:
            if hash_file(self.root / path) != self.inventory.entries[path].sha256:
                paths.add(path)
        return sorted(paths)

    def _scan(self, *, hashing: bool) -> Iterator[tuple[str, FileStatus]]:
        """Each file with its status, also those of nested repositories."""
        prefixes, count = [""], 0
        for prefix in prefixes:
            folder = self.root / prefix
            listed = self._listing(folder, self.exclusions)
            count += len(listed)
            if hashing and count > limits.SOURCE_FILES:
                raise InvalidInput(
                    f"{self.root} has over {limits.SOURCE_FILES:,} source files, "
                    "which is the limit.",
                    "Have git ignore what is not source, "
                    "or judge one folder as a project of its own.",
                )
            paths = _not_below_links(folder, listed)
            statuses = in_parallel(scan_paths, paths, str(folder), hashing, files=len(paths))
            for path, status in zip(paths, statuses, strict=True):
                if status is not None and not stat.S_ISDIR(status[1]):
                    yield prefix + path, status
                    continue
                self._gaps |= hashing
                if status and os.path.lexists(f"{folder}/{path}/.git"):
                    prefixes.append(f"{prefix}{path}/")

    def _read(self) -> dict[str, FileEntry]:
        entries: dict[str, FileEntry] = {}
        recent = time.time_ns() - _CLOCK_TICK_NS
        for path, (stamp, mode, size, ctime, foreign, digest) in self._scan(hashing=True):
            self._stamps[path] = stamp
            self.foreign |= foreign
            if digest is None:
                full = f"{self.root}/{path}"
                entries[path] = FileEntry.of(describe(full, os.lstat(full)))
                continue
            entries[path] = FileEntry("file", mode & 0o100 != 0, size, digest)
            if ctime > recent:
                self._recent.append(path)
        require_utf8(entries)
        require_utf8(entry.target for entry in entries.values() if entry.target)
        return entries


def _not_below_links(folder: Path, paths: list[str]) -> list[str]:
    """Git still lists the tracked files of a folder that a link has replaced: leave them out."""

    @functools.cache
    def is_real(path: str) -> bool:
        above = path.rpartition("/")[0]
        return not path or (is_real(above) and not os.path.islink(f"{folder}/{path}"))

    return [path for path in paths if is_real(path.rpartition("/")[0])]
