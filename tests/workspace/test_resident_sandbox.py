"""Questions in a row share a sandbox, and none can tell what an earlier one did there."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import artifact, one, python, sh, verdict
from watching import running, until

from evidence.workspace import warden
from evidence.workspace.series import ALONE

pytestmark = pytest.mark.parametrize("isolation", ["sandbox"], indirect=True)

# The warden's own process tells its sandbox from any other.
WHERE = 'grep -q ^python /proc/1/comm && cut -d" " -f22 /proc/1/stat >&2'
C = "import ctypes; c = ctypes.CDLL(None); "
LISTENER_IN_FLIGHT = """
import socket
a, b = socket.socketpair(); left = socket.socket(socket.AF_UNIX); left.bind("\\0left")
socket.send_fds(a, [b"x"], [b.fileno(), left.fileno()])
"""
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
    "socket": ('py "$IN_FLIGHT"', None),
    "limit": ("prlimit --pid 1 --nofile=77", "grep -q 'files  *77 ' /proc/1/limits"),
    "priority": ("renice -n 19 -p 1", 'test $(cut -d" " -f19 /proc/1/stat) = 19'),
    "disk-priority": ("ionice -c 3 -p 1", "ionice -p 1 | grep -q idle"),
}


def run(project, isolation, scripts, jobs=1, **keys):
    """Each group of scripts follows enough plain questions to start in a resident sandbox."""
    scenarios = []
    for group in scripts:
        warm = {f"warm-{len(scenarios) + n}": "true" for n in range(ALONE)}
        for name, script in (warm | group).items():
            script = f'py() {{ "$PYTHON" -S -c "$1"; }}; {WHERE} || true; {script}'
            scenarios.append({"id": name, "command": ["sh", "-c", script]})
    env = {"PYTHON": sys.executable, "CONNECTION": CONNECTION, "IN_FLIGHT": LISTENER_IN_FLIGHT}
    project.suite("demo", scenarios, kind="command", env=env, **keys)
    return project.run(isolation, jobs=jobs)


def said(view, name, file="answer.txt"):
    path = artifact(view, name, file)
    return path.read_text() if path.exists() else ""


def sandbox_of(view, name):
    """None for a sandbox of its own."""
    first = said(view, name, "stderr.log").partition("\n")[0]
    return first if first.isdigit() else None


def test_nothing_that_one_question_leaves_reaches_the_next(project, isolation):
    groups = []
    for name, (leave, find) in TRACES.items():
        look = f"if {find or 'grep -q @left /proc/net/unix'}; then echo found; fi"
        groups.append({f"leaves-{name}": f"({leave}) >&2; {look}", f"after-{name}": look})
    view = run(project, isolation, groups, scope=["left"])
    assert view.run.status == "passed"
    for name, (_, find) in TRACES.items():
        assert sandbox_of(view, f"leaves-{name}"), name
        # The kernel collects a socket in flight when it likes.
        assert find is None or said(view, f"leaves-{name}") == "found\n", name
        assert said(view, f"after-{name}") == "", name
    assert sandbox_of(view, "after-process") == sandbox_of(view, "leaves-process")
    assert one(view, "leaves-tree").writes == ("left",)


def test_a_question_cannot_speak_for_the_warden(project, isolation):
    scripts = {
        "descriptors": "ls /proc/self/fd",
        "line": "readlink /proc/1/fd/0 || head -c0 /proc/1/mem || exit 7",
        "signals": "for s in INT TERM STOP KILL; do kill -$s 1; done; exit 8",
        "group": "trap '' TERM; kill 0; exit 9",
        "last": "echo last",
    }
    view = run(project, isolation, [scripts])
    assert len({sandbox_of(view, name) for name in scripts} - {None}) == 1
    assert sandbox_of(view, "last")
    assert said(view, "descriptors").split() == ["0", "1", "2", "3"]
    for name, code in (("line", 7), ("signals", 8), ("group", 9)):
        assert f"exited with {code}" in one(view, name).findings[0].message
    assert (verdict(one(view, "last")), said(view, "last")) == (("clean",), "last\n")


def test_a_command_meets_the_same_in_either_sandbox(project, isolation):
    look = (
        "env | sort; pwd; umask; echo $PPID; cat; id; ls -A /tmp /run; cat /proc/self/limits; "
        "grep -E '^(Sig[BIC]|Cap|NoNew|NSpgid|NSsid)' /proc/self/status"
    )
    scenarios = [
        {"id": f"s{n}", "command": sh(f"{WHERE} || true; {look}")} for n in range(ALONE + 1)
    ]
    project.suite("demo", scenarios, kind="command")
    view = project.run(isolation)
    assert (sandbox_of(view, "s0"), bool(sandbox_of(view, f"s{ALONE}"))) == (None, True)
    assert said(view, "s0") == said(view, f"s{ALONE}")


def test_each_failure_is_its_own_questions(project, isolation):
    tag = f"90.{os.getpid()}{time.monotonic_ns()}"
    groups = [
        {"crash": "kill -SEGV $$", "stray": "echo x > stray", "after-stray": "ls"},
        {"hang": f"setsid sleep {tag} & sleep {tag}", "after-hang": "ls"},
        {"starves": "prlimit --pid 1 --nofile=0", "after-starves": "ls"},
    ]
    view = run(project, isolation, groups, timeout=2)
    assert all(sandbox_of(view, name) for name in ("crash", "stray", "hang", "starves"))
    assert {r.id: verdict(r) for r in view.records if r.is_scenario and not r.passed} == {
        "crash": ("error", "crash"),
        "stray": ("out-of-scope", "out-of-scope-write"),
        "hang": ("error", "timeout"),
    }
    assert not running(tag)


def test_a_command_that_cannot_start_is_an_error(project, isolation):
    words = [["./gone"]] * (ALONE + 1) + [["./gone", "x" * 200_000], ["./gone"]]
    scenarios = [{"id": f"s{n}", "command": argv} for n, argv in enumerate(words)]
    project.suite("demo", scenarios, kind="command", expect_exit=127)
    records = [record for record in project.run(isolation).records if record.is_scenario]
    assert {verdict(record) for record in records} == {("error", "missing-tool")}
    assert records[0].findings == records[ALONE].findings == records[-1].findings


def test_results_are_the_same_for_any_number_of_jobs(project, isolation):
    scripts = {f"s{n}": f"ls; echo {n} | tee {'left' if n % 9 == 8 else ''}" for n in range(30)}
    views = [run(project, isolation, [scripts], jobs, scope=["left"]) for jobs in (1, 3)]
    assert [view.run.status for view in views] == ["passed", "passed"]
    assert views[0].run.results_digest == views[1].run.results_digest


def test_without_a_warden_each_question_has_its_own_sandbox(project, isolation, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/bin/false")
    view = run(project, isolation, [{"s": "echo yes"}])
    assert (view.run.status, sandbox_of(view, "s"), said(view, "s")) == ("passed", None, "yes\n")


def test_the_warden_refuses_to_be_any_process_but_the_first(isolation):
    code = Path(warden.__file__).read_text()
    done = subprocess.run(
        [*python(code), "own", "--"], capture_output=True, stdin=subprocess.DEVNULL
    )
    assert (done.returncode, done.stderr) == (1, b"the warden must be process 1\n")


def test_the_kernels_settings_are_closed_to_root_too(project, isolation):
    view = run(project, isolation, [{"s": "test ! -w /proc/sys/kernel/core_pattern"}])
    assert view.run.status == "passed"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_no_sandbox(project, isolation, tmp_path, stop):
    tag = f"90.{os.getpid()}{time.monotonic_ns()}"
    scripts = ["true"] * ALONE + [f"{WHERE}; setsid sleep {tag} & sleep {tag}"]
    scenarios = [{"id": f"s{n}", "command": sh(script)} for n, script in enumerate(scripts)]
    project.suite("demo", scenarios, kind="command")
    temporary = tmp_path / "tmp"
    temporary.mkdir()
    with subprocess.Popen(
        [sys.executable, "-m", "evidence", "run", "--isolation", isolation],
        cwd=project.root,
        env={**os.environ, "TMPDIR": str(temporary)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        until(lambda: len(running(f"sleep\0{tag}")) == 2 or process.poll() is not None)
        assert running("class Watch", str(temporary))
        process.send_signal(stop)
    if stop == signal.SIGKILL:
        until(lambda: not running(tag) and not running(str(temporary)))
    else:
        assert process.returncode == 130
        assert not [*running(tag), *running(str(temporary)), *temporary.iterdir()]
