import json
import shutil

import pytest
from replaying import cohort, finding, fixture, prior, put
from support import REPOSITORY, artifact, one, verdict

import evidence


def ran(project, document, **keys):
    scenario = {"id": "one", "fixture": "f.json", **keys}
    project.suite("demo", [scenario], {"f.json": json.dumps(document)}, kind="replay")
    return project.run()


def test_the_shipped_suite_passes_with_its_controls_and_against_itself(project, isolation):
    shutil.copytree(REPOSITORY / "scenarios/replay", project.root / "scenarios/replay")
    view = project.run(isolation)
    assert all(record.passed for record in view.records)
    assert {r.id: r.outcome for r in view.records if r.planted_in} == {
        "control-clean": "clean",
        "control-regression": "regression",
        "control-stale-hash": "stale-hash",
        "control-out-of-scope": "out-of-scope",
    }
    assert one(view, "control-out-of-scope").rollback_verified
    direct = evidence.replay(project.root / "scenarios/replay/fixtures/duplicates.json")
    assert artifact(view, "duplicates", "result.json").read_bytes() == direct.to_bytes()
    project.promote(view)
    assert all(record.passed for record in project.run(isolation).records)


@pytest.mark.parametrize(
    ("make", "old", "new"),
    [
        (cohort, "same", "different"),
        (cohort, "different", "abstain"),
        (cohort, "abstain", "missing"),
        (prior, "different", "abstain"),
        (prior, "abstain", "same"),
    ],
)
def test_a_flipped_choice_shows_against_the_baseline(project, make, old, new):
    project.promote(ran(project, make(old)))
    view = ran(project, put(make(), "decisions", []) if new == "missing" else make(new))
    assert verdict(one(view, "one")) == ("regression", "worse")
    assert f": {old}\n" in artifact(view, "one", "baseline-answer.txt").read_text()
    assert f": {new}\n" in artifact(view, "one", "answer.txt").read_text()


def test_the_same_decisions_written_another_way_are_clean(project):
    project.promote(ran(project, cohort()))
    document = dict(reversed(cohort().items()))
    document["decisions"][0].update(left_id="b", right_id="a")
    assert verdict(one(ran(project, document), "one")) == ("clean",)


@pytest.mark.parametrize(
    ("place", "wanted"),
    [("findings.0.body", ("stale-hash", "stale-decision")), ("task", ("error", "crash"))],
)
def test_a_stale_or_invalid_fixture_cannot_be_waived(project, place, wanted):
    view = ran(project, put(cohort(), place, "edited"))
    assert verdict(one(view, "one")) == wanted
    with pytest.raises(evidence.Refused, match="demo/one"):
        project.promote(view, notes="Fine.", waive=["*/*"])


@pytest.mark.parametrize(
    ("document", "keys", "check"),
    [
        (cohort("error"), {}, "no_errors"),
        (cohort("abstain"), {"expect_status": "complete"}, "status"),
        (cohort(), {"expect_groups": [["a"], ["b"]]}, "groups"),
        (cohort(), {"expect_groups": []}, "groups"),
        (prior(), {"expect_associations": {"b": ["t"]}}, "associations"),
        (prior(), {"expect_associations": {}}, "associations"),
    ],
)
def test_each_check_can_fail(project, document, keys, check):
    found = one(ran(project, document, **keys), "one")
    assert (found.outcome, [problem.check for problem in found.findings]) == ("failed", [check])


def test_with_no_decision_to_flip_the_control_says_so(project):
    control = one(ran(project, fixture([finding("a")])), "control-regression")
    assert (control.outcome, control.skip_reason) == (
        "skipped",
        "the fixture has no decision to flip",
    )
