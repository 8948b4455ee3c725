import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from support import Project

import evidence
from evidence.scaffold import workflow as origin
from evidence.scaffold.workflow import PATH

URL = "git+https://example.invalid/evidence@" + "a" * 40
SUMS = {
    "sums.py": "def add(a, b):\n    return a + b\n",
    "test_sums.py": "from sums import add\ndef test_add(): assert add(1, 2) == 3\n",
}
# The proof passes only if it sees the dependencies, and not the key.
CHECK = """\
test -z "$EVIDENCE_RUN_KEY"
test -f installed
. ./src/value.sh
test "$value" -gt 0
"""
MANY = {
    **SUMS,
    "pyproject.toml": "[project.optional-dependencies]\ntest = []\n",
    "package.json": '{"scripts": {"test": "tap"}, "packageManager": "pnpm@9"}',
    "index.js": "",
    "go.mod": "",
    "a_test.go": "",
    "Cargo.toml": "",
    "src/lib.rs": "",
}


def jobs(project):
    return yaml.safe_load((project.root / PATH).read_text())["jobs"]


@pytest.mark.parametrize(("files", "url"), [({}, None), (SUMS, URL), (MANY, URL)])
def test_actionlint_finds_nothing(project, files, url):
    if not shutil.which("actionlint"):
        pytest.skip("actionlint is not installed")
    project.commit()
    inner = Project(project.root / "it's $(내) app")
    inner.write({"requirements.txt": "", **files})
    evidence.init(project=inner.root, github=True, install_from=url)
    done = subprocess.run(["actionlint", PATH], cwd=project.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_one_step_holds_the_key_and_no_script_holds_an_expression(project):
    project.write(MANY)
    evidence.init(project=project.root, github=True, install_from=URL)
    text = (project.root / PATH).read_text()
    document = yaml.safe_load(text)
    assert (document[True], document["permissions"]) == ("pull_request", {"contents": "read"})
    assert document["env"]["EVIDENCE_INSTALL_FROM"] == URL
    steps = [step for job in jobs(project).values() for step in job["steps"]]
    assert [step for step in steps if "${{" in step.get("run", "")] == []
    [holder] = [step for step in steps if "secrets." in str(step)]
    assert text.count("secrets.") == 1
    assert "--isolation sandbox" in holder["run"]
    assert "repo.full_name == github.repository && secrets." in holder["env"]["EVIDENCE_RUN_KEY"]
    for step in steps:
        if "checkout" in step.get("uses", ""):
            assert step["with"]["ref"] == "${{ github.event.pull_request.head.sha }}"
            assert step["with"]["persist-credentials"] is False
        if "upload" in step.get("uses", ""):
            assert step["if"] == "always()"


class Runner:
    """Runs a job's shell steps in a fresh clone, but for those that set the machine up."""

    def __init__(self, origin, folder):
        self.origin, self.folder, self.count = origin, folder, 0

    def job(self, name, key=""):
        self.count += 1
        temp = self.folder / f"job {self.count}"
        (temp / "evidence").mkdir(parents=True)
        (temp / "evidence/bin").symlink_to(Path(sys.executable).parent)
        self.origin.git("clone", "-q", ".", temp / "clone")
        self.packets, self.output = temp / "packet", ""
        env = {"RUNNER_TEMP": str(temp), "BASE": "refs/remotes/origin/main", "PR": "7"}
        for step in jobs(self.origin)[name]["steps"]:
            if "working-directory" in step:
                done = subprocess.run(
                    ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
                    cwd=temp / "clone" / step["working-directory"],
                    env=os.environ | env | dict.fromkeys(step.get("env", ()), key),
                    capture_output=True,
                    text=True,
                )
                self.output += done.stdout + done.stderr
                if done.returncode:
                    return done.returncode
        return 0

    def download(self):
        return shutil.make_archive(str(self.packets), "zip", self.packets)


@pytest.mark.parametrize("isolation", ["sandbox"], indirect=True)
def test_a_pull_request_from_its_packet_to_the_gate(project, tmp_path, isolation):
    app, runner = Project(project.root / "내 app"), Runner(project, tmp_path)
    app.write({"src/value.sh": "value=1\n", "check.sh": CHECK, "install.sh": "touch installed\n"})
    app.write({"Makefile": "test:\n\tsh -e check.sh\n", "requirements.txt": ""})
    project.commit()
    evidence.init(project=app.root, github=True, install_from=URL)
    workflow = project.root / PATH
    workflow.write_text(workflow.read_text().replace(": # EDIT", "sh install.sh #"))
    project.commit()
    assert runner.job("gate") == 1
    assert "The base lists no signers" in runner.output

    subprocess.run(["ssh-keygen", "-qN", "", "-t", "ed25519", "-f", tmp_path / "ci"], check=True)
    evidence.signers.add("ci", role="run", public_key=tmp_path / "ci.pub", project=app.root)
    evidence.signers.add("reviewer", role="review", project=app.root)
    project.commit()
    assert runner.job("suites") == 0, runner.output

    # A fork breaks the tests. Its install script never runs, and there is a packet all the same.
    project.git("switch", "-qc", "fork")
    app.write({"src/value.sh": "value=0\n", "install.sh": "exit 9\n"})
    project.commit()
    assert runner.job("try") == 1, runner.output
    view = evidence.show(runner.download(), project=app.root)
    assert (view.run.status, view.trust) == ("failed", "unlisted")

    project.git("switch", "-qc", "feature", "main")
    app.write({"src/value.sh": "value=2\n"})
    project.commit()
    project.git("switch", "-q", "main")
    app.write({"README": "The base has moved on."})
    project.commit()
    project.git("switch", "-q", "feature")
    assert runner.job("try", (tmp_path / "ci").read_text()) == 0, runner.output
    packet = runner.download()
    assert evidence.show(packet, project=app.root).records[-1].passed
    assert runner.job("gate") == 1
    evidence.review(packet, decision="accept", project=app.root)
    project.commit()
    assert runner.job("gate") == 0, runner.output
    app.write({"src/value.sh": "value=3\n"})
    project.commit()
    assert runner.job("gate") == 1
    assert "src/value.sh" in runner.output


@pytest.mark.parametrize("value", ["", "evidence", "evidence-packets==1.0"])
def test_the_workflow_never_installs_by_name(project, value):
    project.write(SUMS)
    evidence.init(project=project.root, github=True)
    [script] = [s["run"] for s in jobs(project)["gate"]["steps"] if "/pip" in s.get("run", "")]
    env = {"EVIDENCE_INSTALL_FROM": value, "PATH": ""}
    done = subprocess.run([shutil.which("bash"), "-ec", script], env=env, capture_output=True)
    assert (done.returncode, done.stdout[:12]) == (1, b"::error::Set")


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("evidence", "must be a URL"),
        (f"{URL}${{{{ github.token }}}}", "must be a URL"),
        (URL.replace("//", "//token@"), "would publish"),
    ],
)
def test_a_bad_source_is_refused(project, url, cause):
    with pytest.raises(evidence.InvalidInput, match=cause):
        evidence.init(project=project.root, github=True, install_from=url)
    assert os.listdir(project.root) == []


def test_a_folder_named_like_an_expression_is_refused(project):
    project.commit()
    inner = Project(project.root / "${{ github.sha }}")
    with pytest.raises(evidence.InvalidInput, match="can't hold"):
        evidence.init(project=inner.root, example=True, github=True)
    assert os.listdir(inner.root) == []


@pytest.mark.parametrize(
    ("url", "more", "expected"),
    [
        ("https://me:token@example.invalid/evidence", {"vcs_info": {"commit_id": "a" * 40}}, URL),
        ("ssh://git@example.invalid/evidence", {"vcs_info": {"commit_id": "a" * 40}}, None),
        (
            "https://example.invalid/e.whl",
            {"archive_info": {"hashes": {"sha256": "ab"}}},
            "https://example.invalid/e.whl#sha256=ab",
        ),
        ("https://example.invalid/e.whl", {"archive_info": {}}, None),
        ("file:///e.whl", {"archive_info": {"hashes": {"sha256": "ab"}}}, None),
    ],
)
def test_the_source_is_pinned_or_unknown(url, more, expected):
    assert origin.pinned(json.dumps({"url": url, **more})) == expected


def test_a_clone_counts_once_its_origin_has_the_commit(project):
    commit = project.commit()
    project.git("remote", "add", "origin", "https://example.invalid/evidence")
    installed = json.dumps({"url": project.root.as_uri(), "dir_info": {}})
    assert origin.pinned(installed) is None
    project.git("update-ref", "refs/remotes/origin/main", commit)
    assert origin.pinned(installed) == URL.replace("a" * 40, commit)
