import shutil
import zipfile

import pytest
from gating import Repository

import evidence
from evidence.history.packets import open_packet
from evidence.history.project import Project
from evidence.history.store import Store
from evidence.packet.writing import zip_packet


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path / "project").branch("first")


def artifact(folder, to):
    """As an artifact upload makes it: links followed, no dotfiles and no modes."""
    copy = shutil.copytree(folder, to.with_suffix(""), ignore=shutil.ignore_patterns(".*"))
    with zipfile.ZipFile(to, "w") as file:
        for path in filter(lambda path: path.is_file(), copy.rglob("*")):
            file.writestr(zipfile.ZipInfo(str(path.relative_to(copy))), path.read_bytes())
    return to


@pytest.mark.parametrize("folder", ["build/latest", "build"])
def test_an_artifact_is_reviewed_in_another_clone(repo, tmp_path, folder):
    repo.propose()
    repo.commit()
    download = artifact(repo.root / folder, tmp_path / "download.zip")
    repo.git("clone", "-q", ".", "../clone")
    clone = Repository(tmp_path / "clone")
    clone.decide(download)
    assert clone.gate(base="origin/main").view.review == "accepted"


def test_an_artifact_of_the_output_folder_holds_one_packet_and_no_more(repo, tmp_path):
    repo.propose()
    download = artifact(repo.root / "build", tmp_path / "one.zip")
    with zipfile.ZipFile(download, "a") as file:
        file.writestr("latest/note", "")
    with pytest.raises(evidence.Refused, match=r"extra: \.\./latest/note"):
        evidence.verify(download, project=repo.root)
    repo.propose(proofs=["true"])
    with pytest.raises(evidence.Refused, match="several packets"):
        evidence.verify(artifact(repo.root / "build", tmp_path / "two.zip"), project=repo.root)


def test_carried_decisions_are_checked_and_counted(repo, tmp_path):
    path, store = repo.propose(), Store(repo.root / ".evidence")
    ids = [repo.decide(path, choice).decision.entry for choice in ("defer", "accept")]
    entries = {f"decisions/{id}.json": store.entry_file(id).read_bytes() for id in ids}
    packet, zipped = open_packet(path, Project(repo.root))[0], tmp_path / "audit.zip"
    elsewhere = Repository(tmp_path / "elsewhere")

    def verify(extra):
        zip_packet(packet, zipped, extra)
        options = {"signers": store.root / "allowed_signers", "require": "accepted"}
        return evidence.verify(zipped, project=elsewhere.root, **options).view

    assert verify(entries).approvals == 1
    assert evidence.show(zipped, project=elsewhere.root).review == "accepted"
    defer, accept = entries
    for extra, cause in [
        ({defer: entries[defer]}, "is deferred"),
        ({accept: entries[accept]}, f"missing: {defer}"),
        ({defer: entries[accept]}, "not the entry that its name says"),
    ]:
        with pytest.raises(evidence.Refused, match=cause):
            verify(extra)
    repo.allow("other")
    with pytest.raises(evidence.Refused, match="0 of the 1"):
        verify(entries)
