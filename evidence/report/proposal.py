"""A `try` packet on a terminal. Any other is passed on to `terminal`."""

from collections.abc import Mapping

from evidence.kinds.change.details import ChangeDetails
from evidence.model.records import Record
from evidence.model.results import PacketView
from evidence.model.run import Status
from evidence.model.text import counted, some
from evidence.report import terminal, trial, wording
from evidence.report.screen import STYLES, Screen

_LINES = 12


def packet(screen: Screen, view: PacketView, answer_diffs: Mapping[str, str]) -> None:
    """The answer comes last, where it is still on the screen."""
    if not (pair := trial.change_and_canary(view.run, view.records)):
        terminal.packet(screen, view, answer_diffs)
        return
    change, canary = pair
    controls = [record for record in view.records if record.is_control]
    screen.fact("Source", wording.source(view.run))
    screen.fact("Isolation", wording.isolation(view.run))
    terminal.standing(screen, view)
    # Never cut short: a line may be the only word of a file that the diff can't show.
    screen.bullets([*map(wording.clipped, trial.limitations(view.run))], "Not proven")
    screen.bullets(wording.first(change.notes, _LINES), "Notes")
    findings = wording.reasons(change)
    for control in controls:
        if not control.passed:
            findings += [f"{control.id}: {reason}" for reason in wording.reasons(control)]
    screen.bullets(wording.first(findings, _LINES), "Findings")
    screen.print()
    if isinstance(change.details, ChangeDetails):
        screen.fact("Change", wording.clipped(change.details.candidate, 200))
    screen.fact("Files", trial.files(change))
    screen.fact("Tests", trial.tests(change))
    style = "" if canary.passed else STYLES["failed"]
    screen.fact("Canary", trial.canary_result(change, canary), style)
    screen.fact("Status", _status(view, change, controls), STYLES[view.run.status])


def _status(view: PacketView, change: Record, controls: list[Record]) -> str:
    status = view.run.status
    if status is Status.PASSED:
        return f"{status}: no findings"
    if not change.passed:
        kind = "" if change.outcome.value == status.value else f"{change.outcome}, "
        return f"{status}: {kind}{counted(len(change.findings), 'finding')}"
    missed = some([control.id for control in controls if not control.passed])
    return f"{status}: the change has no findings, but {missed} did not pass"
