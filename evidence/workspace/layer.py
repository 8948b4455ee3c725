"""The folder that receives a workspace's writes. A candidate may have left anything in it."""

import contextlib
import os
import stat
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from evidence.packet.snapshot import maybe_lstat
from evidence.workspace.source import Source

_BATCH = 100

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


def listing(folder: str) -> list[tuple[os.DirEntry[str], os.stat_result]]:
    with os.scandir(folder) as entries:
        found = [(entry, entry.stat(follow_symlinks=False)) for entry in entries]
    for entry, status in found:
        if stat.S_ISDIR(status.st_mode) and status.st_mode & 0o500 != 0o500:
            os.chmod(entry.path, stat.S_IMODE(status.st_mode) | 0o700)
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
    # Some file systems wait for the disk to forget each file, so it pays to have many waiting.
    for_each(os.unlink, files, threads=32)
    for level in reversed(levels):
        for_each(os.rmdir, level, threads=32)


def for_each(act: Callable[[str], object], paths: Sequence[str], *, threads: int) -> None:
    """On threads, if there are many. All have stopped when this returns or raises."""

    def batch(start: int) -> None:
        for path in paths[start : start + _BATCH]:
            act(path)

    if len(paths) <= _BATCH:
        return batch(0)
    pool = ThreadPoolExecutor(threads)
    try:
        list(pool.map(batch, range(0, len(paths), _BATCH)))
    finally:
        pool.shutdown(cancel_futures=True)
