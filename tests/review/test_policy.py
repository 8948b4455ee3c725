import attrs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evidence.model.contract import ReviewRules
from evidence.model.findings import Finding, Outcome, Rule
from evidence.model.ledger import Choice, Decision
from evidence.model.records import Record
from evidence.rules.verdicts import settle
from evidence.trust import policy
from evidence.trust.policy import PacketFacts, Signed, Signer

RUNNER = Signer("run key", frozenset({"ci"}), listed=True)
REVIEWER = Signer("review key", frozenset({"reviewer"}), listed=True)


def record(id="a", *rules, expected=Outcome.CLEAN, **keys):
    keys = {"definition": None if id.startswith("control") else {}, **keys}
    findings = tuple(Finding(rule, "") for rule in rules)
    blank = {"suite": "s", "kind": "change", "outcome": expected, "passed": False, "executed": True}
    return settle(Record(id=id, expected=expected, findings=findings, **blank, **keys))


def case(*records, runner=RUNNER, **rules):
    return PacketFacts(
        records=records, runner=runner, rules=ReviewRules(**rules), signers_checked=True
    )


def decision(id, signer=REVIEWER, choice="accept", parents=(), waived=()):
    said = {"decision": Choice(choice), "notes": "why", "waived": waived}
    body = Decision(parents=tuple(parents), signer=signer.key, time="", packet="p", **said)
    return Signed(id, body, signer)


def state(case, *decisions):
    return policy.review_status(
        case, decisions, {found.id: found.body for found in decisions}
    ).state


@pytest.mark.parametrize(
    "records",
    [
        [],
        [record("control-clean")],
        [record(skip_reason="no tool"), record("control-clean")],
        [record("a", Rule.DIRTY_FIXTURE)],
        [record("a", Rule.PIN_MISMATCH)],
        [record(), record("control-clean", Rule.TIMEOUT)],
    ],
)
def test_no_signed_waiver_makes_these_accepted(records):
    waived = [found.name for found in records]
    assert state(case(*records), decision("1", waived=waived)) == "review_required"


def test_an_expected_pin_mismatch_needs_no_waiver():
    expected = record("a", Rule.PIN_MISMATCH, expected=Outcome.STALE_HASH)
    assert state(case(expected), decision("1")) == "accepted"


def test_a_missed_control_needs_a_waiver():
    missed = case(record(), record("control-regression", expected=Outcome.REGRESSION))
    assert state(missed, decision("1")) == "review_required"
    assert state(missed, decision("1", waived=["s/control-regression"])) == "accepted"


def test_only_the_contract_admits_a_runners_own_review_or_an_unlisted_run():
    own = decision("1", attrs.evolve(RUNNER, key="another"))
    assert state(case(record()), own) == "review_required"
    assert state(case(record(), self_review=True), own) == "accepted"
    fork = Signer("a fork's key")
    assert state(case(record(), runner=fork), decision("1")) == "review_required"
    assert state(case(record(), runner=fork, unlisted_runs=True), decision("1")) == "accepted"


def test_an_unlisted_key_neither_approves_nor_holds():
    assert state(case(record()), decision("1", Signer("k"))) == "review_required"
    assert state(case(record()), decision("1"), decision("2", Signer("k"), "reject")) == "accepted"


def test_names_that_share_a_key_are_one_person():
    held = [{"a"}, {"b"}, {"a", "b"}]
    votes = [decision(str(n), Signer(str(n), frozenset(held[n]), True)) for n in range(3)]
    assert state(case(record(), approvals=2), *votes[:2]) == "accepted"
    assert state(case(record(), approvals=2), *votes) == "review_required"


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.data())
def test_a_hold_stands_until_the_same_reviewer_follows_it(data):
    decisions, ancestors = [], {}
    for id in "012345"[: data.draw(st.integers(1, 6))]:
        parents = data.draw(st.sets(st.sampled_from(list(ancestors)))) if ancestors else set()
        ancestors[id] = parents.union(*(ancestors[parent] for parent in parents))
        signer = Signer(data.draw(st.sampled_from("xy")), listed=True)
        decisions.append(decision(id, signer, data.draw(st.sampled_from(Choice)), parents))
    last = {
        one.body.decision
        for one in decisions
        if not any(one.id in ancestors[d.id] for d in decisions if d.signer == one.signer)
    }
    expected = "rejected" if "reject" in last else "deferred" if "defer" in last else "accepted"
    assert state(case(record()), *data.draw(st.permutations(decisions))) == expected
