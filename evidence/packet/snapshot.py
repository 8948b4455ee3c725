"""Reading a tree into an inventory, and noticing if it changes afterwards."""

import functools
import os
import stat
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from evidence.model.changes import Node, NodeType
from evidence.model.codec import sha256
from evidence.model.errors import CouldNotMeasure, SourceChanged
from evidence.packet.hashing import Sight, hash_file, look, stamp
from evidence.packet.inventory import Entry, Inventory
from evidence.packet.listing import Exclusions, list_source

__all__ = ["Snapshot", "describe", "hash_file", "maybe_lstat", "stamp"]

_CLOCK_TICK_NS = 20_000_000
_TYPES: dict[int, NodeType] = {
    stat.S_IFREG: "file",
    stat.S_IFLNK: "symlink",
    stat.S_IFDIR: "directory",
    stat.S_IFIFO: "fifo",
    stat.S_IFSOCK: "socket",
}


def describe(path: str, status: os.stat_result) -> Node:
    """Never follows a link or opens a pipe."""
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
    """A source folder as it was when read."""

    def __init__(
        self,
        root: Path,
        exclusions: Exclusions,
        listing: Callable[[Path, Exclusions], list[str]] = list_source,
    ) -> None:
        self._listing = listing
        self.root = root.resolve()
        self.exclusions = exclusions
        self.foreign = False
        """Whether another user or group owns some of it."""
        self._stamps: dict[str, int] = {}
        self._recent: list[str] = []
        try:
            self.inventory = Inventory(self._read())
        except PermissionError as error:
            raise CouldNotMeasure(
                f"{error.filename} can't be read, so it can't be inventoried.",
                "Make it readable, or have git ignore it.",
            ) from None
        except FileNotFoundError as error:
            raise SourceChanged.at(error.filename) from None

    def changed(self) -> list[str]:
        """The files that were written, added or removed since they were read."""
        now = {path: sight[0] for path, sight in self._files("", hashing=False)}
        paths = {path for path, _ in now.items() ^ self._stamps.items()}
        # A write in the same clock tick as the one before it leaves the same stamp.
        for path in set(self._recent) - paths:
            if hash_file(self.root / path) != self.inventory.entries[path].sha256:
                paths.add(path)
        return sorted(paths)

    def _read(self) -> dict[str, Entry]:
        entries: dict[str, Entry] = {}
        recent = time.time_ns() - _CLOCK_TICK_NS
        for path, (mark, mode, size, ctime, foreign, digest) in self._files("", hashing=True):
            self._stamps[path] = mark
            self.foreign |= foreign
            if digest is None:
                full = f"{self.root}/{path}"
                entries[path] = Entry.of(describe(full, os.lstat(full)))
                continue
            entries[path] = Entry("file", mode & 0o100 != 0, size, digest)
            if ctime > recent:
                self._recent.append(path)
        return entries

    def _files(self, prefix: str, *, hashing: bool) -> Iterator[tuple[str, Sight]]:
        root = self.root / prefix
        paths = _not_behind_links(root, self._listing(root, self.exclusions))
        for path, sight in zip(paths, look(str(root), paths, hashing=hashing), strict=True):
            if sight is None:
                continue
            if not stat.S_ISDIR(sight[1]):
                yield prefix + path, sight
            elif os.path.lexists(f"{root}/{path}/.git"):
                yield from self._files(f"{prefix}{path}/", hashing=hashing)


def _not_behind_links(root: Path, paths: list[str]) -> list[str]:
    """Git still lists the tracked files of a folder that a link has replaced."""

    @functools.cache
    def is_real(folder: str) -> bool:
        above = folder.rpartition("/")[0]
        return not folder or (is_real(above) and not os.path.islink(f"{root}/{folder}"))

    return [path for path in paths if is_real(path.rpartition("/")[0])]
