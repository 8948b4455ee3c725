"""Running a process to its end, and leaving nothing of it behind."""

import contextlib
import os
import re
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from attrs import field, frozen

from evidence.model.outcomes import Finding, Rule
from evidence.workspace.interrupts import uninterrupted
from evidence.workspace.output import Capture, Output, Secrets

MARK = "EVIDENCE_WORKSPACE"
"""A variable that descendants inherit, by which they are found after leaving their group."""
_TICK = 0.05
_SIGNALS = {number.value: number.name for number in signal.Signals}
_GIT_USAGE = re.compile(rb"^(?:usage|error): ", re.MULTILINE)


@frozen
class Launch:
    argv: Sequence[str]
    cwd: str
    env: Mapping[str, str]
    contained: bool = False
    """Whether a PID namespace ends its descendants."""


@frozen
class Dialogue:
    """For a process that another thread talks to: the descriptors of its input and output."""

    stdin: int
    stdout: int
    over: threading.Event = field(factory=threading.Event)
    """Once set, the process is stopped as if its time had run out."""


@frozen
class Finished:
    exit_code: int | None
    """None if it never ended by itself."""
    stdout: Output = field(factory=Output)
    stderr: Output = field(factory=Output)
    duration_ms: int = 0
    error: Finding | None = None

    @property
    def log(self) -> bytes:
        return self.stdout.data + self.stderr.data

    @property
    def last_words(self) -> str:
        lines = (self.stderr.text.strip() or self.stdout.text.strip()).splitlines()
        return " | ".join(line.strip() for line in lines[-3:])[-400:]


def execute(
    launch: Launch,
    *,
    name: str,
    timeout: float,
    limit: int,
    secrets: Secrets,
    cancelled: threading.Event,
    dialogue: Dialogue | None = None,
) -> Finished:
    started = time.monotonic()
    captures = Capture(limit, secrets), Capture(limit, secrets)
    earlier = set() if launch.contained else _processes()
    with selectors.PollSelector() as pipes, contextlib.ExitStack() as started_process:
        with contextlib.ExitStack() as running:
            try:
                with uninterrupted():
                    process = started_process.enter_context(_start(launch, dialogue))
                    running.callback(_stop, process, launch, earlier)
            except (OSError, ValueError) as cause:
                problem = f"`{name}` can't start: {cause}"
                return Finished(None, error=Finding(Rule.MISSING_TOOL, problem))
            for pipe, capture in zip((process.stdout, process.stderr), captures, strict=True):
                if pipe is not None:
                    pipes.register(pipe, selectors.EVENT_READ, capture)
            while process.poll() is None and time.monotonic() < started + timeout:
                if cancelled.is_set():
                    raise KeyboardInterrupt
                if dialogue and dialogue.over.is_set():
                    break
                if pipes.get_map():
                    _read(pipes, _TICK)
                else:
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        process.wait(_TICK)
            code, ended = process.returncode, time.monotonic()
        patience = time.monotonic() + 1
        while pipes.get_map() and time.monotonic() < patience:
            _read(pipes, _TICK)
    stdout, stderr = (capture.finish() for capture in captures)
    duration = round((ended - started) * 1000)
    # Git refuses an option with exit 129, which would read as SIGHUP.
    refused = code == 129 and _GIT_USAGE.search(stdout.data + b"\n" + stderr.data)
    error = None if refused else _error(name, code, timeout)
    return Finished(code, stdout, stderr, duration, error)


def _start(launch: Launch, dialogue: Dialogue | None) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        launch.argv,
        cwd=launch.cwd,
        env=launch.env,
        stdin=dialogue.stdin if dialogue else subprocess.DEVNULL,
        stdout=dialogue.stdout if dialogue else subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )


def _stop(process: subprocess.Popen[bytes], launch: Launch, earlier: set[str]) -> None:
    with uninterrupted():
        if launch.contained and process.poll() is None:
            # Bubblewrap outlives its process 1, which outlives every other process in there.
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
                for child in children.read_text().split():
                    _kill(int(child))
                    process.wait(5)
        _kill(-process.pid)
        process.wait()
        if not launch.contained:
            stop_strays(launch.env[MARK], earlier)


def _error(name: str, code: int | None, timeout: float) -> Finding | None:
    if code is None:
        return Finding(Rule.TIMEOUT, f"`{name}` was stopped after {timeout:g} s")
    # A shell, and the sandbox, report a signal as 128 plus its number.
    if killer := _SIGNALS.get(-code if code < 0 else code - 128):
        return Finding(Rule.CRASH, f"`{name}` was killed by {killer}")
    return None


def _read(pipes: selectors.BaseSelector, wait: float) -> None:
    for key, _ in pipes.select(wait):
        if chunk := os.read(key.fd, 1 << 16):
            key.data.add(chunk)
        else:
            pipes.unregister(key.fileobj)


def _kill(target: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.kill(target, signal.SIGKILL)


def _processes() -> set[str]:
    return set(os.listdir("/proc")) if os.path.isdir("/proc/self") else set()


def stop_strays(mark: str, earlier: set[str]) -> None:
    """End the new processes that carry a workspace's mark or work in its folder."""
    patience = time.monotonic() + 5
    while (strays := list(_strays(mark, earlier))) and time.monotonic() < patience:
        for stray in strays:
            _kill(stray)
        time.sleep(0.002)


def _strays(mark: str, earlier: set[str]) -> Iterator[int]:
    variable = os.fsencode(f"{MARK}={mark}\0")
    for pid in _processes() - earlier:
        with contextlib.suppress(OSError), open(f"/proc/{pid}/environ", "rb") as environment:
            inside = f"{os.readlink(f'/proc/{pid}/cwd')}/".startswith(f"{mark}/")
            if inside or variable in environment.read():
                yield int(pid)
