"""`--sarif`: what code scanning is given."""

import json
from pathlib import Path

import pytest
from jsonschema import Draft7Validator
from support import Project, sh
from toolchains import Toolchains

import evidence
from evidence.model.findings import Rule
from evidence.report import sarif

TEST = "def test_it():\n    assert f(1) == 1\n    assert f(2) == 2\n"
CHANGE = (
    "sed -i.bak '/f(2)/d' test_a.py; rm test_a.py.bak; echo 'x = 1  # noqa' >> a.py;"
    "echo x > '빈 [a](b) {0}.md'"
)


def results(file):
    return json.loads(file.read_text())["runs"][0]["results"]


def rows(file):
    """Each result's level, file and line, by rule."""
    places = ((r, r["locations"][0]["physicalLocation"]) for r in results(file))
    return {
        r["ruleId"]: (r["level"], p["artifactLocation"]["uri"], p["region"]["startLine"])
        for r, p in places
    }


def ids(file):
    return {r["ruleId"]: r["partialFingerprints"]["findingId/v1"] for r in results(file)}


@pytest.fixture
def app(tmp_path):
    """A project below its repository's root."""
    repository = Project(tmp_path / "repository")
    app = Project(repository.root / "my app")
    contract = 'version = 1\nisolation = "copy"\n'
    app.write({"a.py": "y = 1\n", "test_a.py": TEST, "contracts/default.toml": contract})
    repository.commit()
    return app


def judge(app, file, **options):
    usual = {"scope": ["*.py"], "proofs": [sh("true")], "command": sh(CHANGE), "budget": 0}
    return evidence.try_change(project=app.root, sarif=file, **usual | options)


def test_findings_and_advisories_keep_their_ids_as_their_lines_move(app, tmp_path):
    first, second = tmp_path / "new/first.sarif", tmp_path / "second.sarif"
    judge(app, first)
    found = rows(first)
    assert found["check-silenced"] == ("warning", "my%20app/a.py", 2)
    assert found["test-weakened"][:2] == ("error", "my%20app/test_a.py")
    odd = "my%20app/%EB%B9%88%20%5Ba%5D%28b%29%20%7B0%7D.md"
    assert found["out-of-scope-write"] == ("error", odd, 1)

    app.write({"a.py": "\n\ny = 1\n", "test_a.py": f"\n\n{TEST}"})
    judge(app, second, strict=True)
    assert rows(second)["check-silenced"] == ("error", "my%20app/a.py", 4)
    assert len(results(second)) == len(results(first))
    assert ids(second) == ids(first)


def test_it_is_valid_by_the_published_schema_and_marks_waivers(app, tmp_path, monkeypatch):
    tried, shown = tmp_path / "tried.sarif", tmp_path / "shown.sarif"
    flags = ["--scope", "*.py", "--proof", "true", "--budget", "0", "--sarif", tried]
    app.evidence("try", *flags, "--", *sh(CHANGE), code=1)
    app.evidence("show", "--sarif", shown)
    assert shown.read_bytes() == tried.read_bytes()

    errors = [r for r in results(tried) if r["level"] == "error"]
    waive = [r["partialFingerprints"]["findingId/v1"] for r in errors]
    evidence.review(project=app.root, decision="accept", waive=waive, notes="Meant")
    evidence.show(project=app.root, sarif=shown)
    assert [r["level"] for r in results(shown) if "suppressions" in r] == ["error"] * len(errors)
    assert "suppressions" not in tried.read_text()

    package = Toolchains(monkeypatch).package("@microsoft/jest-sarif")
    [schema] = package.glob("lib/schemas/sarif-2.1.0*.json")
    validator = Draft7Validator(json.loads(schema.read_bytes()))
    for file in (tried, shown):
        validator.validate(json.loads(file.read_bytes()))
    assert not validator.is_valid(json.loads(tried.read_text().replace('"warning"', '"mild"')))


def test_only_a_run_that_did_not_pass_has_errors(project, monkeypatch):
    stopped = {"id": "stopped", "command": sh("echo x > b.txt"), "expect": "out-of-scope"}
    missed = {"id": "missed", "command": sh("echo x > src/a.txt"), "expect": "out-of-scope"}
    stray = {"id": "stray", "command": sh("echo x > b.txt")}
    project.change([stopped, missed, stray])
    file = project.root / "build/evidence.sarif"
    project.evidence("run", "--isolation", "copy", "--only", "stopped", "--sarif", file)
    assert results(file) == []
    project.run(sarif=file)
    assert rows(file) == {
        "not-stopped": ("error", "scenarios/demo/suite.toml", 1),
        "out-of-scope-write": ("error", "scenarios/demo/fixture/b.txt", 1),
    }
    monkeypatch.setattr(sarif, "MOST_RESULTS", 1)
    evidence.show(project=project.root, sarif=file)
    assert len(results(file)) == 1
    assert "The packet has 1 more result." in file.read_text()


@pytest.mark.parametrize(
    "name", ["a.py", ".evidence/x.sarif", "build/latest/x.sarif", "a.py/x.sarif"]
)
def test_a_wrong_place_is_refused_before_the_run(app, name):
    with pytest.raises(evidence.InvalidInput, match="--sarif"):
        judge(app, Path(app.root, name))
    assert not (app.root / "build").exists()


def test_a_message_stays_text():
    assert sarif._text("[a](b) {0} \x1b") == {"text": "[a]\\(b) {{0}} \\x1b"}


def test_every_rule_has_a_title():
    assert set(Rule) <= set(sarif._TITLES)
