"""The holds that a branch can't shed, by deleting them or by not naming its pull request."""

from collections.abc import Iterable, Sequence

from attrs import frozen

from evidence.model.errors import Refused
from evidence.model.ledger import Decision
from evidence.trust import policy
from evidence.trust.policy import EntriesById, PacketFacts, Signed


@frozen
class DroppedHold:
    """A defer or reject that a commit of the branch has, and the tree lacks."""

    hold: Signed[Decision]
    path: str
    commit: str


def require_none_dropped(pr_number: int | None, dropped: Iterable[DroppedHold]) -> None:
    """Refuse a branch that deleted a hold, unless that is known to be on another pull request."""
    for found in dropped:
        body = found.hold.body
        if not (pr_number and body.pr_number) or pr_number == body.pr_number:
            raise Refused(
                f"The branch deleted a {body.decision} by {found.hold.signer.name}, on packet "
                f"{body.packet[:12]}.\nmissing: {found.path}",
                f"Restore the review with `git restore --overlay --source {found.commit[:12]} -- "
                ".evidence/ledger .evidence/archive`. Only that reviewer lifts it, by accepting.",
            )


def require_lifted(
    facts: PacketFacts,
    decisions: Sequence[Signed[Decision]],
    history: EntriesById,
    changes: Iterable[Sequence[Signed[Decision]]],
) -> None:
    """Refuse a packet whose branch brings a hold, where either of them names no pull request.

    `changes` gives the decisions on each change that the branch has a new hold on.
    """
    for related in changes:
        for hold in policy.review_status(facts, decisions, history, related).holds:
            if not hold.body.pr_number:
                raise Refused(
                    f"The branch has a standing {hold.body.decision} by {hold.signer.name} on "
                    f"packet {hold.body.packet[:12]}, which changes some of the same files.",
                    f"Only the same reviewer lifts that: `{facts.accept_command}`.",
                )
            raise Refused(
                f"The branch has a standing {hold.body.decision} by {hold.signer.name} on pull "
                f"request {hold.body.pr_number}, and the packet names no pull request.",
                "That reviewer lifts it by accepting. If this is another pull request, run again "
                "with its --pr-number.",
            )
