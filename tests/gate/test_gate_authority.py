"""Signers, contract and baselines judge the next change, so none may move unseen."""

import pytest
from attrs import evolve
from gating import CONTRACT, STRICT, Repository
from support import sh

import evidence
from evidence.history.entries import sign_entry
from evidence.history.keys import Role, signing_key
from evidence.history.ledger import Ledger
from evidence.history.signers import Signers
from evidence.history.store import Store

SIGNERS = ".evidence/allowed_signers"
TWO = f"{STRICT}[review]\napprovals = 2\n"


@pytest.fixture
def repo(tmp_path):
    repo = Repository(tmp_path / "project")
    repo.change([{"id": "one", "command": sh("echo b > src/a.txt")}])
    return repo.branch("first", "second", "third", contract=TWO)


def run(repo, **options):
    return repo.run(key=repo.key("runner"), **options).packet


def accept(repo, packet, how=Repository.decide):
    for reviewer in ("first", "second"):
        how(repo, packet, by=reviewer)
    return packet


def promote(repo, packet):
    return evidence.promote(packet, project=repo.root, key=repo.key("first")).entry


@pytest.mark.parametrize("path", [SIGNERS, CONTRACT])
def test_a_packet_with_no_diff_brings_in_no_signer_and_no_rule(repo, path):
    if path == SIGNERS:
        repo.allow("first", "second", "third", "author")
    else:
        repo.write({CONTRACT: STRICT})
    accept(repo, run(repo))
    assert f"{path} differs from the base's" in repo.refused()
    accept(repo, repo.propose(), Repository.waive)
    assert repo.gate().view.approvals == 2


def test_an_old_approval_does_not_list_a_removed_signer_again(repo):
    repo.allow("first", "second", "third", "former")
    accept(repo, repo.propose(), Repository.waive)
    assert repo.gate().view.approvals == 2
    repo.allow("first", "second", "third")
    base = repo.commit()
    repo.allow("first", "second", "third", "former")
    assert f"{SIGNERS} differs from the base's" in repo.refused(base=base)


def test_one_reviewer_cannot_void_a_hold_with_a_hidden_retirement(repo):
    listed, ledger = (repo.root / SIGNERS).read_bytes(), repo.root / ".evidence/ledger"
    packet = accept(repo, repo.propose())
    hold = Store(ledger.parent).entry_file(repo.decide(packet, "reject", by="third").decision.entry)
    base = repo.commit()
    hold.unlink()
    evidence.signers.retire("third", key=repo.key("first"), project=repo.root)
    repo.git("checkout", base, "--", str(hold))
    ended = (repo.root / SIGNERS).read_bytes()
    repo.write({SIGNERS: listed})
    assert "no reviewer was shown it" in repo.refused(base=base)
    repo.write({SIGNERS: ended})
    accept(repo, repo.propose(base=base), Repository.waive)
    assert "would void what that key signed" in repo.refused(base=base)


def test_a_retirement_in_the_open_passes(repo):
    repo.decide(repo.propose(), by="third")
    base = repo.commit()
    evidence.signers.retire("third", key=repo.key("first"), project=repo.root)
    accept(repo, repo.propose(base=base), Repository.waive)
    assert repo.gate(base=base).view.approvals == 2


def test_converted_line_ends_are_no_change_to_the_contract(repo):
    repo.write({CONTRACT: TWO.replace("\n", "\r\n")})
    accept(repo, run(repo))
    assert repo.gate().view.approvals == 2


def test_an_approved_promotion_does_not_cover_for_the_one_before_it(repo):
    repo.write({CONTRACT: STRICT, "b.txt": "meanwhile\n"})
    packet = run(repo)
    repo.decide(packet)
    lone = promote(repo, packet)
    repo.write({CONTRACT: TWO, "b.txt": "b\n"})
    promote(repo, accept(repo, run(repo)))
    assert f"The promotion {lone[:12]} of `demo` doesn't hold" in repo.refused()


def test_one_reviewer_cannot_roll_a_baseline_back_with_old_approvals(repo):
    store = Store(repo.root / ".evidence")
    first = promote(repo, accept(repo, run(repo)))
    old = store.baseline_file("demo").read_bytes()
    promote(repo, accept(repo, run(repo)))
    assert repo.gate().view.review == "promoted"
    base = repo.commit()
    ledger = Ledger(store, Signers())
    again = evolve(ledger.history[first], parents=ledger.heads())
    ledger.add(sign_entry(again, signing_key(Role.REVIEW, repo.key("first"))))
    store.baseline_file("demo").write_bytes(old)
    assert "was stale" in repo.refused(base=base)


def test_a_run_must_hold_the_required_scenarios(repo):
    repo.change([{"id": "one", "command": sh("echo b > src/a.txt")}], name="other")
    repo.write({CONTRACT: f'{TWO}[required.demo]\none = "clean"\n'})
    base = repo.commit()
    accept(repo, run(repo, suites=["other"]))
    assert "did not run what the contract requires: demo/one" in repo.refused(base=base)
    accept(repo, run(repo))
    assert repo.gate(base=base).view.approvals == 2
