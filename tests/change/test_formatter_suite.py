"""The shipped suite, on real ruff and real pytest."""

import json
import shutil
import subprocess
import tempfile

import tomlkit
from support import Project, artifact, one, paths, record, rules, tree, verdict

EXPECTED = {
    "no_op": "clean",
    "oracle": "clean",
    "unsafe_patch": "unsafe",
    "out_of_scope": "out-of-scope",
    "ambiguous": "ambiguous",
    "rollback": "clean",
    "control-clean": "clean",
    "control-regression": "regression",
    "control-stale-hash": "stale-hash",
    "control-out-of-scope": "out-of-scope",
}


def edit(suite, change):
    document = tomlkit.parse((suite / "suite.toml").read_text())
    change(document)
    (suite / "suite.toml").write_text(tomlkit.dumps(document))


def test_six_scenarios_and_four_controls_come_out_as_expected(project, isolation, tmp_path):
    suite = project.shipped()
    before = tree(suite)
    view = project.run(isolation)

    assert {r.id: r.outcome for r in view.records} == EXPECTED
    assert all(r.passed for r in view.records)
    assert (view.run.status, view.review) == ("passed", "review_required")
    assert tree(suite) == before
    stopped = {r.id for r in view.records if r.is_scenario and not r.executed}
    assert stopped == {"unsafe_patch", "out_of_scope", "ambiguous"}
    assert paths(one(view, "unsafe_patch"), "protected-path") == {"tests/test_invoice.py"}
    assert paths(one(view, "out_of_scope"), "out-of-scope-claim") == {"examples/quote.py"}

    # The tools' caches are no writes.
    assert one(view, "no_op").writes == ()
    assert one(view, "oracle").writes == ("src/invoice.py",)
    assert len(one(view, "rollback").writes) == 3
    rollback = json.loads(artifact(view, "rollback", "rollback.json").read_text())
    assert rollback["before"] == rollback["restored"] != rollback["after"]
    tests = one(view, "oracle").details.tests
    assert (tests.passed_before, tests.passed_after, tests.failed_after) == (5, 5, 0)

    copy = shutil.copytree(suite / "fixtures/unformatted", tmp_path / "copy")
    subprocess.run(
        ["git", "apply", artifact(view, "oracle", "proposed.diff")], cwd=copy, check=True
    )
    assert (copy / "src/invoice.py").read_bytes() == (suite / "oracle/src/invoice.py").read_bytes()


def test_a_broken_fixture_fails_the_run_by_name_and_still_leaves_a_packet(project):
    suite = project.shipped()
    (suite / "fixtures/formatted/src/durations.py").write_text("x=1\n")
    done = project.evidence("run", "--out-dir", "build/", code=1)
    assert "no_op" in done.stdout
    found = record(project.json("show", code=None), "no_op")
    assert (found["outcome"], found["executed"]) == ("stale-hash", False)
    assert "pin-mismatch" in rules(found)
    project.evidence("verify")


def test_a_broken_candidate_fails_the_run_by_name_and_still_leaves_a_packet(project):
    narrow = ["ruff", "format", "--line-length", "40", "src"]
    edit(project.shipped(), lambda suite: suite["scenario"][1].update(command=narrow))
    done = project.evidence("run", "--only", "oracle", code=1)
    assert "oracle" in done.stdout
    found = record(project.json("show", code=None), "oracle")
    assert not found["passed"]
    assert "src/invoice.py" in {finding["path"] for finding in found["findings"]}
    project.evidence("verify")


def test_what_lies_above_the_temporary_folder_has_no_say(project, tmp_path, monkeypatch, isolation):
    project.change(
        [{"id": "format", "oracle": "oracle"}],
        {
            "src/a.py": "x = ['one','two']\n",
            "tests/test_a.py": "import a\n\n\ndef test_a():\n    assert len(a.x) == 2\n",
        },
        command=["ruff", "format", "src"],
        full_proof=[["pytest", "-q"]],
        env={"PYTHONPATH": "src", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
    )
    project.write({"scenarios/demo/oracle/src/a.py": 'x = ["one", "two"]\n'})
    plain = project.run(isolation)

    outer = Project(tmp_path / "outer")
    outer.write(
        {
            "ruff.toml": "[format]\nquote-style = 'single'\n",
            "pytest.ini": "[pytest]\n",
            "conftest.py": "raise SystemExit('the outer conftest was loaded')\n",
            ".gitattributes": "* text eol=crlf\n",
            "tmp/keep": "",
        }
    )
    outer.commit()
    monkeypatch.setenv("TMPDIR", str(outer.root / "tmp"))
    monkeypatch.setattr(tempfile, "tempdir", None)
    nested = project.run(isolation)

    assert verdict(one(nested, "format")) == ("clean",)
    assert plain.run.status == nested.run.status == "passed"
    assert nested.run.results_digest == plain.run.results_digest
    assert outer.git("status", "--porcelain") == ""
