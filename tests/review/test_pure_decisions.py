"""The gate and the promotion in force, decided from facts alone: no files, keys or git."""

from functools import partial
from types import SimpleNamespace

import pytest
from attrs import evolve
from test_policy import REVIEWER, case, decision, record

from evidence.model.contract import DEFAULT_CONTRACT, parse_contract
from evidence.model.errors import Refused
from evidence.model.findings import Outcome
from evidence.model.ledger import Retirement
from evidence.trust import ancestry, gate, policy, promotions
from evidence.trust.policy import Signed

CONTRACT = parse_contract(DEFAULT_CONTRACT, "default")
ACCEPT = decision("accept", parents=["earlier hold"])
EARLIER_HOLD = decision("earlier hold", choice="defer")
LATER_HOLD = decision("later hold", choice="defer", parents=["accept"])
HISTORY = {found.id: found.body for found in (ACCEPT, EARLIER_HOLD, LATER_HOLD)}
FACTS = case(record())
ACCEPTED, UNREVIEWED = (policy.review_status(FACTS, made, HISTORY) for made in ([ACCEPT], []))


def retirement(parent, still_listed=False):
    whose = {"key": REVIEWER.key, "principals": (), "notes": ""}
    body = Retirement(parents=(parent,), signer="another key", time="", **whose)
    return gate.NewRetirement(entry=Signed("retire", body, REVIEWER), still_listed=still_listed)


def decide(
    command="try",
    demands=None,
    review=ACCEPTED,
    adopted=False,
    holds=(),
    false_diffs=(),
    dirty=(),
    new_entries=("accept",),
    **merged,
):
    """The whole gate, on facts that pass unless an argument spoils one."""
    history = HISTORY | {new.entry.id: new.entry.body for new in merged.get("retirements", ())}
    contract = evolve(CONTRACT, **demands or {})
    context = gate.GateContext(
        contract=contract, history=history, base="0" * 40, new_entries=new_entries
    )
    run = SimpleNamespace(is_try=command == "try", isolation="copy", strict=False)
    packet = SimpleNamespace(run=run, records=FACTS.records, contract=CONTRACT)
    found = gate.ReviewedPacket(
        packet=packet, facts=FACTS, review=review, contract_adopted=adopted, other_holds=holds
    )
    gate.check_tree(context, found, false_diffs, dirty)
    names = ("rule_changes", "retirements", "promotions", "unreviewed_files", "gaps")
    return gate.check_merge(context, packet, gate.MergeFacts(**dict.fromkeys(names, ()) | merged))


def rule_change(review):
    return [gate.RuleChange(path="contracts/default.toml", reviews=[review])]


REQUIRED = {"required": {"s": {"other": Outcome.CLEAN}}}


@pytest.mark.parametrize(
    "facts",
    [
        {},
        {"demands": {"isolation": "sandbox"}, "adopted": True},
        {"holds": [EARLIER_HOLD]},
        {"demands": REQUIRED, "adopted": True},
        {"rule_changes": rule_change(ACCEPTED)},
        {"retirements": [retirement("later hold")]},
    ],
)
def test_the_gate_passes(facts):
    assert decide(**facts) == ()


@pytest.mark.parametrize(
    ("facts", "said"),
    [
        ({"review": UNREVIEWED}, "is not accepted"),
        ({"demands": {"isolation": "sandbox"}}, "laxer contract"),
        ({"holds": [LATER_HOLD]}, "has a standing defer"),
        ({"demands": REQUIRED, "adopted": True, "command": "run"}, "did not run .* s/other"),
        ({"false_diffs": [("try/try", {"a.py"})]}, "differs: a.py"),
        ({"dirty": ["vendor"]}, "submodule .* vendor"),
        ({"rule_changes": rule_change(UNREVIEWED)}, "differs from the base's"),
        ({"rule_changes": rule_change(ACCEPTED), "new_entries": ()}, "differs from the base's"),
        ({"retirements": [retirement("later hold", still_listed=True)]}, "no reviewer was shown"),
        ({"retirements": [retirement("accept")]}, "would void"),
        ({"unreviewed_files": [(".evidence/x", "a link")]}, "a link: .evidence/x"),
        ({"gaps": ["a.py"]}, "not shown: a.py"),
        ({"gaps": ["a.py"], "command": "run", "demands": {"require_diff": True}}, "a gap"),
    ],
)
def test_the_gate_refuses(facts, said):
    with pytest.raises(Refused, match=said):
        decide(**facts)


def test_a_gap_beside_a_packet_from_run_is_reported():
    assert decide(command="run", gaps=["a.py"]) == ("a.py",)


@pytest.mark.parametrize(
    ("signed", "void", "expected"),
    [
        ("", "", ""),
        ("ab", "", "b"),
        ("ab", "b", "a"),
        ("ab", "ab", ""),
        ("abc", "", "bc"),
        ("abc", "b", "c"),
        ("abcd", "", "d"),
        ("abcd", "d", "bc"),
        ("ad", "", "d"),
    ],
)
def test_the_promotions_in_force_where_b_and_c_fork_from_a_and_d_merges(signed, void, expected):
    parents = {"a": "", "b": "a", "c": "a", "d": "bc"}
    history = {id: SimpleNamespace(parents=tuple(ids)) for id, ids in parents.items()}
    latest = partial(ancestry.latest, history)
    assert promotions.in_force(signed, latest, void.__contains__) == list(expected)
