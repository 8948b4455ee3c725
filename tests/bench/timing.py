"""Whole processes, timed in alternation."""

import os
import platform
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

EVIDENCE = str(Path(sys.executable).with_name("evidence"))
# A child's peak memory starts at its parent's, so a bare interpreter is the parent.
TIMER = """
import os, sys, time
started = time.perf_counter()
merged = [(os.POSIX_SPAWN_DUP2, 2, 1)]
pid = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=merged)
_, status, usage = os.wait4(pid, 0)
print(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(status != 0)
"""


class Cost(NamedTuple):
    seconds: float
    cpu: float
    mib: float
    """The peak of the largest process."""


def measure(command, cwd=None):
    """A command that fails has measured nothing, and ends the benchmark."""
    with tempfile.TemporaryFile() as said:
        timer = [sys.executable, "-I", "-S", "-c", TIMER, *command]
        done = subprocess.run(timer, cwd=cwd, stdout=subprocess.PIPE, stderr=said, check=False)
        if done.returncode:
            said.seek(0)
            sys.exit(f"{command} failed:\n{said.read()[-2000:].decode(errors='replace')}")
    seconds, cpu, peak = map(float, done.stdout.split())
    return Cost(seconds, cpu, peak / (1 << 20 if sys.platform == "darwin" else 1 << 10))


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
