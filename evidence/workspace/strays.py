"""Finding and ending the descendants that left their process group, where there is no sandbox."""

import contextlib
import functools
import os
import signal
import time
from collections.abc import Iterator

MARK = "EVIDENCE_WORKSPACE"
"""A variable that descendants inherit, by which they are found after leaving their group."""


def kill(target: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.kill(target, signal.SIGKILL)


def bystanders() -> frozenset[str]:
    """The processes that were there up to a second ago."""
    return _first_seen_in(int(time.monotonic()))


def stop_strays(ancestor: int, mark: str, earlier: frozenset[str]) -> None:
    """End the new processes that carry a workspace's mark or work in its folder."""
    if _is_newest(ancestor):
        return
    patience = time.monotonic() + 5
    while (strays := list(_strays(mark, earlier))) and time.monotonic() < patience:
        for stray in strays:
            kill(stray)
        time.sleep(0.002)


@functools.lru_cache(maxsize=1)
def _first_seen_in(second: int) -> frozenset[str]:
    return _processes()


def _processes() -> frozenset[str]:
    return frozenset(os.listdir("/proc") if os.path.isdir("/proc/self") else ())


def _is_newest(pid: int) -> bool:
    """Whether no process was made after this one."""
    try:
        return os.pread(_load_average(), 256, 0).endswith(b" %d\n" % pid)
    except OSError:
        return False


@functools.cache
def _load_average() -> int:
    return os.open("/proc/loadavg", os.O_RDONLY)


def _strays(mark: str, earlier: frozenset[str]) -> Iterator[int]:
    variable = os.fsencode(f"{MARK}={mark}\0")
    for pid in _processes() - earlier:
        with contextlib.suppress(OSError), open(f"/proc/{pid}/environ", "rb") as environment:
            inside = f"{os.readlink(f'/proc/{pid}/cwd')}/".startswith(f"{mark}/")
            if inside or variable in environment.read():
                yield int(pid)
