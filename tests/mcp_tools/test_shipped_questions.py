"""The shipped `lint` suite, and the example in the docs."""

import shutil

import pytest
from support import REPOSITORY, one, verdict

from evidence.runner.suites import load_suite


@pytest.fixture
def lint(project):
    return shutil.copytree(REPOSITORY / "scenarios/lint", project.root / "scenarios/lint")


def test_lint_passes_with_its_controls(project, lint, isolation):
    records = project.run(isolation).records
    assert all(found.passed for found in records)
    controls = ["clean", "regression", "stale-hash", "out-of-scope"]
    assert [found.outcome for found in records] == ["clean"] * 6 + controls


def test_lint_notices_a_ruff_that_finds_nothing(project, lint):
    project.promote(project.run())
    project.write({"bin/ruff": "#!/bin/sh\necho '[]'\n"})
    (project.root / "bin/ruff").chmod(0o755)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(project.root / "bin"), prepend=":")
        view = project.run()
    assert verdict(one(view, "shop.sound_file")) == ("clean",)
    for name in ("all_faults", "undefined_name", "noqa", "fix", "report_file"):
        assert one(view, f"shop.{name}").outcome == "regression"


@pytest.mark.parametrize(("name", "questions"), [("graph-cli", 20), ("graph-mcp", 6)])
def test_the_code_graph_example_loads(tmp_path, monkeypatch, name, questions):
    for folder in ("flask-3.1.0", "httpx-0.28.1"):
        (tmp_path / folder).mkdir()
    monkeypatch.setenv("GRAPH_SOURCES", str(tmp_path))
    example = REPOSITORY / "docs/examples/code-graph"
    suite = load_suite(example / "scenarios" / name / "suite.toml", example)
    assert sum(scenario.spec.applies for scenario in suite.scenarios) == questions


def test_questions_for_another_fixture_share_one_note(project):
    asked = [{"id": f"q{n}", "command": "true", "fixtures": ["a"]} for n in range(5)]
    fixtures = [{"id": name, "path": name} for name in "ab"]
    project.suite("two", asked, {"a/x": "", "b/x": ""}, kind="command", fixture=fixtures)
    report = (project.run().packet / "report.md").read_text()
    assert report.count("skipped: not for this fixture") == 1
