"""What a reviewer sees before being asked."""

import os
import pydoc
from collections.abc import Iterator, Mapping

from evidence.model.results import PacketView
from evidence.model.text import counted
from evidence.report import advice, proposal, terminal, wording
from evidence.report import terminal as diff
from evidence.report.screen import Screen

_LINES = 40
NO_BRANCH_DIFF = (
    "A packet from `run` shows no diff of the files that the branch changed. Unless the contract "
    "sets `require_diff`, its acceptance passes the gate all the same."
)


def changes(screen: Screen, diffs: Mapping[str, bytes]) -> None:
    """Through the user's pager, if they don't fit on the screen."""
    with screen.capture() as captured:
        for name, data in diffs.items():
            screen.heading(f"The diff of {name}")
            diff.git_diff(screen, data)
    text = captured.get()
    if text.count("\n") < screen.height or screen.stderr:
        screen.file.write(text)
    else:
        # As git sets it: keep the colours, and leave the text on the screen.
        os.environ.setdefault("LESS", "FRX")
        pydoc.pager(text)
    screen.print()


def findings(screen: Screen, view: PacketView, answer_diffs: Mapping[str, str]) -> None:
    proposal.packet(screen, view, answer_diffs)
    if any(suite.baseline for suite in view.run.suites):
        moves = list(_moves(view)) or ["no outcome or metric differs"]
        screen.bullets(wording.first(moves, _LINES), "Change from the baseline")


def _moves(view: PacketView) -> Iterator[str]:
    compared = {suite.name for suite in view.run.suites if suite.baseline}
    for record in wording.worst_first(view.records):
        then, now = record.baseline, record.observation()
        if record.is_control or record.suite not in compared:
            continue
        if not record.is_scenario or then is None:
            yield f"{record.name}: {'new' if record.is_scenario else 'gone'}"
            continue
        if then.definition != now.definition:
            yield f"{record.name}: redefined"
        if then.outcome is not now.outcome:
            yield f"{record.name}: {then.outcome} → {now.outcome}"
        for name in sorted(then.metrics.keys() | now.metrics.keys()):
            old, new = then.metrics.get(name), now.metrics.get(name)
            if old != new:
                yield f"{record.name}: {name} " + f"{old} → {new}".lower()


def choices(screen: Screen, view: PacketView, obstacle: str | None) -> None:
    screen.heading(f"Your decision on packet {view.id[:12]} will be signed and kept in .evidence/.")
    opens = "its diff counts at the gate"
    if view.run.command == "run":
        opens = "`evidence promote` may make it the baseline"
    accept = f"approves it. With {counted(view.approvals_needed, 'approval')}, {opens}."
    if failed := sum(not record.passed for record in view.records):
        accept += f" You must waive {counted(failed, 'record')}, and say why."
    screen.fact("accept", f"not possible. {obstacle}" if obstacle else accept)
    screen.fact("defer", "not yet: holds it, whoever else accepts, until you decide again.")
    screen.fact("reject", "no: holds it in the same way.")
    screen.fact("quit", "records nothing.")
    if view.run.command == "run":
        screen.say(NO_BRANCH_DIFF, "yellow")
    screen.say("No choice applies a change or moves a baseline.")


def commands(view: PacketView, *, acceptable: bool) -> Iterator[list[str]]:
    start = ["review", terminal.near(view.packet), "--decision"]
    failed = [record for record in view.records if not record.passed]
    if acceptable:
        yield [*start, "accept", *([*advice.waivers(failed), "--notes", "WHY"] if failed else [])]
    for choice in ("defer", "reject"):
        yield [*start, choice, "--notes", "WHY"]
