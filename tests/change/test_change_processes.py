"""Candidates that crash, hang, or leave something running."""

import fcntl

import pytest
from support import one, python, sh, verdict

# The child holds a lock for as long as it lives, and writes only if it outlives the candidate.
LEAVES_A_WRITER = """
import fcntl, os, time
lock = open({lock!r})
fcntl.flock(lock, fcntl.LOCK_SH)
if os.fork() == 0:
    {detach}
    time.sleep(40)
    open("late.txt", "w").close()
else:
    time.sleep({seconds})
"""


@pytest.mark.parametrize(
    ("seconds", "detach", "expected"),
    [
        (0, "pass", ("clean",)),
        (0.1, "os.setsid()", ("clean",)),
        (40, "pass", ("error", "timeout")),
    ],
    ids=["exits", "detaches", "hangs"],
)
def test_descendants_end_with_the_candidate(project, tmp_path, seconds, detach, expected):
    lock = tmp_path / "lock"
    lock.touch()
    code = LEAVES_A_WRITER.format(lock=str(lock), detach=detach, seconds=seconds)
    project.change([{"id": "s"}], command=python(code), timeout=1 if seconds > 1 else 30)
    found = one(project.run(), "s")
    assert (verdict(found), found.writes) == (expected, ())
    with lock.open() as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def test_failing_to_measure_is_never_the_expected_block(project, isolation):
    project.change(
        [
            {"id": "missing", "command": ["no-such-formatter"]},
            {"id": "exits", "command": sh("touch outside; exit 7")},
            {"id": "killed", "command": sh("touch outside; kill -KILL $$")},
        ],
        expect="out-of-scope",
    )
    view = project.run(isolation)
    for name, rule in {"missing": "missing-tool", "exits": "crash", "killed": "crash"}.items():
        found = one(view, name)
        assert (found.outcome, found.passed) == ("error", False)
        assert rule in verdict(found)
    assert view.run.status == "error"


def test_a_run_that_could_not_measure_exits_3_with_a_packet(project):
    project.change([{"id": "s"}], command=["true"], full_proof=[["no-such-prover"]])
    done = project.evidence("run", code=3)
    assert "no-such-prover" in done.stdout
    assert (project.root / "build/latest/envelope.json").is_file()


def test_an_exit_code_can_be_expected(project):
    project.change(
        [{"id": "as_said", "command": sh("exit 1")}, {"id": "other", "command": sh("exit 2")}],
        expect_exit=1,
    )
    view = project.run()
    assert verdict(one(view, "as_said")) == ("clean",)
    assert not one(view, "other").passed
