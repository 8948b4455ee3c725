"""A listed reviewer signs promotions that `promote` would have refused."""

import json
import shutil

import attrs
import pytest

import evidence
from evidence.history.entries import file_name, sign_entry
from evidence.history.keys import Role, signing_key
from evidence.history.ledger import Ledger
from evidence.history.signers import Signers
from evidence.history.store import Store
from evidence.model.codec import dump, sha256
from evidence.model.ledger import Move
from evidence.trust.promotions import baseline_of


def body_of(site, entry):
    return Ledger(Store(site.store), Signers.of(site.store)).history[entry]


def record(site, body, **changes):
    key = signing_key(Role.REVIEW, site.keys / "first")
    body = attrs.evolve(body, **changes)
    envelope = sign_entry(body, key)
    site.write({f".evidence/ledger/{file_name(envelope.id, body)}": envelope.data})
    return site.entry(envelope.id)


@pytest.fixture
def promotion(site):
    """The last promotion, taken out of the ledger."""
    [head] = site.audit().heads
    body = body_of(site, head)
    (site.store / site.entry(head)).unlink()
    return body


def test_signed_again_unchanged_it_passes(site, promotion):
    record(site, promotion)
    assert site.problems() == {}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"parents": ()}, "0 of the 1 approval"),
        ({"approvals": ("0" * 64,)}, "void"),
        ({"contract": "0" * 64}, "contract"),
        ({"baselines": {"other": Move(before=None, after=None)}}, "no suite `other`"),
    ],
)
def test_one_false_claim_fails(site, promotion, changes, words):
    file = record(site, promotion, **changes)
    assert words in site.problems()[file]


def test_a_hold_counts_before_a_promotion_and_not_after(site, promotion):
    hold = site.review(decision="defer", by="second").decision.entry
    record(site, promotion)
    assert site.problems() == {}
    file = record(site, promotion, parents=(hold,))
    assert "deferred" in site.problems()[file]


def test_a_stale_packet_fails(site):
    [head] = site.audit().heads
    file = record(site, body_of(site, head), parents=(head,))
    assert "stale" in site.problems()[file]


def test_a_baseline_must_follow_from_its_packet(site, promotion):
    path = site.store / "baselines/demo.json"
    path.write_text(path.read_text().replace('"clean"', '"failed"'))
    move = Move(before=None, after=sha256(path.read_bytes()))
    file = record(site, promotion, baselines={"demo": move})
    assert "does not follow" in site.problems()[file]


def test_a_field_added_to_baselines_keeps_old_promotions_valid(site, monkeypatch):
    def later_release(packet, suite):
        table = json.loads(baseline_of(packet, suite))
        table["scenarios"]["edit"]["new"] = None
        return dump(table | {"new": []})

    monkeypatch.setattr("evidence.trust.promotions.baseline_of", later_release)
    assert site.problems() == {}


def test_a_fork_is_noted_until_the_next_promotion(site, tmp_path):
    other = site.copy(tmp_path / "branch")
    site.advance(pr_number=1)
    other.advance(pr_number=2)
    shutil.copytree(other.store, site.store, dirs_exist_ok=True)
    result = site.audit()
    assert (result.passed, len(result.heads)) == (True, 2)
    assert ["forked" in note.message for note in result.notes] == [True]
    site.advance()
    result = site.audit()
    assert (result.passed, result.notes, result.promotions) == (True, (), 4)


def test_self_review_stands_only_from_before_signers_were_listed(site):
    signers = site.store / "allowed_signers"
    one_person = signers.read_text().replace("runner@", "first@")

    def unlisted_promotion():
        signers.unlink()
        entry = site.advance().entry
        signers.write_text(one_person)
        return site.entry(entry)

    file = unlisted_promotion()
    assert "0 of the 1 approval" in site.problems()[file]
    for folder in ("ledger", "archive", "baselines"):
        shutil.rmtree(site.store / folder)
    file = unlisted_promotion()
    result = site.audit()
    assert (result.passed, [note.file for note in result.notes]) == (True, [file])


def test_a_retired_key_keeps_what_came_before_and_nothing_else(site, tmp_path):
    other = site.copy(tmp_path / "branch")
    late = other.advance(pr_number=1).entry
    for name in ("first", "runner"):
        evidence.signers.retire(
            f"{name}@example.invalid", key=site.keys / "second", project=site.root
        )
    result = site.audit()
    assert (result.passed, result.notes, result.promotions) == (True, (), 1)
    for folder in ("ledger", "archive"):
        shutil.copytree(other.store / folder, site.store / folder, dirs_exist_ok=True)
    result = site.audit()
    assert (result.passed, result.promotions) == (True, 1)
    assert site.entry(late) in {note.file for note in result.notes}
    shutil.copytree(other.store / "baselines", site.store / "baselines", dirs_exist_ok=True)
    assert site.problems().keys() == {"baselines/demo.json"}
