"""What `verify`, `review`, `promote` and `pin` did, on a terminal."""

from collections.abc import Sequence

from evidence.model.results import PinUpdate, Promoted, Reviewed, Verified
from evidence.model.text import counted, some
from evidence.report import advice, terminal
from evidence.report.briefing import NO_BRANCH_DIFF
from evidence.report.screen import Screen
from evidence.report.terminal import near


def verification(screen: Screen, result: Verified) -> None:
    screen.fact("Verified", f"the signature and {counted(result.files, 'file')}", "green")
    if result.tree:
        screen.fact("Tree", f"{near(result.tree)} is in the packet's after state", "green")
    if result.required:
        rules = f", against {result.base[:12]}" if result.base else ""
        screen.fact("Gate", f"passed: the packet is {result.required}{rules}", "green")
    if earlier := [path for path in result.outside_diff if path not in result.unshown]:
        why = "shown by other accepted packets, or changed only on the base"
        screen.fact("Elsewhere", f"{why}: {some(earlier)}")
    if result.unshown:
        unseen = f"changed since the base, and no accepted diff shows them: {some(result.unshown)}"
        screen.fact(
            "Note", f"{unseen}. `require_diff = true` in the contract refuses this.", "yellow"
        )
    terminal.summary(screen, result.view)


def review(screen: Screen, result: Reviewed) -> None:
    screen.fact("Recorded", f"{result.decision.decision}, of a run that {_ended(result)}", "bold")
    screen.fact("Archive", near(result.archive))
    if result.view.run.command == "run" and result.decision.decision == "accept":
        screen.fact("Note", NO_BRANCH_DIFF, "yellow")
    terminal.standing(screen, result.view)
    advice.next_step(screen, result.view)


def _ended(result: Reviewed) -> str:
    status = result.view.run.status
    return "ended in an error" if status == "error" else status


def promotion(screen: Screen, result: Promoted) -> None:
    for change in result.baselines:
        size = f", {counted(change.scenarios, 'scenario')}" if change.digest else ""
        screen.fact("Baseline", f"{change.action} {near(change.path)}{size}", "green")
    terminal.standing(screen, result.view)
    screen.heading("Next, commit .evidence/ so that other clones compare with it too.")


def pins(screen: Screen, updates: Sequence[PinUpdate]) -> None:
    changed = [update for update in updates if update.old != update.new]
    for update in changed:
        old = update.old[:12] if update.old else "not pinned"
        screen.say(f"{update.suite}: {update.path}: {old} -> {update.new[:12]}")
    screen.say(f"Updated {counted(len(changed), 'pin')}." if changed else "No pin needed updating.")
