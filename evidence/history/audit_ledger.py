"""An audit's checks of ledger entries and promotions. They go on past a bad one, to report all."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from graphlib import TopologicalSorter

from attrs import evolve

from evidence.history.baselines import require_follows
from evidence.history.entries import author, body_of
from evidence.history.keys import Role
from evidence.history.signers import Signers
from evidence.model.errors import Refused
from evidence.model.ledger import Choice, Decision, LedgerEntry, Promotion, Retirement
from evidence.model.results import Remark
from evidence.packet.envelope import DIGEST, Envelope
from evidence.packet.reading import Packet
from evidence.trust import ancestry, policy
from evidence.trust.policy import PacketFacts, Signed, Signer
from evidence.trust.retirement import retired_by


class Remarks:
    def __init__(self) -> None:
        self.problems: set[Remark] = set()
        self.notes: set[Remark] = set()

    def problem(self, file: str, message: str) -> None:
        self.problems.add(Remark(file, message))

    def note(self, file: str, message: str) -> None:
        self.notes.add(Remark(file, message))


def read_entry(data: bytes, signers: Signers) -> Signed[LedgerEntry]:
    envelope = Envelope.parse(data, "this entry")
    body = body_of(envelope)
    return Signed(envelope.id, body, signers.identify(author(envelope, body), Role.REVIEW))


class Trail:
    """The entries that are intact, oldest first.

    They are split into chains, and each knows how far along every chain its ancestors reach.
    So asking whether one follows another takes no walk through the ledger.
    """

    def __init__(self, found: dict[str, Signed[LedgerEntry]], signers: Signers) -> None:
        """`found` is by file."""
        self.signers = signers
        self.files = {entry.id: file for file, entry in found.items()}
        self.history = {
            entry.id: evolve(
                entry.body, parents=tuple(p for p in entry.body.parents if p in self.files)
            )
            for entry in found.values()
        }
        retirements = (
            Signed(entry.id, entry.body, entry.signer)
            for entry in found.values()
            if signers.checked and isinstance(entry.body, Retirement)
        )
        self.retired = retired_by(retirements, self.history)
        order = TopologicalSorter({entry: body.parents for entry, body in self.history.items()})
        self.entries: dict[str, Signed[LedgerEntry]] = {}
        self.whole: set[str] = set()
        """Those with no ancestor missing."""
        self._lengths: list[int] = []
        self._chain: dict[str, int] = {}
        self._reach: dict[str, dict[int, int]] = {}
        for id in order.static_order():
            entry = found[self.files[id]]
            self.entries[id] = evolve(entry, signer=self.retired.at(entry.signer, id))
            if self.whole.issuperset(entry.body.parents):
                self.whole.add(id)
            self._place(id)

    def _place(self, entry: str) -> None:
        reach: dict[int, int] = {}
        for parent in self.history[entry].parents:
            for chain, length in self._reach[parent].items():
                reach[chain] = max(length, reach.get(chain, 0))
        ended = (chain for chain, length in reach.items() if length == self._lengths[chain])
        if (chain := next(ended, len(self._lengths))) == len(self._lengths):
            self._lengths.append(0)
        self._lengths[chain] += 1
        self._chain[entry], self._reach[entry] = chain, reach | {chain: self._lengths[chain]}

    def follows(self, entry: str, earlier: str) -> bool:
        chain = self._chain[earlier]
        return entry != earlier and self._reach[entry].get(chain, 0) >= self._reach[earlier][chain]

    def latest(self, ids: Collection[str]) -> frozenset[str]:
        return frozenset(id for id in ids if not any(self.follows(other, id) for other in ids))

    @property
    def heads(self) -> tuple[str, ...]:
        return tuple(ancestry.latest(self.history, self.history))

    def check(
        self, remarks: Remarks, listed: Iterable[str], expected: Iterable[str], pattern: str
    ) -> None:
        """Signers, parents and heads. `listed` has every file's name, intact or not.

        `pattern` makes the name of a missing entry's file from its id.
        """
        there = {match[0] for name in listed if (match := DIGEST.search(name))}
        for entry in self.entries.values():
            file, signer = self.files[entry.id], entry.signer
            for parent in set(entry.body.parents) - there:
                remarks.problem(pattern.format(parent), f"It is missing: {file} follows it.")
            if signer.listed or not self.signers.checked:
                continue
            if signer.retired:
                remarks.note(file, f"It doesn't count: no retirement of {signer.key} follows it.")
            else:
                remarks.problem(file, f"Its key, {signer.key}, is not listed for `{Role.REVIEW}`.")
        for head in set(expected) - self.entries.keys():
            remarks.problem(pattern.format(head), "This expected head is missing or not intact.")


Tips = dict[str, frozenset[str]]
"""Each suite's latest promotions."""


class PromotionAudit:
    def __init__(self, trail: Trail, remarks: Remarks) -> None:
        self._trail, self._remarks = trail, remarks
        self.replayed = 0
        self.promotions: dict[str, Promotion] = {}
        self.about: dict[str, list[str]] = defaultdict(list)
        """Decisions and promotions, by packet."""
        self._first_listed: list[str] = []
        """The earliest promotions that applied an `allowed_signers`."""
        for id, entry in trail.entries.items():
            body = entry.body
            if isinstance(body, Decision | Promotion):
                self.about[body.packet].append(id)
            if isinstance(body, Promotion):
                self.promotions[id] = body
                if body.signers is not None and not any(
                    trail.follows(id, first) for first in self._first_listed
                ):
                    self._first_listed.append(id)
        self._counting = {id for id in self.promotions if self._counts(id)}
        self._before, self.tips = self._walk(self._counting)
        # A promotion that a retirement voided later was the baseline for those made meanwhile.
        self._before_voiding, _ = self._walk(set(self.promotions))

    def _counts(self, id: str) -> bool:
        trail, body = self._trail, self.promotions[id]
        cited = [trail.entries[entry] for entry in body.approvals if entry in trail.entries]
        promoter = trail.entries[id].signer
        flaw = trail.signers.checked and policy.flaw(body, promoter, cited)
        if not flaw or id not in trail.whole:
            return True
        retired = any(s.retired and not s.listed for s in (promoter, *(c.signer for c in cited)))
        say = self._remarks.note if retired else self._remarks.problem
        say(trail.files[id], f"This promotion is void: {flaw}.")
        return False

    def _walk(self, counting: set[str]) -> tuple[dict[str, Tips], Tips]:
        """The tips just before each promotion, and at the end."""
        before: dict[str, Tips] = {}
        after: dict[str, Tips] = {}
        for id in self._trail.entries:
            after[id] = self._merged([after[p] for p in self._trail.history[id].parents])
            if id in counting:
                before[id] = after[id]
                after[id] = after[id] | dict.fromkeys(
                    self.promotions[id].baselines, frozenset({id})
                )
        return before, self._merged([after[head] for head in self._trail.heads])

    def _merged(self, sides: list[Tips]) -> Tips:
        if len(sides) == 1:
            return sides[0]
        return {
            suite: self._trail.latest({id for side in sides for id in side.get(suite, ())})
            for suite in {suite for side in sides for suite in side}
        }

    def digests(self, suite: str, tips: Iterable[str]) -> set[str | None]:
        """The baselines that a suite may have: after a fork, either side's."""
        return policy.in_force(suite, (self.promotions[tip] for tip in tips))

    def check(self, packet: Packet, runner: Signer) -> None:
        """Replay this packet's promotions. A gap in the ledger is reported where it is."""
        for id in self.about.get(packet.id, ()):
            if id not in self._counting or id not in self._trail.whole:
                continue
            self.replayed += 1
            try:
                self._review(id, packet, runner)
                for suite in self.promotions[id].baselines:
                    require_follows(
                        packet, self.promotions[id], suite, self._replaceable(id, suite)
                    )
                self._require_true_index(id)
            except Refused as refusal:
                message = f"This promotion should have been refused. {refusal.problem}"
                self._remarks.problem(self._trail.files[id], message)

    def _require_true_index(self, id: str) -> None:
        if (listed := self.promotions[id].earlier) is None:
            return
        if {suite: frozenset(ids) for suite, ids in listed.items()} != self._before_voiding[id]:
            raise Refused("What it lists as the earlier promotions is not what the ledger holds.")

    def _review(self, id: str, packet: Packet, runner: Signer) -> None:
        trail, body = self._trail, self.promotions[id]
        earlier = [trail.entries[e] for e in self.about[packet.id] if trail.follows(id, e)]
        seen = [Signed(e.id, e.body, e.signer) for e in earlier if isinstance(e.body, Decision)]
        case = self._case(id, packet, runner, seen)
        order = {
            one.id: evolve(
                one.body, parents=tuple(e.id for e in seen if trail.follows(one.id, e.id))
            )
            for one in seen
        }
        policy.require_accepted(case, policy.standing(case, seen, order))
        accepts = {found.id for found in seen if found.body.decision is Choice.ACCEPT}
        if not accepts.issuperset(body.approvals):
            raise Refused("It counts approvals that are no earlier acceptances of its packet.")

    def _case(
        self, id: str, packet: Packet, runner: Signer, seen: list[Signed[Decision]]
    ) -> PacketFacts:
        trail, file = self._trail, self._trail.files[id]
        case = PacketFacts(
            records=packet.records,
            runner=runner,
            rules=policy.stricter(packet.contract.review, self.promotions[id].rules),
            signers_checked=trail.signers.checked,
        )
        case = trail.retired.case(case, packet.run.finished, seen)
        ending = trail.retired.of(runner.key)
        if case.too_late and ending and not any(trail.follows(id, r.id) for r in ending):
            self._remarks.note(file, f"Its run key, {runner.key}, was retired on another branch.")
            case = evolve(case, too_late=False, runner=evolve(runner, listed=runner.granted))
        if trail.signers.checked and all(trail.follows(first, id) for first in self._first_listed):
            self._remarks.note(file, "Self-reviewed: it was made before signers were listed.")
            case = evolve(case, signers_checked=False)
        return case

    def _replaceable(self, id: str, suite: str) -> set[str | None]:
        walks = (self._before, self._before_voiding)
        return {d for tips in walks for d in self.digests(suite, tips[id].get(suite, ()))}
