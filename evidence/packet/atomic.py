"""Writing so that a crash leaves the old state or the new one."""

import contextlib
import errno
import os
import secrets
import sys
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import BinaryIO

from evidence.model.errors import CouldNotMeasure
from evidence.packet.layout import PARTIAL

_FEW = 128


def partial_in(folder: Path) -> Path:
    """A fresh name for work in progress."""
    return folder / f"{PARTIAL}{secrets.token_hex(8)}"


@contextlib.contextmanager
def writing_to(place: Path) -> Iterator[None]:
    """Turn an OSError into a message that names `place`."""
    try:
        yield
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        raise CouldNotMeasure(
            f"Could not write to {place}: {error.strerror or error}.",
            "Free some space, then try again." if full else "Check the path and its permissions.",
        ) from None


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is whole and on disk."""
    partial = partial_in(path.parent)
    with writing_to(path):
        try:
            with partial.open("xb") as file:
                yield file
            flush(partial)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
        flush(path.parent)


def flush(path: Path) -> None:
    """Wait until a file or a folder is on disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        # Some network and container file systems can't sync a folder.
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise
    finally:
        os.close(descriptor)


def flush_all(root: Path, names: Collection[str]) -> None:
    """Flush these files. For many, syncing the whole file system is quicker than each in turn."""
    if len(names) <= _FEW:
        for name in (*names, "."):
            flush(root / name)
    elif sys.platform == "linux":
        import ctypes

        descriptor = os.open(root, os.O_RDONLY)
        try:
            if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
                raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        finally:
            os.close(descriptor)
    else:
        os.sync()
