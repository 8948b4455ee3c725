"""`evidence review` and `evidence promote`."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from evidence.api.arguments import many, one_of
from evidence.gate.proposals import Proposals
from evidence.gate.standards import laxities
from evidence.history.baselines import baseline_of, believed, restore
from evidence.history.entries import now, sign_entry
from evidence.history.ledger import Ledger
from evidence.history.packets import OpenPacket, decision_view
from evidence.history.project import CONTRACT, Project, StrPath
from evidence.model import limits
from evidence.model.codec import nearest, sha256
from evidence.model.errors import InvalidInput, Refused
from evidence.model.ledger import Choice, Decision, Move, Promotion
from evidence.model.records import Record
from evidence.model.results import BaselineChange, Promoted, Reviewed
from evidence.model.run import SuiteRun
from evidence.model.text import some, storable
from evidence.tree.hashing import hash_file
from evidence.trust import policy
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
    choice = Choice(decision)
    case, store = opened.case(), opened.store
    signing, reviewer = opened.reviewer(key)
    waived: tuple[str, ...] = ()
    if choice is Choice.ACCEPT:
        if refusal := policy.unacceptable(case):
            raise refusal
        Proposals(opened.project.root).require_true(opened.packet)
        waived = matching(case.records, globs)
        if refusal := policy.objection(case, reviewer, waived, notes):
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
        )
        envelope = sign_entry(body, signing)
        # The archive comes first, so that no decision names a packet that is lost.
        store.keep(opened.packet)
        ledger.add(envelope)
    signed = Signed(envelope.id, body, reviewer)
    return Reviewed(view=opened.view(ledger), decision=decision_view(signed), archive=archive)


def matching(records: Sequence[Record], globs: Sequence[str]) -> tuple[str, ...]:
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
    if opened.packet.run.command == "try":
        raise Refused(
            "A packet from `evidence try` is never promoted: it has no suite to be compared in.",
            "Write the change as a suite, and use `evidence run`.",
        )
    chosen = _chosen(opened.packet.run.suites, set(many(suites)))
    with opened.store.writing():
        ledger = opened.ledger()
        done = {suite for found in opened.promotions(ledger) for suite in found.body.baselines}
        again = [suite for suite in chosen if suite.name in done]
        if restored := restore(ledger, opened.packet, again):
            entry = next(iter(restored.values())).id
            moves = {suite: found.body.baselines[suite] for suite, found in restored.items()}
        elif again and again == chosen:
            raise Refused(
                "The packet is already promoted.", "To move a baseline again, run `evidence run`."
            )
        else:
            fresh = [suite for suite in chosen if suite.name not in done]
            entry, moves = _move(opened, ledger, fresh, None if key is None else Path(key))
    changes = (_change(opened, suite, move, bool(restored)) for suite, move in moves.items())
    return Promoted(view=opened.view(ledger), entry=entry, baselines=tuple(changes))


def _chosen(suites: Sequence[SuiteRun], names: set[str]) -> list[SuiteRun]:
    held = [suite.name for suite in suites]
    if unknown := sorted(names.difference(held)):
        raise InvalidInput(f"The packet has no suite `{unknown[0]}`.", nearest(unknown[0], held))
    return [suite for suite in suites if not names or suite.name in names]


def _move(
    opened: OpenPacket, ledger: Ledger, suites: Sequence[SuiteRun], key: Path | None
) -> tuple[str, dict[str, Move]]:
    packet, store = opened.packet, opened.store
    # 1. The rules and the suites on disk are those that were run.
    signed = _defining_files(opened, suites)
    policy.require_unchanged(signed, {name: _digest(opened.project.root / name) for name in signed})
    # 2. Whichever contract it ran under, it was held to all that the default one demands.
    if lax := list(laxities(packet, opened.project.contract().rules)):
        raise Refused(
            f"The packet was made under a laxer contract than {CONTRACT}: {'; '.join(lax)}.",
            "Run again without --contract, or with one that demands as much, and review that.",
        )
    # 3. The packet has its approvals, and nobody holds it.
    case, standing = opened.case(ledger), opened.standing(ledger)
    policy.require_accepted(case, standing)
    # 4. It covers each suite whole, and was compared with the baseline that it replaces.
    files = store.read_baselines()
    for suite in suites:
        policy.require_promotable(suite, believed(ledger, suite.name, files))
    # 5. Whoever promotes is a reviewer.
    signing, promoter = opened.reviewer(key)

    baselines = {suite.name: baseline_of(packet, suite) for suite in suites}
    for name, data in baselines.items():
        if data and len(data) > limits.BASELINE.most:
            raise Refused(
                f"The baseline of `{name}` would be larger than the limit of "
                f"{limits.BASELINE.most >> 20} MiB.",
                "Split the suite.",
            )
    after = {name: sha256(data) for name, data in baselines.items() if data}
    body = Promotion(
        parents=ledger.heads(),
        signer=promoter.key,
        time=now(),
        packet=packet.id,
        baselines={
            suite.name: Move(
                before=suite.baseline,
                after=after.get(suite.name),
                supersedes=tuple(tip.id for tip in ledger.latest_promotions(suite.name)),
            )
            for suite in suites
        },
        approvals=tuple(sorted(approval.id for approval in standing.approvals)),
        contract=sha256(packet.contract_data),
        rules=case.rules,
        signers=opened.signers.text,
        earlier=ledger.latest_claims(),
    )
    envelope = sign_entry(body, signing)
    if not store.archive_file(packet.id).exists():
        store.keep(packet)
    store.stage(envelope.id, baselines)
    ledger.add(envelope)
    return envelope.id, body.baselines


def _defining_files(opened: OpenPacket, suites: Sequence[SuiteRun]) -> dict[str, str | None]:
    """Digests by path, with None for a file that the run found absent."""
    packet = opened.packet
    files: dict[str, str | None] = {CONTRACT: None}
    if packet.run.contract is not None:
        files = {packet.run.contract: sha256(packet.contract_data)}
    for suite in suites:
        files.setdefault(f"scenarios/{suite.name}/suite.toml", None)
        files.update(suite.files)
    return files


def _digest(path: Path) -> str | None:
    return hash_file(path.resolve()) if path.is_file() else None


def _change(opened: OpenPacket, suite: str, move: Move, restored: bool) -> BaselineChange:
    return BaselineChange(
        suite=suite,
        action="restored" if restored else move.action,
        path=opened.store.baseline_file(suite),
        digest=move.after,
        scenarios=sum(r.is_scenario and r.suite == suite for r in opened.packet.records),
    )
