"""`evidence review` and `evidence promote`."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from evidence.api.arguments import many, one_of
from evidence.gate.proposals import ProposedDiffs
from evidence.history.entries import now, sign_entry
from evidence.history.packets import OpenPacket, decision_view
from evidence.history.project import Project, StrPath
from evidence.history.promoting import promote_packet
from evidence.model.errors import InvalidInput
from evidence.model.ledger import Choice, Decision
from evidence.model.records import Record
from evidence.model.results import Promoted, Reviewed
from evidence.model.text import some, storable
from evidence.trust import policy
from evidence.trust.gate import require_true_diffs
from evidence.trust.policy import Signed


def review(
    packet: StrPath | None = None,
    *,
    decision: str,
    notes: str = "",
    waive: Iterable[str] = (),
    key: StrPath | None = None,
    project: StrPath | None = None,
) -> Reviewed:
    """Sign a decision (`accept`, `defer` or `reject`) on a packet, and archive the packet."""
    one_of(Choice, decision=str(decision))
    choice, globs = Choice(decision), many(waive)
    if globs and choice is not Choice.ACCEPT:
        raise InvalidInput("--waive only goes with --decision accept.", "Leave it out.")
    return decide(OpenPacket.find(packet, Project.find(project)), choice, notes, globs, key)


def decide(
    opened: OpenPacket, decision: str, notes: str, globs: Sequence[str], key: StrPath | None
) -> Reviewed:
    """Sign a decision on a packet that is already open."""
    choice = Choice(decision)
    facts, store = opened.facts(), opened.store
    signing, reviewer = opened.reviewer(key)
    waived: tuple[str, ...] = ()
    if choice is Choice.ACCEPT:
        if refusal := policy.unacceptable(facts):
            raise refusal
        require_true_diffs(ProposedDiffs(opened.project.root).false_diffs(opened.packet))
        waived = matching(facts.records, globs)
        refusal = policy.objection(facts, reviewer, waived, notes)
        if refusal and not policy.only_lifts(facts, opened.review(opened.ledger()), reviewer):
            raise refusal

    archive = store.archive_file(opened.packet.id)
    with store.writing():
        ledger = opened.ledger()
        # What would stop this decision from being read back stops it from being written.
        opened.view(ledger)
        body = Decision(
            parents=ledger.heads(),
            signer=reviewer.key,
            time=now(),
            packet=opened.packet.id,
            decision=choice,
            notes=storable(notes),
            waived=waived,
            pr_number=opened.packet.run.source.pr_number,
        )
        envelope = sign_entry(body, signing)
        # The archive comes first, so that no decision names a packet that is lost.
        store.keep(opened.packet)
        ledger.add(envelope)
    signed = Signed(envelope.id, body, reviewer)
    return Reviewed(view=opened.view(ledger), decision=decision_view(signed), archive=archive)


def matching(records: Sequence[Record], globs: Sequence[str]) -> tuple[str, ...]:
    """The names of the failed records that these `--waive` globs match."""
    failed = [record.name for record in records if not record.passed]
    waived: set[str] = set()
    for glob in globs:
        matched = [name for name in failed if fnmatchcase(name, glob)]
        if not matched:
            raise InvalidInput(
                f"--waive `{glob}` matches no record that has not passed.",
                f"Those are {some(failed, 10)}." if failed else "All have passed: leave it out.",
            )
        waived.update(matched)
    return tuple(sorted(waived))


def promote(
    packet: StrPath | None = None,
    *,
    suites: Iterable[str] = (),
    key: StrPath | None = None,
    project: StrPath | None = None,
) -> Promoted:
    """Make an accepted packet the baseline of its suites, or of those named: all or none."""
    opened = OpenPacket.find(packet, Project.find(project))
    return promote_packet(opened, many(suites), key)
