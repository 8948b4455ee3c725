"""No command in a sandbox can tell what an earlier one did."""

import os
import signal
import subprocess
import sys
import time

import pytest
from support import artifact, one, sh, verdict
from watching import running, until

pytestmark = pytest.mark.parametrize("isolation", ["sandbox"], indirect=True)

C = "import ctypes; c = ctypes.CDLL(None); "
CONNECTION = """
import socket
server = socket.create_server(("127.0.0.1", 4000))
client = socket.create_connection(("127.0.0.1", 4000)); server.accept()[0].close()
"""
OPEN_QUEUE = C + "import sys; sys.exit(c.mq_open(b'/left', %d, 0o600, None) < 0)"
# What one question leaves, and how the next would find it. Each is shell or `py` and Python.
TRACES = {
    "process": ("setsid sleep 77 >&- 2>&- & sleep 0.05", "grep -qx sleep /proc/[0-9]*/comm"),
    "tree": ("echo x > left", "test -e left"),
    "top-mode": ("chmod 711 .", 'test "$(stat -c %a .)" = 711'),
    "home": ('echo x > "$HOME/left"', 'test -e "$HOME/left"'),
    "tmp": ("echo x > /tmp/left", "test -e /tmp/left"),
    "deep-in-tmp": ('echo x > "$HOME/../../left"', 'test -e "$HOME/../../left"'),
    "folder-mode": ("chmod 711 /var/tmp", 'test "$(stat -c %a /var/tmp)" = 711'),
    "dev": ("rm /dev/stdin", "test ! -L /dev/stdin"),
    "shm": ("echo x > /dev/shm/left", "test -e /dev/shm/left"),
    "segment": ("ipcmk -M 64", "test $(wc -l < /proc/sysvipc/shm) -gt 1"),
    "semaphore": ("ipcmk -S 1", "test $(wc -l < /proc/sysvipc/sem) -gt 1"),
    "message": ("ipcmk -Q", "test $(wc -l < /proc/sysvipc/msg) -gt 1"),
    "queue": (f'py "{OPEN_QUEUE % os.O_CREAT}"', f'py "{OPEN_QUEUE % os.O_RDONLY}"'),
    "connection": ('py "$CONNECTION"', "grep -q :0FA0 /proc/net/tcp"),
}


def run(project, isolation, scripts, jobs=1, **keys):
    define = 'py() { "$PYTHON" -S -c "$1"; }'
    scenarios = [{"id": name, "command": sh(f"{define}; {text}")} for name, text in scripts.items()]
    env = {"PYTHON": sys.executable, "CONNECTION": CONNECTION}
    project.suite("demo", scenarios, kind="command", env=env, **keys)
    return project.run(isolation, jobs=jobs)


def test_nothing_that_one_command_leaves_reaches_the_next(project, isolation):
    scripts = {}
    for name, (leave, find) in TRACES.items():
        look = f"if {find}; then echo found; else echo none; fi"
        scripts |= {f"leaves-{name}": f"({leave}) >&2; {look}", f"after-{name}": look}
    view = run(project, isolation, scripts, scope=["left"])
    assert view.run.status == "passed"
    for name in TRACES:
        assert artifact(view, f"leaves-{name}", "answer.txt").read_text() == "found\n", name
        assert artifact(view, f"after-{name}", "answer.txt").read_text() == "none\n", name
    assert one(view, "leaves-tree").writes == ("left",)


def test_each_failure_is_its_own_scenarios(project, isolation):
    tag = f"90.{os.getpid()}{time.monotonic_ns()}"
    scripts = {"crash": "kill -SEGV $$", "write": "echo x > left", "after-write": "ls"}
    scripts |= {"hang": f"setsid sleep {tag} & sleep {tag}", "after-hang": "ls"}
    view = run(project, isolation, scripts, timeout=2)
    assert {r.id: verdict(r) for r in view.records if r.is_scenario and not r.passed} == {
        "crash": ("error", "crash"),
        "write": ("out-of-scope", "out-of-scope-write"),
        "hang": ("error", "timeout"),
    }
    assert not running(tag)


def test_a_command_that_cannot_start_is_an_error(project, isolation):
    words = [["./gone"], ["./gone", "x" * 200_000]]
    scenarios = [{"id": f"s{n}", "command": argv} for n, argv in enumerate(words)]
    project.suite("demo", scenarios, kind="command", expect_exit=127)
    records = [record for record in project.run(isolation).records if record.is_scenario]
    assert {verdict(record) for record in records} == {("error", "missing-tool")}


def test_results_are_the_same_for_any_number_of_jobs(project, isolation):
    scripts = {f"s{n}": f"ls; echo {n} | tee {'left' if n % 9 == 8 else ''}" for n in range(30)}
    views = [run(project, isolation, scripts, jobs, scope=["left"]) for jobs in (1, 3)]
    assert [view.run.status for view in views] == ["passed", "passed"]
    assert views[0].run.results_digest == views[1].run.results_digest


def test_the_kernels_settings_are_closed_to_root_too(project, isolation):
    view = run(project, isolation, {"s": "test ! -w /proc/sys/kernel/core_pattern"})
    assert view.run.status == "passed"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_no_sandbox(project, isolation, tmp_path, stop):
    tag = f"90.{os.getpid()}{time.monotonic_ns()}"
    scenarios = [{"id": "s", "command": sh(f"setsid sleep {tag} & sleep {tag}")}]
    project.suite("demo", scenarios, kind="command")
    temporary = tmp_path / "tmp"
    temporary.mkdir()
    with subprocess.Popen(
        [sys.executable, "-m", "evidence", "run", "--isolation", isolation],
        cwd=project.root,
        env={**os.environ, "TMPDIR": str(temporary)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        until(lambda: len(running(f"sleep\0{tag}")) >= 2 or process.poll() is not None)
        assert running("bwrap", str(temporary))
        process.send_signal(stop)
    if stop == signal.SIGKILL:
        until(lambda: not running(tag) and not running(str(temporary)))
    else:
        assert process.returncode == 130
        assert not [*running(tag), *running(str(temporary)), *temporary.iterdir()]
