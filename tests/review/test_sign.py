"""A run that was made without the run key is signed with it afterwards."""

import subprocess

import pytest
from support import sh

import evidence


@pytest.fixture
def measured(project, tmp_path):
    project.change([{"id": "edit", "command": sh("echo b > src/a.txt")}], full_proof=[["true"]])
    subprocess.run(["ssh-keygen", "-qN", "", "-t", "ed25519", "-f", tmp_path / "ci"], check=True)
    evidence.signers.add("ci", role="run", public_key=tmp_path / "ci.pub", project=project.root)
    evidence.signers.add("reviewer", role="review", project=project.root)
    return project.run()


def test_the_signed_copy_can_be_promoted(project, measured, tmp_path):
    with pytest.raises(evidence.Refused, match="not listed"):
        project.promote(measured)
    signed = project.json("sign", "--key", tmp_path / "ci")
    assert (signed["id"], signed["trust"], signed["signer"]) == (measured.id, "listed", "ci")
    assert evidence.show(measured.packet, project=project.root).trust == "unlisted"
    project.promote(evidence.show(project=project.root))
    assert evidence.show(project=project.root).review == "promoted"


def another_contract(project, view):
    (project.root.parent / "lax.toml").write_text("version = 1\n# lax\n")
    project.run(contract=project.root.parent / "lax.toml")


def a_try(project, view):
    project.evidence("try", "--scope", "*", "--proof", "true", "--", "touch", "new")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda project, view: project.write({"new.txt": ""}), r"new\.txt \(extra\)"),
        (lambda project, view: (view.packet / "report.md").write_text("passed"), r"report\.md"),
        (another_contract, "another contract"),
        (a_try, "is not signed again"),
    ],
)
def test_only_an_intact_run_of_this_project_is_signed(project, measured, tmp_path, spoil, cause):
    spoil(project, measured)
    with pytest.raises(evidence.Refused, match=cause):
        evidence.sign(key=tmp_path / "ci", out_dir=tmp_path / "signed", project=project.root)
    assert not (tmp_path / "signed").exists()


def test_a_missing_secret_is_no_signature(project, measured):
    done = project.evidence("sign", env={"EVIDENCE_RUN_KEY": ""}, code=1)
    assert "is not listed" in done.stderr
