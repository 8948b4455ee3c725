"""A packet as the predicate of an in-toto Statement, and what `attest` prints."""

from collections.abc import Iterable

from evidence.model.attestation import Attestation, Attested, AttestedDecision, Subject
from evidence.model.codec import Table, converter, sha256
from evidence.model.findings import Outcome
from evidence.model.records import Record
from evidence.model.results import PacketView, ReviewState
from evidence.model.run import Status
from evidence.packet.layout import CONTRACT
from evidence.report import documents, terminal
from evidence.report.model import Report
from evidence.report.screen import STYLES, Screen
from evidence.report.wording import typed_path
from evidence.trust.policy import ReviewStatus


def predicate(
    view: PacketView,
    review: ReviewStatus,
    *,
    heads: Iterable[str],
    added: Iterable[Subject],
    time: str,
) -> Attestation:
    run, tested = view.run, Report.of(view).tested
    return Attestation(
        packet=view.id,
        time=time,
        command=run.command,
        status=run.status,
        tested=tested.document if tested else None,
        advisories=sum(len(record.advisories) for record in view.records if record.is_scenario),
        review=view.review,
        accepted=review.state is ReviewState.ACCEPTED,
        reviewers=tuple(sorted(approval.signer.name for approval in review.approvals)),
        approvals_needed=review.needed,
        decisions=tuple(
            AttestedDecision(
                entry=one.entry,
                reviewer=one.reviewer,
                decision=one.decision,
                waived=one.waived,
                time=one.time,
                packet=one.packet,
            )
            for one in view.decisions
        ),
        ledger_heads=tuple(heads),
        self_reviewed=view.self_reviewed,
        signer=view.signer,
        trust=view.trust,
        key_retired=view.key_retired,
        isolation=run.isolation,
        source=run.source,
        partial_suites=tuple(suite.name for suite in run.suites if suite.partial),
        added_subjects=tuple(subject.name for subject in added),
        results_digest=run.results_digest,
        counters=run.counters,
        authority=run.authority,
        limitations=run.limitations,
    )


def test_result(view: PacketView, contract: bytes) -> Table:
    """in-toto's Test Result v0.1, with each scenario and control as a test. Reviews don't enter."""
    tests: dict[str, list[str]] = {"passedTests": [], "warnedTests": [], "failedTests": []}
    for record in view.records:
        if record.applies:
            tests[_list_of(record)].append(record.name)
    passed = "WARNED" if tests["warnedTests"] else "PASSED"
    files = {CONTRACT: sha256(contract)}
    for suite in view.run.suites:
        files |= suite.files
    return {
        "result": passed if view.run.status is Status.PASSED else "FAILED",
        "configuration": [Subject(name, {"sha256": digest}) for name, digest in files.items()],
        **tests,
    }


def _list_of(record: Record) -> str:
    if not record.passed:
        return "failedTests"
    if record.skip_reason is not None:
        return "warnedTests"
    # What a control or an expected stop reports is its purpose, and no warning.
    ordinary = record.is_scenario and record.expected is Outcome.CLEAN
    doubts = ordinary and (record.advisories or record.observation().failing)
    return "warnedTests" if doubts else "passedTests"


def document(result: Attested) -> Table:
    return documents.packet(result.view) | {
        "attestation": str(result.attestation),
        "predicate_type": result.predicate_type,
        "subjects": converter.unstructure(result.subjects),
        "commit": result.commit,
        "keyid": result.keyid,
        "timestamp": result.timestamp and str(result.timestamp),
    }


def attested(screen: Screen, result: Attested) -> None:
    report = Report.of(result.view)
    screen.fact("Wrote", typed_path(result.attestation))
    screen.fact("Type", result.predicate_type)
    screen.fact("Subjects", ", ".join(subject.name for subject in result.subjects))
    if result.commit:
        screen.fact("Commit", result.commit)
    elif result.view.run.source.commit:
        why = "none is known to hold the judged tree. Once one does, attest again to name it."
        screen.fact("Commit", why, "yellow")
    screen.fact("Key id", result.keyid)
    if result.timestamp:
        screen.fact("Timestamp", typed_path(result.timestamp))
    screen.fact("Status", f"{report.verdict}: {report.headline}", STYLES[report.verdict_tone])
    terminal.review_state(screen, result.view)
    screen.print()
    screen.say("An attestation grants nothing, and is no decision.")
