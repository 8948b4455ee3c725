"""Who has approved what, and what may move. No I/O: checked facts in, a verdict out."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Generic, TypeVar

from attrs import frozen

from evidence.model.contract import ReviewRules
from evidence.model.errors import Refused
from evidence.model.findings import Outcome, Rule
from evidence.model.ledger import Choice, Decision, LedgerEntry, Promotion
from evidence.model.records import Record
from evidence.model.results import ReviewState
from evidence.model.run import SuiteRun
from evidence.model.text import counted, some
from evidence.rules.verdicts import measured_something
from evidence.trust.ancestry import latest

E = TypeVar("E", bound=LedgerEntry, covariant=True)
History = Mapping[str, LedgerEntry]
"""A whole ledger, by id. Ids are digests, so a signed entry also fixes all its ancestors."""

_UNWAIVABLE = frozenset({Rule.PIN_MISMATCH, Rule.DIRTY_FIXTURE, Rule.STALE_DECISION})


@frozen
class Signer:
    key: str
    """Its fingerprint."""
    principals: frozenset[str] = frozenset()
    """Whose it is, by `allowed_signers`, in whatever role."""
    listed: bool = False
    """Whether that file grants it the role in which it signed, and no retirement voids that."""
    retired: str | None = None
    """When its key was retired, or its `valid-before` passed."""

    @property
    def name(self) -> str:
        return min(self.principals) if self.principals and self.granted else self.key

    @property
    def granted(self) -> bool:
        """Whether it has, or once had, the role in which it signed."""
        return self.listed or self.retired is not None

    @property
    def identities(self) -> frozenset[str]:
        return self.principals | {self.key}


@frozen
class Signed(Generic[E]):
    """A ledger entry whose signature was checked."""

    id: str
    body: E
    signer: Signer


@frozen(kw_only=True)
class PacketFacts:
    """A verified packet, and the rules that it is held to."""

    records: Sequence[Record]
    runner: Signer
    rules: ReviewRules
    signers_checked: bool
    """Whether there is an `allowed_signers`. Without one, any key is a reviewer."""
    too_late: bool = False
    """The run key is retired, and the ledger had not seen this packet by then."""


@frozen(kw_only=True)
class Standing:
    decisions: tuple[Signed[Decision], ...]
    """Each reviewer's latest."""
    approvals: tuple[Signed[Decision], ...]
    needed: int

    @property
    def holds(self) -> list[Signed[Decision]]:
        return [found for found in self.decisions if found.body.decision is not Choice.ACCEPT]

    @property
    def state(self) -> ReviewState:
        if any(hold.body.decision is Choice.REJECT for hold in self.holds):
            return ReviewState.REJECTED
        if self.holds:
            return ReviewState.DEFERRED
        enough = len(self.approvals) >= self.needed
        return ReviewState.ACCEPTED if enough else ReviewState.REVIEW_REQUIRED


def stricter(one: ReviewRules, other: ReviewRules) -> ReviewRules:
    return ReviewRules(
        approvals=max(one.approvals, other.approvals),
        self_review=one.self_review and other.self_review,
        unlisted_runs=one.unlisted_runs and other.unlisted_runs,
    )


def flaw(
    promotion: Promotion, promoter: Signer, cited: Iterable[Signed[LedgerEntry]]
) -> str | None:
    """Why a promotion is void where there are listed signers. Its own `signers` has no say."""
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
    have, needed = len(_by_person(approvals)), max(1, promotion.rules.approvals)
    if have < needed:
        return f"listed reviewers gave {have} of the {counted(needed, 'approval')} that it needs"
    return None


def standing(
    case: PacketFacts, decisions: Iterable[Signed[Decision]], history: History
) -> Standing:
    """Where a packet's review stands, given all the decisions that name it."""
    stands = []
    counting = [found for found in decisions if found.signer.listed or not case.signers_checked]
    for own in _by_person(counting):
        last = [own[entry] for entry in latest(history, own)]
        # Between decisions that no ancestry orders, the most cautious wins.
        stands.append(max(last, key=lambda found: list(Choice).index(found.body.decision)))
    stands.sort(key=lambda found: (found.body.time, found.id))
    approvals = [
        found
        for found in stands
        if found.body.decision is Choice.ACCEPT
        and objection(case, found.signer, found.body.waived, found.body.notes) is None
    ]
    return Standing(
        decisions=tuple(stands), approvals=tuple(approvals), needed=case.rules.approvals
    )


def _by_person(decisions: Iterable[Signed[Decision]]) -> list[dict[str, Signed[Decision]]]:
    """Signers who share a key or a principal are one person."""
    people: dict[frozenset[str], dict[str, Signed[Decision]]] = {}
    for decision in decisions:
        identities, own = decision.signer.identities, {decision.id: decision}
        for other in [other for other in people if other & identities]:
            identities |= other
            own |= people.pop(other)
        people[identities] = own
    return list(people.values())


def unacceptable(case: PacketFacts) -> Refused | None:
    """Why nobody can accept this packet, whatever they waive."""
    broken = [
        f"{record.name} ({finding.rule})"
        for record in case.records
        for finding in record.findings
        if not record.passed
        and (finding.rule.outcome is Outcome.ERROR or finding.rule in _UNWAIVABLE)
    ]
    if broken:
        return Refused(
            f"An error or a wrong input can't be waived: {some(list(dict.fromkeys(broken)))}.",
            "Mend the cause (`evidence pin`, if pinned inputs were meant to change) and run again.",
        )
    if not measured_something(case.records):
        return Refused(
            "The packet measured nothing: it has no scenario that wasn't skipped.",
            "Run at least one scenario, and review that packet.",
        )
    if case.too_late:
        return Refused(
            f"The packet's key, {case.runner.key}, is retired, and no decision from before its "
            "retirement names this packet.",
            "Run again with a key that is in service, and review the new packet.",
        )
    if case.signers_checked and not (case.runner.listed or case.rules.unlisted_runs):
        return Refused(
            f"The packet's key, {case.runner.key}, is not listed for `evidence-run`.",
            "Run with a listed key, or set `unlisted_runs = true` in the contract's [review].",
        )
    return None


def objection(
    case: PacketFacts, reviewer: Signer, waived: Collection[str], notes: str
) -> Refused | None:
    """Why an acceptance doesn't count. Asked before it is recorded, and each time it is read."""
    if refusal := unacceptable(case):
        return refusal
    own = reviewer.identities & case.runner.identities
    if case.signers_checked and own and not case.rules.self_review:
        return Refused(
            f"{reviewer.name} ran this packet, so can't accept it.",
            "Ask another reviewer, or set `self_review = true` in the contract's [review].",
        )
    failed = [record.name for record in case.records if not record.passed]
    if left := sorted(set(failed).difference(waived)):
        flags = " ".join(f"--waive {name}" for name in left[:5])
        return Refused(
            f"The packet has {counted(len(left), 'record')} neither passed nor waived: "
            f"{some(left)}.",
            f"To accept it all the same, give --notes and waive each (globs work): {flags}",
        )
    if failed and not notes.strip():
        return Refused(
            "Accepting a failed packet needs notes.", "Say why it is acceptable with --notes."
        )
    return None


def require_accepted(case: PacketFacts, review: Standing) -> None:
    if review.holds:
        said = some([f"{hold.body.decision} by {hold.signer.name}" for hold in review.holds])
        raise Refused(
            f"The packet is {review.state}: {said}.",
            "Only the same reviewer lifts that, with `evidence review --decision accept`.",
        )
    if review.state is not ReviewState.ACCEPTED:
        raise unacceptable(case) or Refused(
            f"The packet is not accepted: it has {len(review.approvals)} of the "
            f"{counted(review.needed, 'approval')} that it needs.",
            "Each reviewer runs `evidence review --decision accept`, with a key of their own.",
        )


def in_force(suite: str, tips: Iterable[Promotion]) -> set[str | None]:
    """The digests that a baseline may have after these promotions: in a fork, either side's."""
    return {tip.baselines[suite].after for tip in tips} or {None}


def require_promotable(suite: SuiteRun, current: str | None) -> None:
    """`current` is the digest of the suite's baseline now."""
    if suite.partial:
        raise Refused(
            f"The packet doesn't cover the suite `{suite.name}` whole: {suite.partial}",
            "Run the whole suite and review that packet, or promote other suites with --suite.",
        )
    if suite.baseline != current:
        raise Refused(
            f"The packet is stale: it was not compared with the current baseline of "
            f"`{suite.name}`.",
            "Run `evidence run` again, and review the new packet.",
        )


def require_unchanged(signed: Mapping[str, str | None], now: Mapping[str, str | None]) -> None:
    """Both give digests by path, with None for a file that isn't there."""
    changed = [
        f"{path} ({'removed' if not now[path] else 'changed' if digest else 'added'})"
        for path, digest in sorted(signed.items())
        if now[path] != digest
    ]
    if changed:
        raise Refused(
            f"The contract and suite files on disk are not the packet's: {some(changed)}.",
            "Undo that change (line ends count too), or run again and review the new packet.",
        )
