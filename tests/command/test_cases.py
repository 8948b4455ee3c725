"""Many cases from one run, against a promoted baseline."""

import json
import random

import pytest
from support import artifact, one, sh

import evidence
from evidence.model.cases import Cases
from evidence.rules.cases import changes, mcnemar

KEYS = {"path": "results", "id": "name", "passed": "ok"}
WAIVED = {"notes": "Known.", "waive": ["eval/*"]}


def answers(project, results, **more):
    rows = [{"name": name, "ok": ok, **more} for name, ok in results.items()]
    project.write({"scenarios/eval/data/out.json": json.dumps({"results": rows})})


def suite(project, command=("cat", "out.json"), cases=KEYS, **keys):
    scenario = {"id": "quiz", "command": list(command), "cases": cases, **keys}
    fixture = [{"id": "f", "path": "data"}]
    project.suite("eval", [scenario], {"data/keep": "x"}, kind="command", fixture=fixture)


def said(view):
    record = one(view, "f.quiz")
    return [*(f.message for f in record.findings), *record.improvements, *record.notes]


def controls_ran(view):
    controls = [record for record in view.records if record.is_control]
    return len(controls) == 4 and all(r.outcome is r.expected for r in controls)


def test_each_case_is_held_to_the_baseline(project):
    suite(project)
    known = {"a": True, "b": True, "c": False}
    answers(project, known)
    first = project.run()
    assert (first.run.status, said(first)) == ("failed", ["1 of 3 cases failed: c"])
    assert controls_ran(first)
    project.promote(first, **WAIVED)
    for results, status, line in [
        (known, "passed", "1 of 3 cases failed: c"),
        (known | {"c": True}, "passed", "1 case mended: c"),
        (known | {"d": True}, "passed", "1 case new: d"),
        (known | {"d": False}, "failed", "1 case new and failing: d"),
        ({"b": True, "c": False, "z": True}, "failed", "1 case gone or skipped: a"),
        (known | {"a": "skipped"}, "failed", "1 case gone or skipped: a"),
        (known | {"a": False, "c": True}, "failed", "1 case broke: a"),
    ]:
        answers(project, results)
        view = project.run()
        assert (view.run.status, line in said(view)) == (status, True), said(view)
    assert one(view, "f.quiz").outcome == "regression"
    assert view.run.results_digest != first.run.results_digest
    evidence.verify(view.packet, project=project.root)
    assert "1 case broke: a" in (view.packet / "report.md").read_text()
    assert "<code>a</code>" in (view.packet / "report.html").read_text()
    shown = project.json("show", "--scenario", "f.quiz")["records"][0]["case_changes"]
    assert (shown["broke"], shown["mended"]) == (["a"], ["c"])
    compared = project.json("compare", first.packet, view.packet, code=1)
    assert compared["cases"]["eval/f.quiz"] == shown


def test_noisy_cases_gate_on_the_rate(project):
    suite(project, cases=KEYS | {"noisy": True})
    base = {f"q{n}": n >= 20 for n in range(100)}
    answers(project, base)
    first = project.run()
    assert first.run.status == "passed" and controls_ran(first)
    project.promote(first)
    for broke, outcome in [(5, "clean"), (15, "regression")]:
        moved = {f"q{n}": False for n in range(20, 20 + broke)} | {"q0": True, "q1": True}
        answers(project, base | moved)
        view = project.run()
        assert one(view, "f.quiz").outcome == outcome
        assert any(f"({broke} broke, 2 mended" in line for line in said(view))
        evidence.verify(view.packet, project=project.root)


def test_too_few_noisy_cases_for_any_alarm_miss_the_control(project):
    suite(project, cases=KEYS | {"noisy": True})
    answers(project, dict.fromkeys("abcd", True))
    assert not one(project.run(), "control-regression").passed


def test_the_paired_test_keeps_its_level_and_sees_a_fall():
    def cases(rng, shift):
        passes = (rng.random() < 0.5 + n / 500 - shift for n in range(200))
        return Cases(results={str(n): "passed" if ok else "failed" for n, ok in enumerate(passes)})

    def alarms(shift):
        rng = random.Random(1)
        pairs = (changes(cases(rng, 0), cases(rng, shift)) for _ in range(300))
        return sum(mcnemar(len(one.broke), len(one.mended)) <= 0.05 for one in pairs) / 300

    assert mcnemar(5, 0) == pytest.approx(1 / 32)
    assert alarms(0) <= 0.06 and alarms(0.2) >= 0.95


def test_scores_and_answers_are_listed(project):
    suite(project, cases=KEYS | {"score": "s", "answer": "text"})
    answers(project, {"a": True}, s=0.9, text="yes")
    project.promote(project.run())
    answers(project, {"a": True}, s=0.7, text="no")
    view = project.run()
    assert view.run.status == "passed"
    assert {"1 case scored lower: a", "1 case answered otherwise: a"} <= set(said(view))
    assert one(view, "f.quiz").metrics["cases:score"] == 0.7


WRITE = r"printf 'id,passed\na,1\n' >> out.csv"


@pytest.mark.parametrize(
    ("script", "failing"),
    [
        (WRITE, []),
        ("true", ["cases:read"]),
        ("ln -s keep out.csv", ["cases:read"]),
        (f"{WRITE}; exit 1", ["exit"]),
        (f"{WRITE}; echo b,0 >> out.csv; exit 1", ["cases"]),
        (f"{WRITE}; echo b,0 >> out.csv; exit 2", ["exit", "cases"]),
    ],
)
def test_only_what_the_command_wrote_is_read(project, script, failing):
    suite(project, sh(script), {"file": "out.csv"})
    project.write({"scenarios/eval/data/out.csv": "id,passed\na,1\n"})
    record = one(project.run(), "f.quiz")
    assert [finding.check for finding in record.findings] == failing
    assert record.rollback_verified


def test_cases_that_cannot_be_read_never_become_known(project):
    suite(project)
    answers(project, {})
    project.promote(project.run(), **WAIVED)
    assert project.run().run.status == "failed"


def test_a_case_that_varies_between_repeats_fails_unless_noisy(project):
    script = r"printf 'id,passed\na,1\nb,%s\n' $(({repeat} != 2)) > out.csv"
    suite(project, sh(script), {"file": "out.csv"}, repeat=3)
    assert any("1 case varied between repeats: b" in line for line in said(project.run()))
    suite(project, sh(script), {"file": "out.csv", "noisy": True}, repeat=3)
    record = one(project.run(), "f.quiz")
    assert record.passed and record.details.cases.results["b"] == "passed passes=2/3"


def test_noisy_cases_that_fail_in_a_minority_of_repeats_still_lower_the_rate(project):
    script = "echo id,passed; for n in $(seq 12); do echo $n,$((n % 3 + 1 != $1)); done"
    for failing in ("0", "{repeat}"):
        command = sh(f"set -- {failing}; ({script}) > out.csv")
        suite(project, command, {"file": "out.csv", "noisy": True}, repeat=3)
        view = project.run()
        if failing == "0":
            project.promote(view)
    assert any("100.00% → 66.67%, more than chance" in line for line in said(view))
    assert one(view, "f.quiz").metrics["cases:rate"] == pytest.approx(2 / 3)
    evidence.verify(view.packet, project=project.root)


@pytest.mark.parametrize(
    ("old", "new", "broke", "mended"),
    [
        ("passed passes=3/3", "passed passes=2/3", 1, 0),
        ("failed passes=0/3", "failed passes=1/3", 0, 1),
        ("passed passes=1/2", "failed passes=1/2", 0, 0),
        ("passed", "passed passes=7/8", 0, 0),
        ("passed passes=2/2", "failed passes=1/3", 1, 0),
    ],
)
def test_shares_are_compared_only_over_equal_repeats(old, new, broke, mended):
    moved = changes(Cases(results={"a": old}), Cases(results={"a": new}))
    assert (len(moved.broke), len(moved.mended)) == (broke, mended)


def test_a_secret_in_the_file_is_not_stored(project, monkeypatch):
    monkeypatch.setenv("TOKEN", "synthetic-secret")
    script = r'mkdir logs; printf "id,passed,a\nq,1,$TOKEN\n" > logs/$$.csv'
    suite(project, sh(script), {"file": "logs/*.csv", "answer": "a"}, pass_env=["TOKEN"])
    view = project.run()
    assert view.run.status == "passed"
    assert json.loads(artifact(view, "f.quiz", "cases.jsonl").read_text())["answer"] == "[TOKEN]"
