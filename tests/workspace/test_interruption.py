"""A run that is stopped, at each of its steps."""

import contextlib
import os
import signal
import subprocess
import sys
import time

import pytest
from support import sh, tree
from watching import running, until

from evidence.packet.writing import PacketWriter
from evidence.workspace.process import uninterrupted

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="processes are found in /proc")

# The proof tells the steps apart by the file: untouched, changed, or broken by the canary.
PROOF = """
case "$(cat src/a.py)" in "a = 1") step=before;; "a = 2") step=after;; *) step=canary;; esac
if [ "$step" = "$HANG_AT" ]; then eval "$HANG"; fi
[ "$step" != canary ]
"""
CANDIDATE = 'echo "a = 2" > src/a.py; if [ "$HANG_AT" = candidate ]; then eval "$HANG"; fi'


def sleepers(tag):
    return running(f"sleep\0{tag}\0")


@contextlib.contextmanager
def hanging(project, tmp_path, isolation, step, jobs=1):
    tag = f"90.{os.getpid()}{time.monotonic_ns()}"
    project.change(
        [{"id": f"s{n}"} for n in range(jobs * 2 - 1)],
        {"src/a.py": "a = 1\n"},
        command=sh(CANDIDATE),
        full_proof=[sh(PROOF)],
        env={"HANG_AT": step, "HANG": f"setsid sleep {tag} & sleep {tag}"},
    )
    (tmp_path / "tmp").mkdir()
    with subprocess.Popen(
        [sys.executable, "-m", "evidence", "run", "--isolation", isolation, "--jobs", str(jobs)],
        cwd=project.root,
        env={**os.environ, "TMPDIR": str(tmp_path / "tmp")},
        stderr=subprocess.PIPE,
        start_new_session=True,
        # A shell that starts the tests in the background has them ignore Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        try:
            until(lambda: len(sleepers(tag)) == 2 * jobs or run.poll() is not None)
            assert os.listdir(tmp_path / "tmp"), run.stderr.read()
            yield run, tag
        finally:
            run.kill()


@pytest.mark.parametrize(
    ("step", "stop", "jobs", "again"),
    [
        ("before", signal.SIGINT, 1, False),
        ("candidate", signal.SIGTERM, 1, False),
        ("after", signal.SIGINT, 1, True),
        ("canary", signal.SIGINT, 1, False),
        ("candidate", signal.SIGINT, 2, True),
    ],
)
def test_an_interrupted_run_leaves_nothing(project, tmp_path, isolation, step, stop, jobs, again):
    with hanging(project, tmp_path, isolation, step, jobs) as (run, tag):
        os.killpg(run.pid, stop)
        while again and run.poll() is None:
            run.send_signal(stop)
            time.sleep(0.002)
        assert (run.wait(60), run.stderr.read().strip()) == (130, b"Interrupted.")
    assert not sleepers(tag)
    assert not os.listdir(tmp_path / "tmp")
    assert os.listdir(project.root / "build") == [".gitignore"]
    source = tree(project.root / "scenarios/demo/fixture")
    assert {path: data for path, (_, data) in source.items()} == {
        "src": None,
        "src/a.py": b"a = 1\n",
    }


@pytest.mark.parametrize("isolation", ["sandbox"], indirect=True)
def test_the_sandbox_dies_with_a_killed_run_and_the_next_run_sweeps(project, tmp_path, isolation):
    with hanging(project, tmp_path, isolation, "candidate") as (run, tag):
        run.kill()
        until(lambda: not sleepers(tag))
    [left] = (project.root / "build").glob(".partial-*")
    project.change([{"id": "s"}], command=["true"])
    project.run()
    assert not left.exists()


def test_a_sweep_spares_a_live_run_and_what_is_not_a_packet(tmp_path):
    out = tmp_path / "out"
    for folder in (out / ".partial-notes", tmp_path / "elsewhere"):
        folder.mkdir(parents=True)
        (folder / "kept").touch()
    (out / f".partial-{'0' * 16}").symlink_to(tmp_path / "elsewhere")
    with PacketWriter(out) as live:
        live.add("kept", b"")
        with PacketWriter(out):
            assert len(list(out.glob(".partial-*/kept"))) == 3


def test_a_signal_waits_for_the_end_of_a_clean_up():
    steps = []
    earlier = signal.signal(signal.SIGTERM, lambda *_: steps.append("signal"))
    with uninterrupted():
        signal.raise_signal(signal.SIGTERM)
        steps.append("cleaned")
    signal.signal(signal.SIGTERM, earlier)
    assert steps == ["cleaned", "signal"]
