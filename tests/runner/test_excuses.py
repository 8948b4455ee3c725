"""What a run must not pass over in silence."""

import pytest
from support import one, sh

import evidence


def test_a_proof_that_fails_whole_is_not_excused_by_the_baseline(project):
    project.change([{"id": "a"}], command=["true"], full_proof=[["false"]])
    project.promote(project.run(), notes="known", waive=["*"])
    again = project.run()
    assert (again.run.status, one(again, "a").passed) == ("failed", False)


def test_the_limitations_say_which_scenario_carried_the_canary(project):
    project.change(
        [{"id": "a"}, {"id": "b"}],
        scope=["*.sh"],
        command=sh("echo true > new.sh"),
        full_proof=[sh("! [ -e new.sh ] || sh -n new.sh")],
    )
    view = project.run()
    assert view.run.status == "passed"
    assert any("planted only in a:" in limit for limit in view.run.limitations)


def test_a_pattern_that_expands_without_end_is_refused(project):
    project.change([{"id": "a"}], command=["true"], scope=["src/{1..5000}.py"])
    with pytest.raises(evidence.InvalidInput, match="over 1,000 patterns"):
        project.run()
