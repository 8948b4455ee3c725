"""Reading a tree into an inventory, and noticing if it changes afterwards."""

import contextlib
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
from evidence.tree.parallel import begin, in_parallel
from evidence.tree.stored import Stored

Listing = Callable[[Path, Exclusions], list[str]]


class FolderScan:
    """With `meanwhile`, other processes look at once, and closing it stops them."""

    def __init__(
        self,
        root: Path,
        exclusions: Exclusions,
        listing: Listing,
        *,
        hashing: bool,
        meanwhile: contextlib.ExitStack | None = None,
    ) -> None:
        self.root, self.exclusions = root, exclusions
        self.begun_ns = time.time_ns()
        self._listing, self._hashing = listing, hashing
        self._count = 0
        self.gaps = False
        """Whether `files` met a listed path that is a folder, or is not there."""
        self._paths = self._list(root)
        job = scan_paths, self._paths, str(root), hashing
        self._sights = (
            functools.partial(in_parallel, *job, files=len(self._paths))
            if meanwhile is None
            else begin(meanwhile, *job, files=len(self._paths))
        )

    def __fspath__(self) -> str:
        return str(self.root)

    def files(self) -> Iterator[tuple[str, FileStatus]]:
        """To be called once. Includes those of the repositories inside."""
        found = [("", self._paths, self._sights())]
        for prefix, paths, sights in found:
            for path, sight in zip(paths, sights, strict=True):
                if sight is not None and not stat.S_ISDIR(sight[1]):
                    yield prefix + path, sight
                    continue
                self.gaps = True
                if sight and os.path.lexists(f"{self.root}/{prefix}{path}/.git"):
                    inner = self.root / prefix / path
                    names = self._list(inner)
                    seen = in_parallel(
                        scan_paths, names, str(inner), self._hashing, files=len(names)
                    )
                    found.append((f"{prefix}{path}/", names, seen))

    def _list(self, folder: Path) -> list[str]:
        listed = self._listing(folder, self.exclusions)
        self._count += len(listed)
        if self._hashing and self._count > limits.SOURCE_FILES:
            raise InvalidInput(
                f"{self.root} has over {limits.SOURCE_FILES:,} source files, which is the limit.",
                "Have git ignore what is not source, or judge one folder as a project of its own.",
            )

        # Git still lists the tracked files of a folder that a link has replaced.
        @functools.cache
        def is_real(path: str) -> bool:
            above = path.rpartition("/")[0]
            return not path or (is_real(above) and not os.path.islink(f"{folder}/{path}"))

        return [path for path in listed if is_real(path.rpartition("/")[0])]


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
    """A source folder as it was when read. `inventory` has its files as they lie on disk."""

    def __init__(
        self,
        root: Path,
        exclusions: Exclusions,
        listing: Listing = list_source,
        *,
        begun: FolderScan | None = None,
    ) -> None:
        self._listing = listing
        self.root = root.resolve()
        self.exclusions = exclusions
        self.foreign = False
        """Whether another user or group owns some of it."""
        self._stamps: dict[str, int] = {}
        self._recent: list[str] = []
        self._gaps = False
        if begun and (begun.root, begun.exclusions) != (self.root, exclusions):
            begun = None
        try:
            self.inventory = Inventory(self._read(begun or self._sighting(hashing=True)))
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
        now = {path: sight[0] for path, sight in self._sighting(hashing=False).files()}
        paths = {path for path, _ in now.items() ^ self._stamps.items()}
        # A write in the same clock tick as the one before it leaves the same stamp.
        for path in set(self._recent) - paths:
            if hash_file(self.root / path) != self.inventory.entries[path].sha256:
                paths.add(path)
        return sorted(paths)

    def _sighting(self, *, hashing: bool) -> FolderScan:
        return FolderScan(self.root, self.exclusions, self._listing, hashing=hashing)

    def _read(self, sighting: FolderScan) -> dict[str, FileEntry]:
        entries: dict[str, FileEntry] = {}
        recent = sighting.begun_ns - _CLOCK_TICK_NS
        for path, (mark, mode, size, ctime, foreign, digest) in sighting.files():
            self._stamps[path] = mark
            self.foreign |= foreign
            if digest is None:
                full = f"{self.root}/{path}"
                entries[path] = FileEntry.of(describe(full, os.lstat(full)))
                continue
            entries[path] = FileEntry("file", mode & 0o100 != 0, size, digest)
            if ctime > recent:
                self._recent.append(path)
        self._gaps = sighting.gaps
        require_utf8(entries)
        require_utf8(entry.target for entry in entries.values() if entry.target)
        return entries
