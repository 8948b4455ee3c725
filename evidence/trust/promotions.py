"""Which promotion is in force, and whether a promotion was rightly made."""

import json
from collections.abc import Callable, Collection, Iterable

from evidence.model.codec import dump, sha256
from evidence.model.errors import Refused
from evidence.model.ledger import Choice, Decision, LedgerEntry, Promotion
from evidence.model.records import Baseline
from evidence.model.run import SuiteRun
from evidence.model.text import counted
from evidence.trust.policy import PacketContents, Signed, Signer, group_by_person

# The keys of a baseline as first released. Fields added since must not disown the old digests.
_FIRST_KEYS = ("version", "suite", "kind", "packet", "scenarios")
_FIRST_SCENARIO_KEYS = ("outcome", "definition", "metrics", "failing")


def in_force(
    promotions: Iterable[str],
    latest: Callable[[Collection[str]], Iterable[str]],
    is_void: Callable[[str], object] = lambda _: False,
) -> list[str]:
    """Of one suite's promotions, the valid ones that no other valid one follows.

    More than one is a fork. `latest` gives the ledger's order. `is_void` costs a signature check,
    so it is asked only about the newest promotions.
    """
    left = set(promotions)
    while True:
        newest = sorted(latest(left))
        if not (void := list(filter(is_void, newest))):
            return newest
        left.difference_update(void)


def baseline_digests(suite: str, promotions: Iterable[Promotion]) -> set[str | None]:
    """The digests that these promotions give a suite's baseline. None stands for no baseline."""
    return {promotion.baselines[suite].after for promotion in promotions} or {None}


def why_void(
    promotion: Promotion, promoter: Signer, cited: Iterable[Signed[LedgerEntry]]
) -> str | None:
    """Why a promotion moves no baseline where signers are listed, or None if it is valid.

    The list of signers that the promotion itself quotes has no say.
    """
    if not promoter.listed:
        why = "is not listed for `evidence-review`"
        if promoter.retired:
            why = "is out of service, and no retirement in the ledger keeps this promotion"
        return f"its key, {promoter.key}, {why}"
    approvals = [
        Signed(found.id, found.body, found.signer)
        for found in cited
        if isinstance(found.body, Decision)
        and (found.body.packet, found.body.decision) == (promotion.packet, Choice.ACCEPT)
        and found.signer.listed
    ]
    have, needed = len(group_by_person(approvals)), max(1, promotion.rules.approvals)
    if have < needed:
        return f"listed reviewers gave {have} of the {counted(needed, 'approval')} that it needs"
    return None


def baseline_of(packet: PacketContents, suite: SuiteRun) -> bytes | None:
    """The file that promoting a suite writes, or None if the suite was deleted."""
    if not suite.files:
        return None
    scenarios = {
        record.id: record.observation()
        for record in sorted(packet.records, key=lambda record: record.id)
        if record.is_scenario and record.suite == suite.name
    }
    return dump(Baseline(suite=suite.name, kind=suite.kind, packet=packet.id, scenarios=scenarios))


def require_promotable(suite: SuiteRun, current: str | None) -> None:
    """Refuse a suite that ran in part, or against a baseline whose digest is not `current`."""
    if suite.partial:
        raise Refused(
            f"The packet doesn't cover the suite `{suite.name}` whole: {suite.partial}",
            "Run the whole suite and review that packet, or promote other suites with --suite.",
        )
    if suite.baseline != current:
        raise Refused(
            "The packet is stale: it was not compared with the current baseline of "
            f"`{suite.name}`.",
            "Run `evidence run` again, and review the new packet.",
        )


def require_follows(
    packet: PacketContents, promotion: Promotion, name: str, replaceable: Collection[str | None]
) -> None:
    """Refuse a signed move of the suite `name` that `promote` would not have made.

    `replaceable` are the digests that the suite's baseline could have had at the time.
    """
    if packet.run.is_try:
        raise Refused("A packet from `evidence try` is never promoted.")
    if promotion.contract != sha256(packet.contract_data):
        raise Refused("The contract that it names is not the packet's.")
    move = promotion.baselines[name]
    suite = next((suite for suite in packet.run.suites if suite.name == name), None)
    if suite is None:
        raise Refused(f"The packet has no suite `{name}`.")
    require_promotable(suite, move.before)
    if move.before not in replaceable:
        raise Refused(f"The packet was stale: `{name}` had another baseline by then.")
    if move.after not in _digests_by_release(baseline_of(packet, suite)):
        raise Refused(f"Its baseline of `{name}` does not follow from the packet.")


def _digests_by_release(baseline: bytes | None) -> set[str | None]:
    if baseline is None:
        return {None}
    table = json.loads(baseline)
    first = {key: table[key] for key in _FIRST_KEYS}
    first["scenarios"] = {
        id: {key: seen[key] for key in _FIRST_SCENARIO_KEYS}
        for id, seen in table["scenarios"].items()
    }
    return {sha256(baseline), sha256(dump(first))}
