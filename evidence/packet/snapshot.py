"""Reading a tree into an inventory, and noticing if it changes afterwards."""

import hashlib
import os
import stat
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from evidence.model.changes import Node, NodeType
from evidence.model.codec import sha256
from evidence.model.errors import CouldNotMeasure, SourceChanged
from evidence.packet.inventory import Entry, Inventory
from evidence.packet.listing import Exclusions, list_source

_CHUNK = 1 << 20
_CLOCK_TICK_NS = 20_000_000
_TYPES: dict[int, NodeType] = {
    stat.S_IFREG: "file",
    stat.S_IFLNK: "symlink",
    stat.S_IFDIR: "directory",
    stat.S_IFIFO: "fifo",
    stat.S_IFSOCK: "socket",
}


def hash_file(path: str | Path) -> str:
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        digest = hashlib.sha256()
        while chunk := os.read(descriptor, _CHUNK):
            digest.update(chunk)
        return digest.hexdigest()
    finally:
        os.close(descriptor)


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


def stamp(status: os.stat_result) -> int:
    """Differs once a file is written to: unlike mtime, ctime can't be set back."""
    return hash((status.st_ino, status.st_mode, status.st_size, status.st_ctime_ns))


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
        now = {path: stamp(status) for path, status in self._files(self.root, "")}
        paths = {path for path, _ in now.items() ^ self._stamps.items()}
        # A write in the same clock tick as the one before it leaves the same stamp.
        for path in set(self._recent) - paths:
            if hash_file(self.root / path) != self.inventory.entries[path].sha256:
                paths.add(path)
        return sorted(paths)

    def _read(self) -> dict[str, Entry]:
        entries: dict[str, Entry] = {}
        large: dict[str, Future[Node]] = {}
        recent = time.time_ns() - _CLOCK_TICK_NS
        owner = (os.geteuid(), os.getegid())
        with ThreadPoolExecutor() as pool:
            for path, status in self._files(self.root, ""):
                self._stamps[path] = stamp(status)
                self.foreign |= (status.st_uid, status.st_gid) != owner
                full = f"{self.root}/{path}"
                if not stat.S_ISREG(status.st_mode):
                    entries[path] = Entry.of(describe(full, status))
                    continue
                if status.st_ctime_ns > recent:
                    self._recent.append(path)
                if status.st_size >= _CHUNK:
                    large[path] = pool.submit(describe, full, status)
                else:
                    executable = bool(status.st_mode & 0o100)
                    entries[path] = Entry("file", executable, status.st_size, hash_file(full))
        entries.update((path, Entry.of(node.result())) for path, node in large.items())
        return entries

    def _files(self, root: Path, prefix: str) -> Iterator[tuple[str, os.stat_result]]:
        real = {"": True}

        def is_real(folder: str) -> bool:
            # Git still lists the tracked files of a folder that a link has replaced.
            if folder not in real:
                above = is_real(folder.rpartition("/")[0])
                real[folder] = above and not os.path.islink(f"{root}/{folder}")
            return real[folder]

        for path in self._listing(root, self.exclusions):
            status = maybe_lstat(f"{root}/{path}") if is_real(path.rpartition("/")[0]) else None
            if status is None:
                continue
            if not stat.S_ISDIR(status.st_mode):
                yield prefix + path, status
            elif os.path.lexists(f"{root}/{path}/.git"):
                yield from self._files(root / path, f"{prefix}{path}/")
