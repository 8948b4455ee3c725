"""When a file's status can be trusted to show a write."""

import mmap
import os
import tempfile
import time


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
