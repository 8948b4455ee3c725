"""Process 1 of a sandbox that runs one command after another. It is run as text, in there.

After each command it ends every other process, and reports the exit code and whether the sandbox
is still as it began. It cleans nothing else: a sandbox that was touched is thrown away.

Its arguments are `shared` or `own`, for the network; the folders that are bound from outside,
whose contents are observed there; `--`; and the file systems that exist only in here.
"""

import contextlib
import ctypes
import glob
import marshal
import os
import signal
import socket
import subprocess
import sys
import time

_LIBC = ctypes.CDLL(None)
_SET_DUMPABLE = 4
_COARSE_CLOCK = 5
_IOPRIO_GET = {"x86_64": 252, "aarch64": 31}.get(os.uname().machine)
# What outlives its process: IPC objects and keys; and what commands inherit from this one.
_TABLES = (
    "/proc/sysvipc/shm", "/proc/sysvipc/sem", "/proc/sysvipc/msg", "/proc/key-users",
    "/proc/1/limits", "/proc/1/oom_score_adj", "/proc/1/coredump_filter", "/proc/1/autogroup",
)  # fmt: skip
_SETTINGS = ("/proc/sys/kernel/*", "/proc/sys/fs/mqueue/*")


class Watch:
    def __init__(self, own_network: bool, bound: list[str], private: list[str]) -> None:
        self._paths = [*bound, *(path for top in private for path in _on_file_system(top))]
        settings = [path for pattern in _SETTINGS for path in glob.glob(pattern)]
        tables = [
            *filter(os.path.exists, _TABLES),
            *(path for path in settings if os.access(path, os.W_OK) and "last_pid" not in path),
            # A closed connection lingers, and has moved the counters of the loopback device.
            *(["/proc/net/dev"] if own_network else []),
        ]
        self._tables = [os.open(path, os.O_RDONLY) for path in tables]
        self._sockets = os.open("/proc/net/sockstat", os.O_RDONLY) if own_network else None
        # A write in the same tick of the clock would leave the same time.
        now = time.time_ns()
        while time.clock_gettime_ns(_COARSE_CLOCK) <= now:
            time.sleep(0.001)
        self._first = self._look()

    def untouched(self) -> bool:
        try:
            return self._look() == self._first
        except OSError:
            return False

    def _look(self) -> object:
        assert sys.platform == "linux"
        return (
            # The folder of message queues keeps its times in whole seconds.
            [(s.st_ctime_ns, s.st_size, s.st_mode) for s in map(os.lstat, self._paths)],
            [os.pread(table, 1 << 14, 0) for table in self._tables],
            # Its other lines count for the whole machine.
            self._sockets and os.pread(self._sockets, 64, 0).partition(b"\n")[0],
            os.getpriority(os.PRIO_PROCESS, 0),
            os.sched_getscheduler(0),
            os.sched_getaffinity(0),
            _IOPRIO_GET and _LIBC.syscall(_IOPRIO_GET, 1, 0),
        )


def _on_file_system(top: str) -> list[str]:
    paths, device = [top], os.lstat(top).st_dev
    for path in paths:
        if os.path.isdir(path) and not os.path.islink(path):
            with os.scandir(path) as entries:
                paths += [e.path for e in entries if e.stat(follow_symlinks=False).st_dev == device]
    return paths


def _run(argv: list[bytes], env: dict[bytes, bytes], stdout: int, stderr: int) -> int:
    try:
        command = subprocess.Popen(
            argv, env=env, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr
        )
    except (OSError, ValueError) as why:
        os.write(stderr, f"evidence-sandbox: {why}\n".encode())
        return 126
    while (ended := os.wait())[0] != command.pid:
        pass
    # Every orphan becomes a child of process 1, so with no child there is no other process.
    with contextlib.suppress(ProcessLookupError, ChildProcessError):
        while True:
            os.kill(-1, signal.SIGKILL)
            os.wait()
    code = command.returncode = os.waitstatus_to_exitcode(ended[1])
    return code if code >= 0 else 128 - code


def serve(network: str, *folders: str) -> None:
    # Anywhere else, ending every other process would end the user's.
    if os.getpid() != 1:
        sys.exit("the warden must be process 1")
    # Now commands can't trace this process, nor open its memory or descriptors.
    if _LIBC.prctl(_SET_DUMPABLE, 0, 0, 0, 0):
        sys.exit("the warden can't protect itself")
    # Process 1 gets only the signals that it handles.
    if callable(signal.getsignal(signal.SIGINT)):
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    split = folders.index("--")
    watch = Watch(network == "own", list(folders[:split]), list(folders[split + 1 :]))
    line = socket.socket(fileno=0)
    line.sendall(b"ready")
    while (request := socket.recv_fds(line, 8, 2))[0]:
        size, (stdout, stderr) = int.from_bytes(request[0]), request[1]
        argv, env = marshal.loads(line.recv(size, socket.MSG_WAITALL))
        code = _run(argv, env, stdout, stderr)
        os.close(stdout)
        os.close(stderr)
        line.sendall(bytes([code, watch.untouched()]))


if __name__ == "__main__":
    serve(*sys.argv[1:])
