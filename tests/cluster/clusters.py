"""A real `dask scheduler` and real `dask worker` processes, on loopback."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from support import Project

_QUIET = ("--host", "127.0.0.1", "--no-dashboard")
BIN = Path(sys.executable).parent
IMPATIENT = {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "1s"}


def can_hide():
    probe = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"]
    return shutil.which("bwrap") and subprocess.run(probe, capture_output=True).returncode == 0


def free_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        return reserved.getsockname()[1]


def until(condition):
    deadline = time.monotonic() + 90
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


class Cluster:
    """Where bubblewrap works, its processes see an empty folder in place of `hidden`."""

    def __init__(self, folder, hidden=None):
        self.folder, self.hidden, self.processes = folder, hidden, {}
        self.port = free_port()
        self.address = f"tcp://127.0.0.1:{self.port}"

    def start(self, name, argv, env=()):
        own = self.folder / name
        own.mkdir(exist_ok=True)
        if self.hidden:
            argv = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", self.hidden, *argv]
        with open(own / "log", "w") as log:
            self.processes[name] = subprocess.Popen(
                argv,
                cwd=own,
                env={"PATH": f"{BIN}:{os.environ['PATH']}", "HOME": str(own), **dict(env)},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def scheduler(self):
        where = ["--port", str(self.port), "--dashboard-address", "127.0.0.1:0"]
        self.start("scheduler", [BIN / "dask", "scheduler", *_QUIET, *where])
        return self

    def worker(self, name, env=(), preload=None):
        options = ["--name", name, "--nthreads", "1", "--no-nanny", "--local-directory", "scratch"]
        options += ["--dashboard-address", "127.0.0.1:0"]
        if preload:
            (self.folder / f"{name}.py").write_text(preload)
            options += ["--preload", self.folder / f"{name}.py"]
        self.start(name, [BIN / "dask", "worker", self.address, *_QUIET, *options], env)
        return self

    def ready(self):
        for name, process in self.processes.items():
            sign = "Scheduler at" if name == "scheduler" else "Registered to"
            until(lambda: sign in self.log(name) or process.poll() is not None)  # noqa: B023
            assert process.poll() is None, self.log(name)
        return self

    def log(self, name):
        return (self.folder / name / "log").read_text()

    def benches(self, name="*"):
        """The folders that runs have made on the workers."""
        return list(self.folder.glob(f"{name}/scratch/*/*/evidence-*"))

    def kill(self, name):
        process = self.processes.pop(name)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def close(self):
        for name in list(self.processes):
            self.kill(name)


@contextlib.contextmanager
def cluster_in(folder):
    """A scheduler, and a folder for projects that none of the cluster's processes can see."""
    (folder / "projects").mkdir()
    cluster = Cluster(folder, folder / "projects" if can_hide() else None)
    cluster.projects = folder / "projects"
    with contextlib.closing(cluster):
        yield cluster.scheduler()


def project_for(cluster):
    return Project(Path(tempfile.mkdtemp(dir=cluster.projects), "내 project"))


@contextlib.contextmanager
def running(project, cluster, *args, env=()):
    """`evidence run`, in the background."""
    with subprocess.Popen(
        [sys.executable, "-m", "evidence", "run", "--json", "--cluster", cluster.address, *args],
        cwd=project.root,
        env={**os.environ, **dict(env)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A shell's background job inherits an ignored Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def ended(process, code):
    out, err = process.communicate(timeout=120)
    assert process.returncode == code, out + err
    assert "Traceback" not in err, err
    return json.loads(out)
