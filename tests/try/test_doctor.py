"""`evidence doctor`, and the steps that long work reports."""

import os
import shutil

import pytest
from support import sh, tree
from toolchains import why_no_sandbox
from trying import FILES, attempt

import evidence
from evidence.diagnosis.causes import likely_causes
from evidence.history.keys import Role, key_folder, signing_key
from evidence.workspace.sandbox import Sandbox

TEST = "import unittest\n\n\nclass T(unittest.TestCase):\n    def test_it(self):\n        {}\n"


@pytest.fixture
def sandbox():
    if reason := why_no_sandbox():
        pytest.skip(reason)


def check(project, name, **options):
    result = evidence.doctor(project=project.root, **options)
    [found] = [check for check in result.checks if check.name == name]
    assert not (result.passed and found.status == "failed")
    return found


def test_a_healthy_project_passes_and_nothing_is_written(project, sandbox, tmp_path):
    project.write({"pyproject.toml": "", "tests/test_a.py": TEST.format("self.assertTrue(1)")})
    project.commit()
    before = tree(project.root)
    result = project.json("doctor", env={"XDG_DATA_HOME": str(tmp_path / "data")})
    found = {check["name"]: check for check in result["checks"] if check["name"] != "overlay"}
    assert {name: found[name]["status"] for name in found} == dict.fromkeys(
        ("git", "keys", "contract", "sandbox", "tests"), "ok"
    )
    assert "in the sandbox: 1 passed" in found["tests"]["message"]
    assert tree(project.root) == before
    assert not (tmp_path / "data").exists()


def test_what_the_sandbox_withholds_is_named_and_the_mend_works(
    project, sandbox, tmp_path, monkeypatch
):
    project.write(FILES)
    (data := tmp_path / "my data").write_text("x")
    monkeypatch.setenv("SHOP_URL", "a-private-value")
    proofs = [sh(f"cat '{data}'; : ${{SHOP_URL:?}}")]
    assert f"hides {data}." in check(project, "tests", proofs=proofs).mend
    assert "get SHOP_URL" in check(project, "tests", proofs=proofs, read=[data]).mend
    mended = check(project, "tests", proofs=proofs, read=[data], pass_env=["SHOP_URL"])
    assert "exited with 0" in mended.message


def test_without_a_sandbox_tests_run_only_when_asked(project, monkeypatch, tmp_path):
    monkeypatch.setattr(Sandbox, "problem", lambda *_: "no user namespaces")
    project.write(FILES)
    proofs = [["touch", str(tmp_path / "ran")]]
    assert check(project, "tests", proofs=proofs).status == "skipped"
    assert not (tmp_path / "ran").exists()
    assert check(project, "tests", proofs=proofs, isolation="copy").status == "warning"
    assert (tmp_path / "ran").exists()
    assert check(project, "sandbox").status == "warning"
    project.write({"contracts/default.toml": 'version = 1\nisolation = "sandbox"\n'})
    assert check(project, "sandbox").status == "failed"


def test_each_fault_is_a_check_with_a_mend(project, monkeypatch, tmp_path):
    project.write(FILES)
    assert check(project, "git").status == "warning"
    project.commit()
    assert "No tests were found" in project.evidence("doctor", code=1).stdout
    missing = check(project, "tests", proofs=["no-such-tool"], isolation="copy")
    assert (missing.status, "Install" in missing.mend) == ("failed", True)
    project.write({"contracts/default.toml": 'version = 1\n[try]\nproofs = ["true"]\n'})
    assert check(project, "contract", tests=False).status == "warning"
    project.write({"contracts/default.toml": "not toml"})
    assert check(project, "contract").status == "failed"
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert "OpenSSH" in check(project, "keys").mend
    os.unlink(tmp_path / "bin/git")
    assert "Install git" in check(project, "git").mend


def test_unlisted_and_unusable_keys_are_named(project, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    line = f'runner namespaces="{Role.RUN}" {signing_key(Role.RUN).public}\n'
    project.write({".evidence/allowed_signers": line})
    found = check(project, "keys", tests=False)
    assert (found.status, "--role review" in found.mend) == ("warning", True)
    assert "--role run" not in found.mend
    (key_folder() / "review").write_text("spoiled")
    assert check(project, "keys", tests=False).status == "failed"


@pytest.mark.parametrize(
    ("output", "network", "words"),
    [
        ("OSError: [Errno 101] Network is unreachable", False, "--network"),
        ("OSError: [Errno 101] Network is unreachable", True, None),
        ("ModuleNotFoundError: No module named 'yaml'", False, "'yaml'"),
        ("sh: 1: vitest: not found", False, "dependency"),
        ("go: downloading example.test/m\ndial tcp: lookup failed", False, "dependency"),
        ("open /data/x.csv: no such file or directory", False, "/data/x.csv"),
        ('File "/data/x.csv", line 1\nassert 1 == 2', False, None),
    ],
)
def test_a_cause_is_guessed_only_from_its_signs(output, network, words):
    causes = list(likely_causes(output, network=network, given=(), is_hidden=lambda path: True))
    assert [words in cause for cause in causes] == ([True] if words else [])


def test_progress_names_each_step_in_order(project):
    project.write(FILES)
    calls = []
    attempt(project.root, "echo 3 >> src/a.txt", budget=1, progress=lambda *c: calls.append(c))
    labels = iter(label for _, _, label in calls)
    steps = ("workspace", "tests before", "making", "tests after", "would notice", "control")
    assert [any(step in label for label in labels) for step in steps] == [True] * len(steps)
    assert [done for done, _, _ in calls] == sorted(done for done, _, _ in calls)
