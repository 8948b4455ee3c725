"""The folder that receives a workspace's writes. A candidate may have left anything in it."""

import contextlib
import os
import stat
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from evidence.packet.snapshot import maybe_lstat
from evidence.workspace.source import Source

_BATCH = 16
_WAITING = 32

Touched = dict[str, os.stat_result | None]
"""Paths that may differ from the source, with their status in the layer. None: not there."""


class Layer(ABC):
    def __init__(self, source: Source, folder: str) -> None:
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
