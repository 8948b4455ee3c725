"""A sandbox that stays up for the next command, for as long as no command leaves a trace in it."""

import itertools
import marshal
import os
import select
import signal
import socket
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from evidence.workspace.process import Launch, stop_sandbox, uninterrupted

_PATIENCE = 10
_KILLED = 128 + signal.SIGKILL


def warden_command(network: bool, bound: Sequence[str], mounts: Sequence[str]) -> list[str]:
    """The first process of a sandbox that has these mounts."""
    code = Path(__file__).with_name("warden.py").read_text()
    emptied = [folder for option, folder in itertools.pairwise(mounts) if option == "--tmpfs"]
    python = [os.path.realpath(sys.executable), "-I", "-S", "-B", "-c", code]
    private = ["/dev", "/dev/pts", "/dev/mqueue", *emptied]
    return [*python, "shared" if network else "own", *bound, "--", *private]


class Resident:
    def __init__(self, argv: Sequence[str]) -> None:
        self.line, theirs = socket.socketpair()
        with theirs:
            self._bwrap = subprocess.Popen(
                argv,
                cwd="/",
                env={name: os.environ[name] for name in os.environ.keys() & {"LD_LIBRARY_PATH"}},
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )

    def comes_up(self) -> bool:
        answered = select.poll()
        answered.register(self.line, select.POLLIN)
        return bool(answered.poll(_PATIENCE * 1000)) and self.line.recv(5) == b"ready"

    @property
    def is_up(self) -> bool:
        return self._bwrap.poll() is None

    def start(self, launch: Launch) -> "_Guest":
        return _Guest(self, launch)

    def close(self) -> None:
        with uninterrupted(), self.line:
            if self.is_up:
                stop_sandbox(self._bwrap)


class _Guest:
    """A command in a resident sandbox."""

    def __init__(self, resident: Resident, launch: Launch) -> None:
        self._resident, self._untouched = resident, False
        argv = [os.fsencode(word) for word in launch.argv]
        env = {os.fsencode(name): os.fsencode(value) for name, value in launch.env.items()}
        request = marshal.dumps((argv, env))
        self.pipes, theirs = zip(os.pipe(), os.pipe(), strict=True)
        self.ending = resident.line.fileno()
        try:
            socket.send_fds(resident.line, [len(request).to_bytes(8)], theirs)
            resident.line.sendall(request)
        except OSError:
            self.stop()
            self.close()
            raise
        finally:
            for descriptor in theirs:
                os.close(descriptor)

    def exit_code(self) -> int:
        try:
            code, untouched = self._resident.line.recv(2, socket.MSG_WAITALL)
        except (OSError, ValueError):
            # The warden died, and the kernel killed the command with it.
            return _KILLED
        self._untouched = bool(untouched)
        return code

    def stop(self) -> None:
        if not self._untouched:
            self._resident.close()

    def close(self) -> None:
        for descriptor in self.pipes:
            os.close(descriptor)
