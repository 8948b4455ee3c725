"""Each promotion, put to the policy again with only the entries that it descends from."""

from collections import defaultdict
from collections.abc import Iterable

from attrs import evolve

from evidence.authority import policy
from evidence.authority.audit_entries import Remarks, Trail
from evidence.authority.baselines import require_follows
from evidence.authority.policy import Case, Signed, Signer
from evidence.model.errors import Refused
from evidence.model.ledger import Choice, Decision, Promotion
from evidence.packet.reading import Packet

Tips = dict[str, frozenset[str]]
"""Each suite's latest promotions."""


class Replay:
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

    def _case(self, id: str, packet: Packet, runner: Signer, seen: list[Signed[Decision]]) -> Case:
        trail, file = self._trail, self._trail.files[id]
        case = Case(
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
