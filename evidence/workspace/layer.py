"""The folder that receives a workspace's writes. A candidate may have left anything in it."""

import contextlib
import functools
import mmap
import os
import stat
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from evidence.model.changes import Node, ancestors
from evidence.tree.listing import CACHE_FOLDERS
from evidence.tree.snapshot import Snapshot, describe, maybe_lstat
from evidence.tree.stored import Form


class SourceFolder:
    def __init__(self, snapshot: Snapshot, *, mirrored: bool = False) -> None:
        self.snapshot = snapshot
        self.mirrored = mirrored
        """Whether it stands for a folder of another machine, so that no install points here."""
        self.root = str(snapshot.root)
        self.forms_at: dict[str, dict[str, Form]] = {}
        """For each commit that a workspace was taken back to, what `Stored.forms` is for now."""
        self._nodes: dict[str, Node | None] = {}

    @functools.cached_property
    def folders(self) -> frozenset[str]:
        parents = {path.rpartition("/")[0] for path in self.snapshot.inventory.entries}
        return frozenset({"", *parents, *(up for parent in parents for up in ancestors(parent))})

    @functools.cached_property
    def omitted(self) -> frozenset[str]:
        """Earlier packets, and warm caches: old bytecode can stand in for a changed file."""
        caches = (
            f"{folder}/{name}".lstrip("/") for folder in self.folders for name in CACHE_FOLDERS
        )
        packets = (
            str(path.relative_to(self.root))
            for output in self.snapshot.exclusions.outputs
            if self.snapshot.root in output.parents
            for pattern in ("packet-*", ".partial-*", "latest")
            for path in output.glob(pattern)
        )
        found = {path for path in (*caches, *packets) if os.path.lexists(f"{self.root}/{path}")}
        return frozenset(found - self.folders - self.snapshot.inventory.entries.keys())

    def node(self, path: str) -> Node | None:
        if path not in self._nodes:
            self._nodes[path] = self._describe(path)
        return self._nodes[path]

    def is_folder(self, path: str) -> bool:
        node = self.node(path) if path else Node("directory", 0)
        return node is not None and node.type == "directory"

    def children(self, folder: str) -> list[str]:
        names = os.listdir(f"{self.root}/{folder}") if self.is_folder(folder) else []
        return [f"{folder}/{name}".lstrip("/") for name in names]

    def below(self, folder: str) -> Iterator[str]:
        for child in self.children(folder):
            yield child
            yield from self.below(child)

    def _describe(self, path: str) -> Node | None:
        if path in self.omitted or not self.is_folder(path.rpartition("/")[0]):
            return None
        status = maybe_lstat(f"{self.root}/{path}")
        entry = self.snapshot.inventory.entries.get(path)
        if status and entry and entry.type == "file":
            return Node("file", stat.S_IMODE(status.st_mode), entry.size, entry.sha256)
        return status and describe(f"{self.root}/{path}", status)


_BATCH = 16
_WAITING = 32

Touched = dict[str, os.stat_result | None]
"""Paths that may differ from the source, with their status in the layer. None: not there."""


class Layer(ABC):
    def __init__(self, source: SourceFolder, folder: str) -> None:
        self.source = source
        self.folder = folder

    @abstractmethod
    def touched(self, thorough: bool) -> Touched: ...

    @abstractmethod
    def remove(self, path: str) -> None: ...

    @abstractmethod
    def make_folder(self, path: str) -> None:
        """Leave a folder at this path: the one that is there, or an empty one."""

    @abstractmethod
    def make_room(self, path: str) -> None:
        """Leave the path free for a file to be made in the layer."""


def listing(folder: str) -> list[tuple[str, os.stat_result]]:
    """Each name with its status. A folder that its owner may not enter is opened."""
    # Asked from their folder, the kernel needn't walk down a long path for each.
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        found = [(name, os.lstat(name, dir_fd=descriptor)) for name in os.listdir(descriptor)]
    finally:
        os.close(descriptor)
    for name, status in found:
        if status.st_mode & 0o500 != 0o500 and stat.S_ISDIR(status.st_mode):
            os.chmod(f"{folder}/{name}", stat.S_IMODE(status.st_mode) | 0o700)
    return found


@contextlib.contextmanager
def allowed(path: str, bits: int) -> Iterator[None]:
    """Give the owner these permissions for a moment."""
    mode = stat.S_IMODE(os.lstat(path).st_mode)
    if mode & bits != bits:
        os.chmod(path, mode | bits)
    try:
        yield
    finally:
        if mode & bits != bits:
            os.chmod(path, mode)


def is_folder(path: str) -> bool:
    status = maybe_lstat(path)
    return status is not None and stat.S_ISDIR(status.st_mode)


def delete(path: str) -> None:
    """Like `rm -rf`, also through folders that their owner may not enter."""
    if not is_folder(path):
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            os.unlink(path)
        return
    files: list[str] = []
    levels = [[path]]
    for level in levels:
        below: list[str] = []
        for folder in level:
            os.chmod(folder, 0o700)
            with os.scandir(folder) as entries:
                for entry in entries:
                    (below if entry.is_dir(follow_symlinks=False) else files).append(entry.path)
        if below:
            levels.append(below)
    _remove_all(os.unlink, files)
    for level in reversed(levels):
        _remove_all(os.rmdir, level)


def _remove_all(remove: Callable[[str], None], paths: Sequence[str]) -> None:
    """Some file systems wait for the disk to forget each file: then it pays to have many wait."""

    def batch(start: int) -> None:
        for path in paths[start : start + _BATCH]:
            remove(path)

    starts = iter(range(0, len(paths), _BATCH))
    begun, worked = time.monotonic(), time.thread_time()
    # Where nothing waits, threads would only queue for Python's lock.
    for start in starts:
        batch(start)
        if time.monotonic() - begun > 0.02 + 3 * (time.thread_time() - worked):
            with ThreadPoolExecutor(_WAITING) as pool:
                list(pool.map(batch, starts))


def clock(folder: str) -> int:
    """The time by this file system's clock, which ticks more slowly than the machine's."""
    os.utime(folder)
    return os.stat(folder).st_ctime_ns


def await_tick(folder: str) -> None:
    """A write in the same tick as the one before it would leave the same stamp."""
    now = clock(folder)
    while clock(folder) == now:
        time.sleep(0.001)


def stamps_mapped_writes(folder: str) -> bool:
    """Whether a write through a memory map shows. On a tmpfs it doesn't, after a read."""
    try:
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            file.write(b"0")
            os.utime(file.fileno(), ns=(0, 0))
            with mmap.mmap(file.fileno(), 1) as mapped:
                mapped[0] += 1
            return os.fstat(file.fileno()).st_mtime_ns != 0
    except OSError:
        return False
