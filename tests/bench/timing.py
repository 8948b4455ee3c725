"""Whole processes, timed in alternation."""

import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

EVIDENCE = str(Path(sys.executable).with_name("evidence"))


class Cost(NamedTuple):
    seconds: float
    cpu: float
    mib: float
    """The peak of the largest process."""


def measure(command, cwd=None):
    """A command that fails has measured nothing, and ends the benchmark."""
    with tempfile.TemporaryFile() as said:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=cwd, stdout=said, stderr=said)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status:
            said.seek(0)
            sys.exit(f"{command} failed:\n{said.read()[-2000:].decode(errors='replace')}")
    peak = usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)
    return Cost(seconds, usage.ru_utime + usage.ru_stime, peak)


def alternate(sides, rounds):
    """Median times and the highest peak of each (command, folder), after one unmeasured round."""
    costs = [[measure(*side) for side in sides] for _ in range(rounds + 1)][1:]
    return [
        Cost(
            statistics.median(cost.seconds for cost in side),
            statistics.median(cost.cpu for cost in side),
            max(cost.mib for cost in side),
        )
        for side in zip(*costs, strict=True)
    ]


def machine():
    return f"{os.cpu_count()} cores, {platform.platform()}, Python {platform.python_version()}"
