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


def in_parallel(job: Callable[..., list[T]], items: list[Any], *args: Any, files: int) -> list[T]:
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
    count = _processes(files)
    helpers = [_start(meanwhile, job, (items[share::count], *args)) for share in range(count)]

    def wait() -> list[T]:
        results: list[Any] = [None] * len(items)
        for share, helper in enumerate(helpers):
            answer = _answer(helper) if helper else None
            # Whatever stopped a helper is met again here, where it can be raised.
            results[share::count] = job(items[share::count], *args) if answer is None else answer
        return results

    return wait


def _start(
    meanwhile: contextlib.ExitStack, job: Callable[..., object], task: tuple[Any, ...]
) -> subprocess.Popen[bytes] | None:
    # A helper that spelled a name in other bytes would take the file to be gone.
    if not sys.executable or sys.getfilesystemencoding() not in ("utf-8", "ascii"):
        return None
    command = [sys.executable, "-I", "-S", "-Xutf8", str(sys.modules[job.__module__].__file__)]
    try:
        # Not a pipe, which would keep this process waiting until the other has started.
        with tempfile.TemporaryFile() as file:
            file.write(marshal.dumps(task))
            file.seek(0)
            helper = subprocess.Popen(
                command, stdin=file, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
            )
    except OSError:
        return None
    meanwhile.enter_context(helper)
    meanwhile.callback(helper.kill)
    return helper


def _answer(helper: subprocess.Popen[bytes]) -> Any:
    said, _ = helper.communicate()
    try:
        return marshal.loads(said) if helper.returncode == 0 else None
    except (EOFError, ValueError, TypeError):
        # In a program that ignores SIGCHLD, a helper that was killed seems to have exited with 0.
        return None


def _processes(files: int) -> int:
    return max(1, min(files // FILES_PER_PROCESS, CORES))
