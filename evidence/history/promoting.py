"""Making an accepted packet the baseline of its suites."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from evidence.history.baselines import restore, verified_digest
from evidence.history.entries import now, sign_entry
from evidence.history.ledger import Ledger
from evidence.history.packets import OpenPacket
from evidence.history.project import CONTRACT, StrPath
from evidence.history.timestamps import stamp_entry
from evidence.model import limits
from evidence.model.codec import nearest, sha256
from evidence.model.errors import EvidenceError, InvalidInput, Refused
from evidence.model.ledger import Move, Promotion
from evidence.model.results import BaselineChange, Promoted, Timestamp
from evidence.model.run import SuiteRun
from evidence.tree.hashing import hash_file
from evidence.trust import policy, promotions


def promote_packet(
    opened: OpenPacket, names: Iterable[str], key: StrPath | None, timestamp: str | None = None
) -> Promoted:
    """Promote the named suites, or all. Where that was done, restore their spoiled baselines."""
    if opened.packet.run.is_try:
        raise Refused(
            "A packet from `evidence try` is never promoted: it has no suite to be compared in.",
            "Write the change as a suite, and use `evidence run`.",
        )
    chosen = _chosen(opened.packet.run.suites, set(names))
    stamped = None
    with opened.store.writing():
        ledger = opened.ledger()
        done = {suite for found in opened.promotions(ledger) for suite in found.body.baselines}
        again = [suite for suite in chosen if suite.name in done]
        if restored := restore(ledger, opened.packet, again):
            entry = next(iter(restored.values()))
            moves = {s: ledger.promotions[s][id].baselines[s] for s, id in restored.items()}
        elif again and again == chosen:
            raise Refused(
                "The packet is already promoted.", "To move a baseline again, run `evidence run`."
            )
        else:
            fresh = [suite for suite in chosen if suite.name not in done]
            entry, moves, stamped = _sign_promotion(opened, ledger, fresh, key, timestamp)
    changes = (_change(opened, suite, move, bool(restored)) for suite, move in moves.items())
    return Promoted(
        view=opened.view(ledger), entry=entry, baselines=tuple(changes), timestamp=stamped
    )


def awaiting_promotion(opened: OpenPacket, ledger: Ledger) -> dict[str, EvidenceError | None]:
    """Each suite that is not yet promoted, with what would stop that once it is accepted."""
    done = {suite for found in opened.promotions(ledger) for suite in found.body.baselines}
    files = opened.store.read_baselines()

    def refusal(suite: SuiteRun) -> EvidenceError | None:
        try:
            _require_same_rules(opened, [suite])
            promotions.require_promotable(suite, verified_digest(ledger, suite.name, files))
        except EvidenceError as error:
            return error
        return None

    return {one.name: refusal(one) for one in opened.packet.run.suites if one.name not in done}


def _chosen(suites: Sequence[SuiteRun], names: set[str]) -> list[SuiteRun]:
    held = [suite.name for suite in suites]
    if unknown := sorted(names.difference(held)):
        raise InvalidInput(f"The packet has no suite `{unknown[0]}`.", nearest(unknown[0], held))
    return [suite for suite in suites if not names or suite.name in names]


def _sign_promotion(
    opened: OpenPacket,
    ledger: Ledger,
    suites: Sequence[SuiteRun],
    key: StrPath | None,
    timestamp: str | None,
) -> tuple[str, dict[str, Move], Timestamp | None]:
    packet, store = opened.packet, opened.store
    # 1. It was made under the rules and the suites that are on disk.
    _require_same_rules(opened, suites)
    # 2. The packet has its approvals, and nobody holds it.
    facts, review = opened.facts(ledger), opened.review(ledger)
    policy.require_accepted(facts, review)
    # 3. It covers each suite whole, and was compared with the baseline that it replaces.
    files = store.read_baselines()
    for suite in suites:
        promotions.require_promotable(suite, verified_digest(ledger, suite.name, files))
    # 4. Whoever promotes is a reviewer.
    signing, promoter = opened.reviewer(key)

    baselines = {suite.name: promotions.baseline_of(packet, suite) for suite in suites}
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
                supersedes=tuple(ledger.in_force(suite.name)),
            )
            for suite in suites
        },
        approvals=tuple(sorted(approval.id for approval in review.approvals)),
        contract=sha256(packet.contract_data),
        rules=facts.rules,
        signers=opened.signers.text,
    )
    envelope = sign_entry(body, signing)
    stamped = stamp_entry(timestamp, envelope, store)
    if not opened.project.archive.has(packet.id):
        opened.project.archive.keep(packet)
    store.stage(envelope.id, baselines)
    ledger.add(envelope)
    return envelope.id, body.baselines, stamped


def _require_same_rules(opened: OpenPacket, suites: Sequence[SuiteRun]) -> None:
    # The rules and the suites on disk are those that were run.
    signed = _defining_files(opened, suites)
    policy.require_unchanged(signed, {name: _digest(opened.project.root / name) for name in signed})
    # Whichever contract it ran under, it was held to all that the default one demands.
    if unmet := policy.unmet_demands(opened.packet, opened.project.contract().rules):
        raise Refused(
            f"The packet was made under a laxer contract than {CONTRACT}: {'; '.join(unmet)}.",
            "Run again without --contract, or with one that demands as much, and review that.",
        )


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
