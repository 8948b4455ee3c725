"""Each control is missed when the check that it exercises is taken out of the code."""

import attrs
import pytest
from support import one, python, sh, tree

from evidence.model.findings import Finding, Rule
from evidence.model.records import CONTROLS


@pytest.fixture
def fixture(project):
    return project.change(
        [{"id": "s"}],
        {"src/a.py": "x = 1\n"},
        command=sh("echo 'y = 2' >> src/a.py"),
        full_proof=[python("exec(open('src/a.py').read())")],
    )


def test_all_four_are_met_and_leave_no_trace(project, fixture, isolation):
    before = tree(fixture.parent)
    view = project.run(isolation)
    controls = [record for record in view.records if record.is_control]
    assert {record.id: record.outcome for record in controls} == CONTROLS
    assert {record.planted_in for record in controls} == {"s"}
    assert one(view, "control-out-of-scope").rollback_verified
    assert (view.run.status, view.run.counters.out_of_scope_write_count) == ("passed", 0)
    assert tree(fixture.parent) == before


@pytest.mark.parametrize(
    ("check", "disabled", "control"),
    [
        ("measuring.check_scope", lambda *_, **__: (), "control-out-of-scope"),
        ("measuring.check_pins", lambda *_, **__: (), "control-stale-hash"),
        ("controls.compare", lambda record, _: record, "control-regression"),
    ],
    ids=["scope", "pins", "comparison"],
)
def test_a_disabled_check_misses_its_control(
    project, fixture, monkeypatch, check, disabled, control
):
    monkeypatch.setattr(f"evidence.runner.{check}", disabled)
    view = project.run()
    assert [record.id for record in view.records if not record.passed] == [control]
    assert view.run.status == "failed"


def test_a_gate_that_refuses_a_faultless_change_misses_the_clean_control(
    project, fixture, monkeypatch
):
    def always_worse(record, _):
        return attrs.evolve(record, findings=(Finding(Rule.WORSE, "no reason"),))

    monkeypatch.setattr("evidence.runner.controls.compare", always_worse)
    view = project.run()
    assert one(view, "s").outcome == "clean"
    assert (one(view, "control-clean").passed, view.run.status) == (False, "failed")


def test_without_proofs_the_regression_control_is_skipped_with_a_reason(project):
    project.change([{"id": "s"}], command=sh("echo b > src/a.txt"))
    view = project.run()
    control = one(view, "control-regression")
    assert (control.outcome, view.run.status) == ("skipped", "passed")
    assert "proof" in control.skip_reason


def test_without_a_clean_scenario_there_is_nothing_to_plant_in(project):
    project.change([{"id": "s", "claims": ["x"], "expect": "out-of-scope"}], command=["true"])
    view = project.run()
    for control in CONTROLS:
        assert one(view, control).outcome == "skipped"
        assert one(view, control).skip_reason
