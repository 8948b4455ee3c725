"""Runs the command in a fork of an interpreter that has imported it already.

Importing takes most of a short command's time. A fork is still a process of its own, which goes
through `main` and shares nothing with the test or with the command before it.
"""

import atexit
import gc
import importlib
import os
import pickle
import signal
import site
import subprocess
import sys
import tempfile
import threading
import traceback
from pathlib import Path

TIMEOUT = 300
_idle = []


def _read_at_start(env):
    """The variables that only a new interpreter would heed."""
    return {k: v for k, v in env.items() if k.startswith(("PYTHON", "LANG", "LC_", "LD_", "TZ"))}


def can_fork(env):
    return _read_at_start(env) == _USUAL


_USUAL = _read_at_start(os.environ)


def run(args, cwd, env):
    """What `subprocess.run` gives for `evidence ARGS`, with no input and the output as text."""
    try:
        server = _idle.pop()
    except IndexError:
        server = subprocess.Popen(
            [sys.executable, "-P", __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env
        )
    umask = os.umask(0o022)
    os.umask(umask)
    with tempfile.NamedTemporaryFile("r") as out, tempfile.NamedTemporaryFile("r") as err:
        pickle.dump((args, os.path.abspath(cwd), env, umask, out.name, err.name), server.stdin)
        server.stdin.flush()
        code = int(server.stdout.readline())
        _idle.append(server)
        assert code != -signal.SIGALRM, f"evidence {args} took more than {TIMEOUT} seconds"
        return subprocess.CompletedProcess(["evidence", *args], code, out.read(), err.read())


@atexit.register
def _stop_servers():
    while _idle:
        _idle.pop().communicate()


def _import_the_command():
    root = Path(importlib.import_module("evidence").__file__).parent
    for path in sorted(root.rglob("*.py")):
        name = ".".join(path.relative_to(root.parent).with_suffix("").parts)
        # These need extras that are slow to import, and few commands use them.
        if not any(word in name for word in ("__main__", "cluster", "mcp", "openai")):
            importlib.import_module(name.removesuffix(".__init__"))
    for name in ("filelock", "jinja2", "tomlkit", "yaml", "rich.console", "rich.table"):
        importlib.import_module(name)
    gc.freeze()


def _be_the_command(args, cwd, env, umask, out, err):
    for number, path in enumerate((os.devnull, out, err)):
        opened = os.open(path, os.O_RDWR)
        os.dup2(opened, number)
        os.close(opened)
    os.chdir(cwd)
    os.umask(umask)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = site.USER_BASE = site.USER_SITE = None
    sys.argv = ["evidence", *args]
    signal.alarm(TIMEOUT)
    try:
        sys.modules["evidence.cli"].main()
    except SystemExit as stop:
        return stop.code or 0
    finally:
        threading._shutdown()
        atexit._run_exitfuncs()
    return 0


def _serve():
    _import_the_command()
    while sys.stdin.buffer.peek():
        request = pickle.load(sys.stdin.buffer)
        if not (child := os.fork()):
            try:
                os._exit(_be_the_command(*request))
            except BaseException:
                os.write(2, traceback.format_exc().encode())
                os._exit(1)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


if __name__ == "__main__":
    _serve()
