import json
import os
import subprocess
import sys

import pytest
from runner_log import commands, in_actions, step
from support import REPOSITORY, Project, sh

import evidence

TESTS = "def test_a():\n    assert 1 + 1 == 2\n    assert 2 + 2 == 4\n"


@pytest.fixture
def summary(tmp_path):
    return tmp_path / "summary.md"


def run(project, summary, *flags, code=1):
    env = in_actions(project.root, summary)
    return step(project, "run", "--isolation", "copy", *flags, env=env, code=code)


def test_try_points_at_the_line_from_the_workspace(tmp_path, summary):
    project = Project(tmp_path / "work" / "a, b: 5%")
    project.write({"tests/test_a.py": TESTS})
    project.commit()
    summary.write_text("From earlier in the step.")
    skip = "import pytest\n\n\n@pytest.mark.skip\n" + TESTS
    done = project.evidence(
        *("try", "--json", "--isolation", "copy", "--scope", "**", "--proof", "true", "--"),
        *sh(f"printf '{skip}' > test_a.py"),
        env=in_actions(tmp_path / "work", summary),
        cwd="tests",
        code=1,
    )
    result = json.loads(done.stdout)
    [finding] = result["records"][0]["findings"]
    place = {"file": "a, b: 5%/tests/test_a.py", "line": str(finding["line"])}
    [(level, properties, message)] = commands(done.stderr)
    assert (level, properties) == ("error", place | {"title": "try/try: unsafe, expected clean"})
    assert finding["message"] in message
    report = (project.root / "build/latest/report.md").read_text()
    assert "- **Files:** 1 changed, all in scope: tests/test_a.py\n" in report
    assert summary.read_text() == f"From earlier in the step.\n{report}\nPacket `{result['id']}`\n"


def test_no_record_is_crowded_out_of_the_ten(project, summary):
    many = sh("for n in $(seq 30); do : > stray$n; done")
    missed = {"id": "missed", "command": "true", "expect": "unsafe"}
    crash = {"id": "crash", "command": "no-such-%0A"}
    project.change([{"id": "many", "command": many}, missed, crash])
    found = commands(run(project, summary, code=3).stdout)
    assert [properties["title"].split(":")[0] for _, properties, _ in found] == [
        *("demo/crash", "demo/missed"),
        *["demo/many"] * 7,
        "evidence",
    ]
    assert "no-such-%0A" in found[0][2]
    assert found[1][1]["file"] == "scenarios/demo/suite.toml"
    assert found[2][1]["file"] == "scenarios/demo/fixture/stray1"
    assert found[-1][2] == "The packet has 23 more findings."


def test_a_pin_is_shown_on_its_file(project, summary):
    project.change([{"id": "a", "command": "true"}], pins={"fixture/src/a.txt": "0" * 64})
    [(_, properties, _)] = commands(run(project, summary).stdout)
    assert properties["file"] == "scenarios/demo/fixture/src/a.txt"


def test_a_run_of_nothing_is_annotated(project, summary):
    asked = [{"id": "q", "command": "true", "fixtures": ["a"]}]
    fixtures = [{"id": name, "path": name} for name in "ab"]
    project.suite("two", asked, {"a/x": "", "b/x": ""}, kind="command", fixture=fixtures)
    [(_, _, message)] = commands(run(project, summary, "--only", "b.q").stdout)
    assert message in summary.read_text()
    assert message.startswith("No scenario was measured")


def test_a_candidate_is_given_none_of_the_runners_files(project, summary, isolation):
    project.change([{"id": "a", "command": sh("env > src/env")}])
    files = {name: str(summary) for name in ("GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_PATH")}
    env = in_actions(project.root, summary) | files
    done = step(project, "run", "--isolation", isolation, env=env)
    seen = (project.root / "build/latest/suites/demo/a/proposed.diff").read_text()
    assert "+PATH=" in seen
    assert "GITHUB_" not in seen
    assert commands(done.stdout + done.stderr) == []
    assert summary.read_text().count("# Evidence: passed") == 1


@pytest.mark.parametrize("name", ["ENV", "OUTPUT", "PATH", "STATE", "STEP_SUMMARY"])
def test_a_candidate_cannot_be_passed_them(project, name):
    names = ["GITHUB_SHA", f"GITHUB_{name}"]
    project.change([{"id": "a", "command": ["true"], "pass_env": names}])
    with pytest.raises(evidence.InvalidInput, match=f"can't hold GITHUB_{name}"):
        project.run()
    with pytest.raises(evidence.InvalidInput, match=f"can't hold GITHUB_{name}"):
        evidence.try_change(
            project=project.root, command=["true"], scope=["a"], proofs=["true"], pass_env=names
        )


def test_a_summary_that_cannot_be_added_leaves_the_verdict(project, summary):
    project.change([{"id": "a", "command": "true"}])
    assert "No such file" in run(project, summary / "gone", code=0).stderr
    summary.write_bytes(full := b"x" * ((1 << 20) - 100))
    assert "1 MiB" in run(project, summary, code=0).stderr
    assert summary.read_bytes() == full


def test_only_run_and_try_announce_and_only_in_actions(project, summary):
    project.change([{"id": "a", "command": "touch stray"}])
    env = in_actions(project.root, summary)
    elsewhere = step(project, "run", env=env | {"GITHUB_ACTIONS": ""}, code=1)
    assert commands(elsewhere.stdout + step(project, "show", env=env).stdout) == []
    assert not summary.exists()


def test_these_tests_never_see_a_real_jobs_variables(tmp_path, summary):
    probe = "import os\n\nSEEN = [name for name in os.environ if name.startswith('GITHUB_')]\n"
    (tmp_path / "test_probe.py").write_text(f"{probe}\ndef test_none():\n    assert not SEEN\n")
    env = os.environ | in_actions(tmp_path, summary) | {"PYTHONPATH": str(REPOSITORY / "tests")}
    pytest_run = [sys.executable, "-m", "pytest", "-q", "-p", "conftest", "--basetemp", "own"]
    subprocess.run(pytest_run, cwd=tmp_path, env=env, check=True)
