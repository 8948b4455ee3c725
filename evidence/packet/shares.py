"""Work on many files, shared among processes: threads would queue for Python's lock.

A job takes a list and gives a result for each item. Its module runs as a script, with the standard
library alone: that starts in milliseconds and, unlike a fork, is safe in a program with threads.
"""

import contextlib
import marshal
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

FILES_PER_PROCESS = 4000
CORES = min(os.cpu_count() or 1, 8)


def shared(job: Callable[..., list[T]], items: list[Any], *args: Any, files: int) -> list[T]:
    """`job(items, *args)`. For few files, here."""
    if _processes(files) == 1:
        return job(items, *args)
    with contextlib.ExitStack() as meanwhile:
        return begin(meanwhile, job, items, *args, files=files)()


def begin(
    meanwhile: contextlib.ExitStack,
    job: Callable[..., list[T]],
    items: list[Any],
    *args: Any,
    files: int,
) -> Callable[[], list[T]]:
    """Start the job in other processes, which end with `meanwhile`. Call the result to wait."""
    count, helpers = _processes(files), []
    command = [sys.executable, "-I", "-S", str(sys.modules[job.__module__].__file__)]
    for share in range(count):
        # Not a pipe, which would keep this process waiting until the other has started.
        with tempfile.TemporaryFile() as task:
            task.write(marshal.dumps((items[share::count], *args)))
            task.seek(0)
            helper = subprocess.Popen(
                command, stdin=task, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
            )
        helpers.append(meanwhile.enter_context(helper))
        meanwhile.callback(helper.kill)

    def wait() -> list[T]:
        results: list[Any] = [None] * len(items)
        for share, helper in enumerate(helpers):
            answer, _ = helper.communicate()
            # Whatever stopped a helper is met again here, where it can be raised.
            failed = helper.returncode != 0
            results[share::count] = (
                job(items[share::count], *args) if failed else marshal.loads(answer)
            )
        return results

    return wait


def _processes(files: int) -> int:
    return max(1, min(files // FILES_PER_PROCESS, CORES))
