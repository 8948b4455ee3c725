"""A `try` packet on a terminal: did the change do only what it says, and would the tests know?"""

from evidence.model.details import ChangeDetails
from evidence.model.outcomes import Outcome, Rule
from evidence.model.patterns import outside
from evidence.model.records import Record
from evidence.model.results import PacketView
from evidence.model.run import Status
from evidence.model.text import counted, some
from evidence.report import terminal, wording
from evidence.report.screen import STYLES, Screen

_LINES = 12


def packet(screen: Screen, view: PacketView) -> None:
    """The answer comes last, where it is still on the screen."""
    records = {record.id: record for record in view.records}
    change, canary = records.get("try"), records.get("control-regression")
    if change is None or canary is None:
        terminal.packet(screen, view)
        return
    controls = [record for record in view.records if record.is_control]
    screen.fact("Source", wording.source(view.run))
    screen.fact("Isolation", wording.isolation(view.run))
    terminal.standing(screen, view)
    # Controls need a clean change, and the findings say well enough that this is none.
    unproven = [text for text in view.run.limitations if "no scenario measured clean" not in text]
    screen.bullets(wording.first(unproven, _LINES), "Not proven")
    screen.bullets(wording.first(change.notes, _LINES), "Notes")
    findings = wording.reasons(change)
    for control in controls:
        if not control.passed:
            findings += [f"{control.id}: {reason}" for reason in wording.reasons(control)]
    screen.bullets(wording.first(findings, _LINES), "Findings")
    screen.print()
    if isinstance(change.details, ChangeDetails):
        screen.fact("Change", wording.clipped(change.details.candidate, 200))
    screen.fact("Files", _files(change))
    screen.fact("Tests", _tests(change))
    screen.fact("Canary", _canary(change, canary), "" if canary.passed else STYLES["failed"])
    screen.fact("Status", _status(view, change, controls), STYLES[view.run.status])


def _files(change: Record) -> str:
    if not change.writes:
        return "none changed"
    strays = outside(change.scope, change.writes)
    where = f"{len(strays):,} outside the scope" if strays else "all in scope"
    names = list(dict.fromkeys([*strays, *change.writes]))
    return f"{len(names):,} changed, {where}: {some(names)}"


def _tests(change: Record) -> str:
    tests = change.details.tests if isinstance(change.details, ChangeDetails) else None
    if tests is None:
        if "full_proof" not in change.metrics:
            return "not run on the changed code"
        ended = "passed" if change.metrics["full_proof"] else "did not pass"
        return f"the proofs {ended}, and gave no per-test results"
    before = f"{tests.passed_before:,} passed, {tests.failed_before:,} failed"
    return f"before: {before}; after: {tests.passed_after:,} passed, {tests.failed_after:,} failed"


def _canary(change: Record, canary: Record) -> str:
    if change.outcome is not Outcome.CLEAN:
        return "not run: it needs a change with no findings"
    if canary.skip_reason:
        return f"not run: {canary.skip_reason}"
    if canary.passed:
        return "caught: the proofs fail when the changed code is broken on purpose"
    if any(finding.rule is Rule.PROOF_BLIND for finding in canary.findings):
        return "MISSED: the proofs still pass when the changed code is broken on purpose"
    return f"could not tell: it came out {canary.outcome}"


def _status(view: PacketView, change: Record, controls: list[Record]) -> str:
    status = view.run.status
    if status is Status.PASSED:
        return f"{status}: no findings"
    if not change.passed:
        kind = "" if change.outcome.value == status.value else f"{change.outcome}, "
        return f"{status}: {kind}{counted(len(change.findings), 'finding')}"
    missed = some([control.id for control in controls if not control.passed])
    return f"{status}: the change has no findings, but {missed} did not pass"
