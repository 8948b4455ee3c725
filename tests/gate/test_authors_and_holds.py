"""An author's acceptance doesn't count, and a hold follows its pull request."""

import shlex

import pytest
from gating import STRICT, Repository

import evidence
from evidence.history.entries import body_of
from evidence.packet.envelope import Envelope, Statement
from evidence.trust import policy


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path / "project").branch("first", "second")


def shown(repo, packet):
    return evidence.show(packet, project=repo.root)


def amended(repo, **options):
    repo.write({"a.txt": (repo.root / "a.txt").read_text() + "\n"})
    return repo.propose(**options)


def test_an_authors_acceptance_is_refused_and_never_counted(repo, monkeypatch):
    author = "7+First@users.noreply.github.com"
    packet = repo.propose(authors=[" visitor ", author, "visitor"])
    view = shown(repo, packet)
    assert (view.run.source.authors, view.unlisted_authors) == ((author, "visitor"), ("visitor",))
    with pytest.raises(evidence.Refused, match="first is an author of this change"):
        repo.decide(packet)
    assert not list(repo.root.glob(".evidence/ledger/*"))

    with monkeypatch.context() as patched:
        patched.setattr(policy, "self_review", lambda *_: None)
        entry = repo.decide(packet)
    assert "first is an author" in shown(repo, packet).objections[0]
    assert "0 of the 1 approval" in repo.refused()
    [logged] = evidence.log(project=repo.root).packets[0].decisions
    assert (logged.entry, logged.weight) == (entry.decision.entry, "void")
    repo.decide(packet, by="second")
    assert repo.gate().view.approvals == 1


def test_self_review_is_the_bases_to_allow(tmp_path):
    contract = STRICT + "[review]\nself_review = true\n"
    repo = Repository(tmp_path / "project").branch("first", contract=contract)
    repo.decide(repo.propose(authors="first"))
    assert repo.gate().view.review == "accepted"
    (tmp_path / "strict.toml").write_text(STRICT)
    assert "0 of the 1 approval" in repo.refused(contract=tmp_path / "strict.toml")


@pytest.mark.parametrize("name", ["", " ", "one\ntwo", 7])
def test_an_author_is_one_name(repo, name):
    with pytest.raises(evidence.InvalidInput, match="--author can't be"):
        repo.propose(authors=[name])


def test_a_reviewer_is_known_by_every_name_on_any_of_their_keys(repo):
    def add(name, key, aliases):
        public = repo.key(key).with_suffix(".pub")
        return evidence.signers.add(
            name, role="review", public_key=public, aliases=aliases, project=repo.root
        )

    added = add("First", "laptop", ["First@Example.invalid", "First Name"])
    assert added.signers[-1].principals == ("First", "First@Example.invalid", "First Name")
    assert not add("First", "laptop", ["First Name"]).changed
    with pytest.raises(evidence.InvalidInput, match="can't be a signer's name"):
        add("First", "laptop", ["a,b"])
    with pytest.raises(evidence.Refused, match="is an author"):
        repo.decide(repo.propose(authors=["first@example.invalid"]))


def test_a_hold_stands_on_its_pull_request_until_its_reviewer_lifts_it(repo, tmp_path):
    held = repo.decide(repo.propose(pr_number=7), "reject")
    packet = amended(repo, pr_number=7)
    assert repo.decide(packet, by="second").view.review == "rejected"
    assert f"reject on packet {held.view.id[:12]} holds all of pull request 7" in repo.refused()

    alone = tmp_path / "elsewhere"
    alone.mkdir()
    zipped = evidence.archive(packet, to=alone / "packet.zip", project=repo.root).archive
    assert evidence.show(zipped, project=alone).review == "rejected"
    archived = held.archive.read_bytes()
    held.archive.unlink()
    assert shown(repo, packet).review == "rejected"
    held.archive.write_bytes(archived)

    repo.decide(amended(repo), by="second")
    assert "on pull request 7, and the packet names no pull request" in repo.refused()
    repo.decide(amended(repo, pr_number=8), by="second")
    assert repo.gate().view.review == "accepted"

    repo.write({"a.txt": "new\n\n"})
    repo.decide(packet)
    assert repo.gate().view.approvals == 2
    assert shown(repo, held.view.packet).review == "rejected"


def test_a_hold_with_no_pull_request_follows_the_files_on_its_branch(repo):
    held = repo.decide(repo.propose(), "reject")
    packet = amended(repo)
    repo.decide(packet, by="second")
    assert f"standing reject by first on packet {held.view.id[:12]}" in repo.refused()
    repo.decide(packet)
    repo.decide(amended(repo), by="second")
    assert repo.gate().view.approvals == 1


def test_a_hold_on_other_files_leaves_the_branch_alone(repo):
    repo.decide(repo.propose(), "reject")
    repo.git("checkout", "main", "--", "a.txt")
    repo.write({"other.txt": "new\n"})
    repo.decide(repo.propose(), by="second")
    assert repo.gate().view.approvals == 1


def test_a_hold_outlives_a_key_that_main_retired_and_the_next_key_lifts_it(repo):
    repo.decide(repo.propose(pr_number=7), "reject")
    repo.commit()
    repo.git("checkout", "-q", "main")
    evidence.signers.retire("first", key=repo.key("second"), project=repo.root)
    public = repo.key("laptop").with_suffix(".pub")
    evidence.signers.add("first", role="review", public_key=public, project=repo.root)
    repo.commit()
    repo.git("checkout", "-q", "topic")
    repo.git("rebase", "-q", "main")
    packet = amended(repo, pr_number=7)
    repo.decide(packet, by="second")
    assert "reject by first" in repo.refused()
    repo.decide(packet, by="laptop")
    assert repo.gate().view.approvals == 2


def test_a_reviewer_who_became_an_author_lifts_their_hold_and_approves_nothing(repo):
    repo.decide(repo.propose(pr_number=7), "defer")
    packet = amended(repo, pr_number=7, authors=["first"])
    view = repo.decide(packet).view
    assert (view.review, view.approvals) == ("review_required", 0)
    repo.decide(packet, by="second")
    assert repo.gate().view.approvals == 1


@pytest.mark.parametrize("how", ["uncommitted", "committed", "merged away"])
def test_a_hold_that_the_branch_deleted_is_named_and_can_be_restored(repo, how):
    repo.commit()
    repo.git("branch", "before")
    repo.decide(repo.propose(pr_number=7), "reject")
    repo.commit()
    if how == "merged away":
        repo.git("checkout", "-q", "before")
        repo.git("merge", "-q", "--no-ff", "-s", "ours", "-m", "merge", "topic")
    else:
        repo.git("rm", "-rq", ".evidence/ledger", ".evidence/archive")
    if how == "committed":
        repo.commit()
    repo.decide(amended(repo, pr_number=7), by="second")
    with pytest.raises(evidence.Refused, match="deleted a reject by first") as caught:
        repo.gate()
    repo.git(*shlex.split(caught.value.mend.split("`")[1])[1:])
    assert "The packet is rejected" in repo.refused()


def test_a_hold_stops_a_promotion_and_the_audit_agrees(repo, monkeypatch):
    repo.suite("s", [{"id": "one", "command": ["true"]}], kind="command")
    held, packet = (repo.run(key=repo.key("runner"), pr_number=n).packet for n in (7, 7))
    repo.decide(held, "defer")
    assert repo.run(key=repo.key("runner"), pr_number=7).review == "deferred"
    repo.decide(packet, by="second")
    promoting = {"key": repo.key("second"), "project": repo.root}
    with pytest.raises(evidence.Refused, match="deferred"):
        evidence.promote(packet, **promoting)
    with monkeypatch.context() as patched:
        patched.setattr(policy, "require_accepted", lambda *_: None)
        evidence.promote(packet, **promoting)
    [problem] = evidence.audit(repo.root / ".evidence").problems
    assert "holds all of pull request 7" in problem.message


def test_a_decision_outside_a_pull_request_has_only_the_released_keys(repo):
    repo.decide(repo.propose(), "defer")
    [file] = repo.root.glob(".evidence/ledger/*")
    envelope = Envelope.parse(file.read_bytes(), "it")
    assert body_of(envelope).pr_number is None
    assert "pr_number" not in Statement.parse(envelope.payload, "it").predicate


def test_the_commands_take_authors_and_show_them(repo):
    repo.suite("s", [{"id": "one", "command": ["true"]}], kind="command")
    flags = ["--author", "first", "--author", "[b]visitor", "--key", str(repo.key("runner"))]
    said = repo.json("run", *flags, "--isolation", "copy")
    assert (said["authors"], said["unlisted_authors"]) == (["[b]visitor", "first"], ["[b]visitor"])
    text = " ".join(repo.evidence("show").stdout.split())
    assert "by [b]visitor, first" in text
    assert "No listed name matches the author [b]visitor" in text
