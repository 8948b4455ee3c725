"""The gate, asked about a commit of the past, under the rules and signers of its base."""

from collections.abc import Iterable, Iterator

from attrs import evolve, frozen

from evidence.gate import trees
from evidence.gate.facts import GateRun
from evidence.gate.store_contents import unreviewed_files
from evidence.history.packets import OpenPacket
from evidence.history.signers import Signers
from evidence.model.commits import Approval
from evidence.tree.snapshot import Snapshot
from evidence.trust import gate
from evidence.trust.policy import ReviewStatus


@frozen(kw_only=True)
class Acceptance:
    approvals: tuple[Approval, ...]
    self_reviewed: bool
    carried: bool = False
    unshown: tuple[str, ...] = ()


def as_of(signers: Signers, time: str) -> Signers:
    """The signers at a past time: a key that has expired since was in service then."""
    grants = (
        evolve(grant, valid_before=None) if (grant.valid_before or "") > time else grant
        for grant in signers.grants
        if (grant.valid_after or "") <= time
    )
    return evolve(signers, grants=tuple(grants))


class PastGate(GateRun):
    """The gate on a checkout of one commit. It raises `Refused` as the gate does."""

    def acceptance(self, tree: Snapshot, commit: str) -> Acceptance:
        """Who accepted the change from the base to this commit."""
        opened = self.find_packet(tree)
        unshown = self.check_merge(opened, tree)
        reviews = [step.review(self.ledger) for step in self._steps(opened)]
        return self._accepted(reviews, unshown)

    def check_record(self, tree: Snapshot | None = None) -> None:
        """Refuse what came into `.evidence/` unreviewed and, given the tree, into the rules."""
        merge = gate.MergeFacts(
            rule_changes=self._rule_changes(tree) if tree else (),
            retirements=self._new_retirements(),
            promotions=self._new_promotions(),
            unreviewed_files=unreviewed_files(self.ledger, self._base, self._archived),
            gaps=(),
        )
        gate.check_record(self._context, merge)

    def _accepted(
        self, reviews: Iterable[ReviewStatus], unshown: tuple[str, ...] = ()
    ) -> Acceptance:
        approvals = (
            Approval(reviewer=a.signer.name, packet=a.body.packet, entry=a.id, time=a.body.time)
            for review in reviews
            for a in review.approvals
        )
        return Acceptance(
            approvals=tuple(dict.fromkeys(approvals)),
            self_reviewed=not self._signers.checked,
            unshown=unshown,
        )

    def _steps(self, last: OpenPacket) -> Iterator[OpenPacket]:
        """This packet, and those accepted since the base that lead up to it."""
        others = [o for o in self._newly_decided() if o.packet.id != last.packet.id]
        steps = [last]
        for step in steps:
            yield step
            starts = {link.before for link in self._diffs.links(step.packet)}
            for other in list(others):
                ends = {state.inventory for state in trees.after_states(other.packet)}
                if starts & ends and other.packet.run.is_try and self._passes(other):
                    others.remove(other)
                    steps.append(other)
