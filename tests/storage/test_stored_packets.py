"""Packets kept outside git, in a folder. test_s3.py does the same with a bucket."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from support import sh

import evidence
from evidence.history.project import Project
from evidence.model.contract import parse_contract

sys.path.append(str(Path(__file__).parents[1] / "gate"))
from gating import CONTRACT, Repository


def naming(store):
    return f"version = 1\n[archive]\nstore = {json.dumps(str(store))}\n"


def archived(repo):
    return sorted((repo.root / ".evidence/archive").iterdir())


@pytest.fixture
def shelf(tmp_path):
    return tmp_path / "보관 shelf"


@pytest.fixture
def repo(tmp_path, shelf):
    repo = Repository(tmp_path / "a project").branch("first", contract=naming(f"../{shelf.name}"))
    repo.reviewed = repo.decide(repo.propose())
    repo.commit()
    return repo


def test_git_holds_a_pointer_and_every_reader_follows_it(repo, shelf, tmp_path):
    id, [pointer], [zipped] = repo.reviewed.view.id, archived(repo), shelf.iterdir()
    assert repo.reviewed.archive == pointer and pointer.name == f"{id}.json"
    assert json.loads(pointer.read_text())["size"] == zipped.stat().st_size
    shutil.rmtree(repo.root / "build")
    assert repo.gate().view.id == id
    for name in (id[:8], pointer):
        assert evidence.show(name, project=repo.root).review == "accepted"
    assert [packet.id for packet in evidence.log(project=repo.root).packets] == [id]
    assert evidence.archive(id, to=tmp_path / "out.zip", project=repo.root).decisions == 1
    audit = evidence.audit(repo.root)
    assert (audit.passed, audit.packets, audit.notes) == (True, 1, ())

    copy = shutil.copytree(repo.root / ".evidence", tmp_path / "copy")
    assert "--store" in evidence.audit(copy).problems[0].message
    assert repo.json("audit", copy, "--store", f"../{shelf.name}")["passed"]


@pytest.mark.parametrize("fault", ["is missing", "was altered"])
def test_a_lost_object_is_named_and_a_new_review_restores_it(repo, shelf, fault):
    [zipped] = shelf.iterdir()
    if fault == "is missing":
        zipped.unlink()
    else:
        zipped.write_bytes(zipped.read_bytes()[::-1])
    said = f"{zipped} {fault}"
    assert said in repo.refused()
    [problem] = evidence.audit(repo.root).problems
    assert said in problem.message and problem.file == f"archive/{repo.reviewed.view.id}.json"
    assert said in evidence.log(project=repo.root).unverified[0].problem
    repo.decide(None)
    assert repo.gate().view.review == "accepted"


def test_nothing_rides_in_a_pointer(repo):
    [pointer] = archived(repo)
    whole = pointer.read_text()
    for old, new in [
        ("{", "{ "),
        ('"listing": [', '"listing": [\n    "import os",'),
        ('"sha256": "', '"sha256": "../'),
        ('"size": ', '"size": 9999999999999'),
        ('"version": 1', '"version": 2'),
        (whole, "[]"),
    ]:
        pointer.write_text(whole.replace(old, new))
        assert pointer.name in repo.refused(), new
        assert [p.file for p in evidence.audit(repo.root).problems] == [f"archive/{pointer.name}"]
    pointer.unlink()
    [problem] = evidence.audit(repo.root).problems
    assert pointer.stem in problem.file and "missing" in problem.message


def test_a_hold_does_not_vanish_with_its_packet(repo, shelf):
    before = set(shelf.iterdir())
    held = repo.decide(repo.propose(proofs=[sh("true; true")]), "reject", notes="no")
    repo.commit()
    assert "reject" in repo.refused()
    [zipped] = set(shelf.iterdir()) - before
    zipped.unlink()
    assert f"{zipped} is missing" in repo.refused()
    held.archive.unlink()
    assert f"{held.archive.name} is missing" in repo.refused()


def test_commits_are_audited_from_the_store(repo, shelf):
    repo.git("checkout", "-q", "main")
    repo.git("merge", "-q", "--no-ff", "topic")
    assert evidence.audit_commits("HEAD^..HEAD", project=repo.root).passed
    [zipped] = shelf.iterdir()
    zipped.unlink()
    assert (
        zipped.name in repo.evidence("audit", "--commits", "HEAD^..HEAD", "--json", code=1).stdout
    )


def test_an_approval_is_carried_from_the_store(tmp_path, shelf):
    contract = naming(shelf) + "[review]\ncarry = true\n"
    repo = Repository(tmp_path / "project").branch("first", contract=contract)
    repo.decide(repo.propose())
    repo.commit()
    repo.git("checkout", "-q", "main")
    repo.write({"b.txt": "merged meanwhile\n"})
    repo.commit()
    repo.git("rebase", "-q", "main", "topic")
    fresh = repo.propose()
    assert repo.gate(fresh).view.review == "accepted"
    [zipped] = shelf.iterdir()
    zipped.unlink()
    said = repo.refused(packet=fresh)
    assert zipped.name[:12] in said and "no intact copy" in said


def test_the_gate_reads_the_store_of_the_base(repo, shelf, tmp_path):
    repo.write({CONTRACT: naming(shutil.copytree(shelf, tmp_path / "theirs"))})
    [zipped] = shelf.iterdir()
    zipped.unlink()
    assert evidence.audit(repo.root).passed
    assert f"{zipped} is missing" in repo.refused()


@pytest.mark.parametrize(
    ("store", "error", "said"),
    [
        ("../unmounted/packets", evidence.CouldNotMeasure, "there is no folder"),
        ("packets", evidence.InvalidInput, "inside the project"),
        ("s3://bucket/packets", evidence.CouldNotMeasure, r"evidence-packets\[store\]"),
    ],
)
def test_no_decision_is_signed_if_its_packet_cannot_be_kept(
    tmp_path, monkeypatch, store, error, said
):
    monkeypatch.setitem(sys.modules, "fsspec", None)
    repo = Repository(tmp_path / "project").branch("first", contract=naming(store))
    with pytest.raises(error, match=said):
        repo.decide(repo.propose())
    assert not list(repo.root.glob(".evidence/*/*"))


def test_a_project_adopts_a_store_moves_to_another_and_leaves_it(tmp_path, shelf):
    repo = Repository(tmp_path / "project").branch("first", contract="version = 1\n")
    with pytest.raises(evidence.InvalidInput, match="names no store"):
        evidence.store(project=repo.root)
    repo.write({CONTRACT: naming(shelf)})
    assert repo.waive(repo.propose()).archive.suffix == ".zip"
    repo.commit()
    assert repo.gate().view.review == "accepted"
    repo.git("branch", "-f", "main")
    [zipped] = archived(repo)
    data = zipped.read_bytes()

    zipped.write_bytes(data[:-1] + b"x")
    assert zipped.name in repo.evidence("store", code=1).stderr
    zipped.write_bytes(data)
    assert "Would move 1 packet" in repo.evidence("store", "--dry-run").stdout
    assert not shelf.exists()
    assert repo.json("store")["packets"] == [zipped.stem]
    assert evidence.store(project=repo.root).packets == ()
    repo.commit()
    assert archived(repo) == [zipped.with_suffix(".json")]
    assert repo.gate().view.review == "accepted"
    earlier = Project(shutil.copytree(repo.root, tmp_path / "elsewhere/then"))

    for contract, source in ((naming("../new"), shelf), ("version = 1\n", tmp_path / "new")):
        repo.write({CONTRACT: contract})
        evidence.store(source=str(source), project=repo.root)
        shutil.rmtree(source)
        if source == shelf:
            # A packet that only the new store has is passed over. One that neither has is named.
            assert evidence.store(source=str(shelf), project=repo.root).packets == ()
            aside = (tmp_path / "new").rename(tmp_path / "aside")
            with pytest.raises(evidence.Refused, match="missing from the store"):
                evidence.store(source=str(shelf), project=repo.root)
            aside.rename(tmp_path / "new")
        assert evidence.audit(repo.root).passed
        today = Project(earlier.root, origin=Project(repo.root))
        assert today.archive.zip(zipped.stem).read_bytes() == data
    assert archived(repo) == [zipped] and zipped.read_bytes() == data


def test_a_baseline_is_promoted_and_audited_from_the_store(project, shelf):
    project.write({CONTRACT: naming(shelf)})
    project.change(
        [{"id": "edit", "command": sh("echo b > src/a.txt"), "full_proof": [sh("true")]}]
    )
    project.promote(project.run())
    assert [path.suffix for path in archived(project)] == [".json"]
    audit = evidence.audit(project.root)
    assert (audit.passed, audit.promotions) == (True, 1)


@pytest.mark.parametrize(
    "store",
    [
        *("", " ", "~/packets", "a\nb", "file://", "s3://", "s3://bucket/../other"),
        *("s3://key:secret@bucket", "s3://bucket/a?b=c", "s3://bucket/a::memory://b"),
        *("memory://packets", "simplecache::s3://bucket", "ssh://host.invalid/packets"),
    ],
)
def test_an_address_that_is_no_store_is_refused(store):
    with pytest.raises(evidence.InvalidInput, match="a store is") as caught:
        parse_contract(naming(store).encode(), "the contract")
    assert "secret" not in str(caught.value)
