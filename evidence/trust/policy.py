"""Who has approved a packet, and whether an acceptance counts."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Generic, Protocol, TypeVar

from attrs import field, frozen

from evidence.model.contract import Contract, ReviewRules
from evidence.model.errors import Refused
from evidence.model.findings import Outcome, Rule, strict_rules
from evidence.model.ledger import Choice, Decision, LedgerEntry
from evidence.model.records import Record
from evidence.model.results import ReviewState
from evidence.model.run import Run
from evidence.model.text import counted, some
from evidence.rules.verdicts import measured_something
from evidence.trust import waivers
from evidence.trust.ancestry import latest
from evidence.trust.names import spellings

E = TypeVar("E", bound=LedgerEntry, covariant=True)
EntriesById = Mapping[str, LedgerEntry]
"""A whole ledger, by id. Ids are digests, so a signed entry also fixes all its ancestors."""

_UNWAIVABLE = frozenset({Rule.PIN_MISMATCH, Rule.DIRTY_FIXTURE, Rule.STALE_DECISION})


class PacketContents(Protocol):
    """The parts of a verified packet that are in memory."""

    @property
    def id(self) -> str: ...
    @property
    def run(self) -> Run: ...
    @property
    def records(self) -> Sequence[Record]: ...
    @property
    def contract(self) -> Contract: ...
    @property
    def contract_data(self) -> bytes: ...


@frozen
class Signer:
    """A key that signed something, and what `allowed_signers` says of it."""

    key: str
    """Its fingerprint."""
    principals: frozenset[str] = frozenset()
    """Whose it is, by `allowed_signers`, in whatever role."""
    listed: bool = False
    """Whether that file grants it the role in which it signed, and no retirement voids that."""
    retired: str | None = None
    """When its key was retired, or its `valid-before` passed."""
    aliases: frozenset[str] = field(default=frozenset(), eq=False)
    """Every name and key of the same person, on whichever line of that file."""

    @property
    def name(self) -> str:
        return min(self.principals) if self.principals and self.granted else self.key

    @property
    def granted(self) -> bool:
        """Whether the key has, or once had, the role in which it signed."""
        return self.listed or self.retired is not None

    @property
    def identities(self) -> frozenset[str]:
        return spellings(self.principals) | self.aliases | {self.key}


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
    authors: Sequence[str] = ()
    name: str = "PACKET"
    """What stands for the packet in a command that a refusal advises."""

    @property
    def accept_command(self) -> str:
        return f"evidence review {self.name} --decision accept"


@frozen(kw_only=True)
class ReviewStatus:
    """Where the review of one packet stands."""

    decisions: tuple[Signed[Decision], ...]
    """Each reviewer's latest, or their hold on another packet of the same pull request."""
    approvals: tuple[Signed[Decision], ...]
    needed: int
    carried: frozenset[str] = frozenset()
    """The ids of the decisions that it inherits from packets with the same edits."""
    not_carried: tuple[str, ...] = ()
    """Why other approvals of the same edits don't count, each in a sentence."""

    @property
    def holds(self) -> list[Signed[Decision]]:
        """The defers and rejects that their reviewers have not lifted."""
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
        carry=one.carry and other.carry,
    )


def review_status(
    facts: PacketFacts,
    decisions: Iterable[Signed[Decision]],
    history: EntriesById,
    related: Iterable[Signed[Decision]] = (),
) -> ReviewStatus:
    """Where a packet's review stands, given all the decisions that name it.

    `related` are the decisions on the other packets of its pull request. A hold among them stands
    here too, until a later decision by its reviewer. An acceptance among them approves nothing.
    """
    current = []
    here = {found.id: found for found in decisions}
    every = (*here.values(), *related)
    counting = [found for found in every if counts(found, facts.signers_checked)]
    for own in group_by_person(counting):
        last = [own[entry] for entry in latest(history, own.keys() & here.keys())]
        if own.keys() - here.keys():
            newest = (own[entry] for entry in latest(history, own))
            last += [found for found in newest if found.body.decision is not Choice.ACCEPT]
        if last:
            # Between decisions that no ancestry orders, the most cautious wins.
            current.append(max(last, key=lambda found: list(Choice).index(found.body.decision)))
    current.sort(key=lambda found: (found.body.time, found.id))
    approvals = [
        found
        for found in current
        if found.body.decision is Choice.ACCEPT
        and objection(facts, found.signer, found.body.waived, found.body.notes) is None
    ]
    return ReviewStatus(
        decisions=tuple(current), approvals=tuple(approvals), needed=facts.rules.approvals
    )


def counts(found: Signed[Decision], signers_checked: bool) -> bool:
    """Whether a decision is a reviewer's. Ending their key lifts no hold on a pull request."""
    is_hold = found.body.decision is not Choice.ACCEPT and found.body.pr_number is not None
    return not signers_checked or (found.signer.granted if is_hold else found.signer.listed)


def group_by_person(decisions: Iterable[Signed[Decision]]) -> list[dict[str, Signed[Decision]]]:
    """Each person's decisions, by id. Signers who share a key or a principal are one person."""
    people: dict[frozenset[str], dict[str, Signed[Decision]]] = {}
    for decision in decisions:
        identities, own = decision.signer.identities, {decision.id: decision}
        for other in [other for other in people if other & identities]:
            identities |= other
            own |= people.pop(other)
        people[identities] = own
    return list(people.values())


def unwaivable(records: Sequence[Record]) -> Refused | None:
    """Why no waiver makes these records acceptable, or None."""
    broken = [
        f"{record.name} ({finding.rule})"
        for record in records
        for finding in record.findings
        if not record.passed
        and (finding.rule.outcome is Outcome.ERROR or finding.rule in _UNWAIVABLE)
    ]
    if broken:
        return Refused(
            f"An error or a wrong input can't be waived: {some(list(dict.fromkeys(broken)))}.",
            "Mend the cause (`evidence pin`, if pinned inputs were meant to change) and run again.",
        )
    if not measured_something(records):
        return Refused(
            "The packet measured nothing: it has no scenario that wasn't skipped.",
            "Run at least one scenario, and review that packet.",
        )
    return None


def unacceptable(facts: PacketFacts) -> Refused | None:
    """Why nobody can accept this packet, whatever they waive, or None if someone can."""
    if refusal := unwaivable(facts.records):
        return refusal
    if facts.too_late:
        return Refused(
            f"The packet's key, {facts.runner.key}, is retired, and no decision from before its "
            "retirement names this packet.",
            "Run again with a key that is in service, and review the new packet.",
        )
    if facts.signers_checked and not (facts.runner.listed or facts.rules.unlisted_runs):
        return Refused(
            f"The packet's key, {facts.runner.key}, is not listed for `evidence-run`.",
            "Run with a listed key, or set `unlisted_runs = true` in the contract's [review].",
        )
    return None


def self_review(facts: PacketFacts, reviewer: Signer) -> Refused | None:
    """Why this reviewer is too close to the packet to approve it, or None."""
    if facts.rules.self_review or not facts.signers_checked:
        return None
    mend = "Ask another reviewer, or set `self_review = true` in the contract's [review]."
    if reviewer.identities & facts.runner.identities:
        return Refused(f"{reviewer.name} ran this packet, so can't accept it.", mend)
    for author in facts.authors:
        if spellings([author]) & reviewer.identities:
            alias = "" if author == reviewer.name else f" (as {author})"
            return Refused(
                f"{reviewer.name} is an author of this change{alias}, so can't accept it.", mend
            )
    return None


def only_lifts(facts: PacketFacts, review: ReviewStatus, reviewer: Signer) -> bool:
    """Whether this reviewer can't approve the packet, and yet has a hold on it to lift.

    One who rejects a change and then pushes a fix to it is an author. Nobody else can lift that.
    """
    holds = any(hold.signer.identities & reviewer.identities for hold in review.holds)
    return holds and self_review(facts, reviewer) is not None


def objection(
    facts: PacketFacts, reviewer: Signer, waived: Collection[str], notes: str
) -> Refused | None:
    """Why an acceptance doesn't count, or None. It is asked on writing one, and on reading it."""
    if refusal := unacceptable(facts):
        return refusal
    if refusal := self_review(facts, reviewer):
        return refusal
    failed = [record.name for record in facts.records if not record.passed]
    if left := sorted(record.name for record in waivers.unwaived(facts.records, waived)):
        wanted = waivers.still_to_waive(facts.records, waived)
        flags = " ".join(f"--waive {name}" for name in wanted[:5])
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


def objections(facts: PacketFacts, review: ReviewStatus) -> tuple[str, ...]:
    """Why each standing acceptance that is no approval doesn't count."""
    refusals = (
        objection(facts, found.signer, found.body.waived, found.body.notes)
        for found in review.decisions
        if found.body.decision is Choice.ACCEPT and found not in review.approvals
    )
    return tuple(dict.fromkeys(refusal.problem for refusal in refusals if refusal))


def require_accepted(facts: PacketFacts, review: ReviewStatus) -> None:
    if review.holds:
        said = some([f"{hold.body.decision} by {hold.signer.name}" for hold in review.holds])
        carried = (
            f"\nThe {hold.body.decision} carries from packet {hold.body.packet[:12]}, "
            "which makes the same edits."
            for hold in review.holds
            if hold.id in review.carried
        )
        places = (
            f"\nThe {body.decision} on packet {body.packet[:12]} holds all of pull request "
            f"{body.pr_number}."
            for body in (hold.body for hold in review.holds)
            if body.pr_number
        )
        raise Refused(
            f"The packet is {review.state}: {said}.{''.join([*carried, *places])}",
            f"Only the same reviewer lifts that: `{facts.accept_command}`.",
        )
    if review.state is not ReviewState.ACCEPTED:
        raise unacceptable(facts) or Refused(
            f"The packet is not accepted: it has {len(review.approvals)} of the "
            f"{counted(review.needed, 'approval')} that it needs."
            + "".join(f"\n{reason}" for reason in review.not_carried)
            + "".join(f"\nNot counted: {why}" for why in objections(facts, review)),
            f"Each reviewer runs `{facts.accept_command}`, with their own key.",
        )


def unmet_demands(packet: PacketContents, rules: Contract) -> list[str]:
    """What `rules` demand and the packet was not held to, each as a clause of a message."""
    unmet = []
    if open_paths := [path for path in rules.protected if path not in packet.contract.protected]:
        unmet.append(f"it did not protect {some(open_paths)}")
    if rules.isolation == "sandbox" and packet.run.isolation != "sandbox":
        unmet.append("it ran with no sandbox")
    blocked = strict_rules(packet.run.strict)
    if lax := [rule for rule in strict_rules(rules.strict) if rule not in blocked]:
        unmet.append(f"it was not strict about {some(lax)}")
    if dropped := [
        f"{suite}/{scenario}"
        for suite, scenarios in rules.required.items()
        for scenario, outcome in scenarios.items()
        if packet.contract.required.get(suite, {}).get(scenario) is not outcome
    ]:
        unmet.append(f"it did not require {some(dropped)}")
    return unmet


def require_unchanged(signed: Mapping[str, str | None], now: Mapping[str, str | None]) -> None:
    """Refuse files that differ from the signed ones. Both give digests by path; None is absent."""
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
