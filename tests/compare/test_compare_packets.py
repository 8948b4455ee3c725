"""Two real runs of a small tool whose answers lie outside its suite."""

import json
import shutil

import pytest
from support import one, sh, verdict

import evidence


class Tool:
    def __init__(self, project):
        self.project, self.folder = project, project.root.parent / "answers"
        self.folder.mkdir()

    def run(self, answers, options=(), name="ask", **keys):
        """An answer passes if it holds `good`. One that is None crashes."""
        for id, text in answers.items():
            (self.folder / id).write_text("kill -9 $$" if text is None else f"printf '{text}'")
        cases = [{"id": id, "command": ["sh", str(self.folder / id)]} for id in answers]
        self.project.suite(name, cases, kind="command", **{"expect_contains": ["good"], **keys})
        return self.project.run(**dict(options))

    def compare(self, before, after):
        return evidence.compare(before.packet, after.packet, project=self.project.root)


@pytest.fixture
def tool(project):
    return Tool(project)


def ids(found):
    return [difference.id for difference in found]


def test_one_case_breaking_while_another_improves_exits_1(tool, project):
    before = tool.run({"a": "good", "b": "bad", "c": "good\\nold\\n"})
    after = tool.run({"a": "bad", "b": "good", "c": "good\\n[red]new\\n", "d": "good"})
    found = project.json("compare", before.packet, after.id[:10], code=1)
    listed = {key: [one["id"] for one in found[key]] for key in ("regressions", "improvements")}
    assert listed == {"regressions": ["a"], "improvements": ["b"]}
    assert [one["id"] for one in found["new"] + found["changed"]] == ["d", "c"]
    assert "-old\n+[red]new\n" in found["changed"][0]["diff"]
    text = project.evidence("compare", before.packet, after.packet, code=1).stdout
    assert "3/4 (+1)" in text
    assert "+[red]new" in text
    assert text.index("Regressions") < text.index("Improvements") < text.index("Silently")


def test_equal_runs_have_no_regressions_and_an_answer_enters_the_digest(tool, project):
    first, second, third = (tool.run({"a": text, "b": "bad"}) for text in ("good", "good", "good!"))
    assert first.run.results_digest == second.run.results_digest != third.run.results_digest
    assert "no regressions" in project.evidence("compare", first.packet, third.packet).stdout
    assert one(first, "control-regression").outcome == "regression"


def test_a_crash_and_a_removal_are_regressions(tool):
    before = tool.run({"a": "good", "b": "bad"})
    crashed = tool.compare(before, tool.run({"a": "good", "b": None}))
    assert (crashed.verdict, ids(crashed.regressions)) == ("regressed", ["b"])
    removed = tool.compare(before, tool.run({"a": "good"}))
    assert (removed.verdict, ids(removed.removed)) == ("regressed", ["b"])


def test_a_deleted_suite_is_removed_and_an_unselected_one_is_not(tool, project):
    tool.run({"a": "good"}, name="other")
    before = tool.run({"a": "good"})
    unselected = tool.compare(before, project.run(suites=["ask"]))
    assert unselected.not_comparable == ("AFTER did not run other.",)
    shutil.rmtree(project.root / "scenarios/other")
    assert [one.name for one in tool.compare(before, project.run()).removed] == ["other/a"]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"options": {"only": ["a"]}}, "it ran 1 of 2"),
        ({"expect_contains": ["goo"]}, "The definition changed"),
        ({"name": "other", "options": {"suites": ["other"]}}, "no suite in common"),
    ],
)
def test_what_is_not_comparable_is_never_called_free_of_regressions(tool, project, change, reason):
    answers = {"a": "good", "b": "good"}
    before, after = tool.run(answers), tool.run(answers, **change)
    text = project.evidence("compare", before.packet, after.packet, code=3).stdout
    assert reason in text
    assert "no regressions" not in text


def test_another_kind_and_another_fixture_are_not_comparable(tool, project):
    asked = tool.run({"a": "good"}, name="demo")
    fixture = project.change([{"id": "a", "command": ["true"]}])
    before = project.run()
    assert "was of kind command" in tool.compare(asked, before).not_comparable[0]
    (fixture / "src/a.txt").write_text("b\n")
    assert tool.compare(before, project.run()).not_comparable == ("The fixture changed: demo/a.",)


@pytest.mark.parametrize(("score", "code"), [(9, 0), (1, 1)])
def test_the_project_as_its_own_fixture_is_compared_when_its_code_changes(project, score, code):
    def run(score, data="a"):
        project.write({"score.json": f'{{"n": {score}}}', "data/a.txt": data})
        return project.run()

    metrics = {"n": {"path": "n", "direction": "higher"}}
    cases = [
        {"id": "a", "fixtures": ["self"], "command": ["cat", "score.json"], "metrics": metrics},
        {"id": "b", "fixtures": ["data"], "command": ["true"]},
    ]
    fixtures = [{"id": "self", "path": "../.."}, {"id": "data", "path": "../../data"}]
    project.suite("ask", cases, kind="command", fixture=fixtures)
    before, after = run(5), run(score)
    found = project.json("compare", before.packet, after.packet, code=code)
    assert (found["not_comparable"], found["project_changes"]) == ([], ["score.json"])
    other_data = evidence.compare(before.packet, run(score, "b").packet, project=project.root)
    assert other_data.not_comparable == ("The fixture changed: ask/data.b.",)


def test_a_change_that_starts_to_stray_is_a_regression(tool, project):
    script = tool.folder / "script"
    script.write_text("true")
    project.change([{"id": "a", "command": ["sh", str(script)]}])
    before = project.run()
    script.write_text("touch stray")
    found = tool.compare(before, project.run())
    assert "outcome: clean → out-of-scope" in found.regressions[0].reasons


def test_a_spoiled_answer_is_refused(tool):
    before, after = tool.run({"a": "good"}), tool.run({"a": "good"})
    answer = after.packet / one(after, "a").answer_file
    answer.chmod(0o644)
    answer.write_text("better")
    with pytest.raises(evidence.Refused, match="changed: suites/ask/a/"):
        tool.compare(before, after)


def test_the_old_answer_travels_with_the_new_packet(tool, project):
    project.promote(tool.run({"a": "good\\nold\\n"}))
    view = tool.run({"a": "good\\nnew\\n"})
    assert view.run.status == "passed"
    assert "    -old\n    +new\n" in project.evidence("show").stdout
    assert "    -old\n    +new\n" in project.evidence("run", "--isolation", "copy").stdout
    assert "| Grade | Latency |" in (view.packet / "report.md").read_text()
    assert evidence.audit(project.root).passed
    shutil.rmtree(project.root / ".evidence/archive")
    assert "old answers of ask are not shown" in " ".join(project.run().run.limitations)

    shutil.rmtree(project.root / ".evidence")
    shown = project.json("show", view.packet, "--scenario", "a")
    assert (shown["answers"]["old"], shown["answers"]["new"]) == ("good\nold\n", "good\nnew\n")
    text = project.evidence("show", view.packet, "--scenario", "a").stdout
    assert "Old answer" in text
    assert text.endswith("evidence run --suite ask --only a\n")


def test_exact_gates_on_the_answer(tool, project):
    project.promote(tool.run({"a": "good"}, exact=True))
    view = tool.run({"a": "good!"}, exact=True)
    assert verdict(one(view, "a")) == ("regression", "worse")
    assert evidence.verify(view.packet, project=project.root).view.run.status == "failed"


def test_a_flaky_case_stands_apart_and_passes_nothing(tool, project):
    before = tool.run({"a": "good", "b": "good"})
    project.promote(before)
    turn = tool.folder / "turn"
    (tool.folder / "a").write_text(f"mkdir {turn} 2>/dev/null && echo good || echo bad")
    after = project.run(repeat=3)
    assert (after.run.status, one(after, "a").outcome) == ("failed", "failed")
    found = tool.compare(before, after)
    assert (ids(found.flaky), found.regressions, found.verdict) == (["a"], (), "not-comparable")


def test_smoke_and_skipped_setup_cannot_be_promoted(project):
    cases = [{"id": "a", "smoke": True}, {"id": "b"}]
    project.suite("ask", cases, kind="command", command=sh("echo hi"), setup=["true"])
    smoke = project.run(smoke=True)
    assert [record.id for record in smoke.records if record.is_scenario] == ["a"]
    for view, why in ((smoke, "ran 1 of 2"), (project.run(skip_setup=True), "setup was skipped")):
        with pytest.raises(evidence.Refused, match=why):
            project.promote(view)
    project.suite("ask", [{"id": "b"}], kind="command", command=sh("echo hi"))
    assert project.run(skip_setup=True).run.suites[0].partial is None
    assert "smoke = true" in project.evidence("run", "--smoke", code=2).stderr


def test_a_change_to_200_scenarios_takes_one_review_and_one_waiver(project):
    tables = ({"command": ["echo", f"good {n}"], "expect_regex": [f"{n}"]} for n in range(200))
    cases = "\n".join(map(json.dumps, tables))

    def run(word):
        keys = {"kind": "command", "cases": "q.jsonl", "expect_contains": [word]}
        project.suite("ask", [], {"q.jsonl": cases}, **keys)
        return project.run()

    before = run("good")
    project.promote(before)
    after = run("goo")
    shown = project.evidence("show").stdout
    assert "--waive 'ask/*'" in shown
    assert "and 197 more" in " ".join(shown.split())
    assert len(shown.splitlines()) < 60
    compared = project.evidence("compare", before.packet, after.packet, code=3).stdout
    assert "Redefined (200)" in compared
    assert len(compared.splitlines()) < 60
    words = ("--decision", "accept", "--waive", "ask/*", "--notes", "A looser check.")
    assert len(project.evidence("review", *words).stdout.splitlines()) < 30
    evidence.promote(project=project.root)
    assert project.run().run.status == "passed"
