"""Waiting for the processes that a test's scenarios start."""

import contextlib
import time
from pathlib import Path


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def running(*texts):
    """The processes whose command line holds all of these. A NUL ends each word."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            line = (process / "cmdline").read_bytes()
            found += [process] * all(text.encode() in line for text in texts)
    return found
