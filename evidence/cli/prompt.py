"""Asking for a review decision on a terminal. Only `review` pays for these imports."""

import sys
from collections.abc import Sequence
from pathlib import Path

from evidence.api import reports
from evidence.api.review import decide, matching
from evidence.cli.streams import typed
from evidence.history.packets import OpenPacket
from evidence.history.project import Project
from evidence.model.errors import InvalidInput, Refused
from evidence.model.results import Reviewed
from evidence.report import advice, inert, terminal, wording
from evidence.report.screen import Screen
from evidence.trust import policy

_NOTHING = "Nothing was recorded."


def prompt_for_decision(
    packet: str | None, notes: str, waive: Sequence[str], key: Path | None, as_json: bool
) -> Reviewed:
    """Show the packet, ask for a decision with its notes and waivers, and sign it."""
    # Opened once: what is signed is what was shown, wherever `latest` points by then.
    opened = OpenPacket.find(packet, Project.find())
    view, obstacle = opened.view(opened.ledger()), policy.unacceptable(opened.facts())
    report = reports.verified_report(opened.packet, view)
    failed = [record.name for record in report.failed]
    if not (sys.stdin.isatty() and (sys.stderr if as_json else sys.stdout).isatty()):
        keyed = ["--key", str(key)] if key else []
        start = ["review", wording.typed_path(view.packet)]
        forms = advice.decisions(report, acceptable=obstacle is None).values()
        raise InvalidInput(
            "There is no terminal to ask on, so give --decision:",
            "\n".join(f"  evidence {inert.command([*start, *form, *keyed])}" for form in forms),
        )
    screen = Screen(stderr=as_json)
    diffs = reports.diffs_to_apply(report.records)
    terminal.briefing(screen, report, diffs, obstacle.problem if obstacle else None)
    offered = ["defer", "reject"] if obstacle else ["accept", "defer", "reject"]
    while (choice := _ask(screen, f"Type {', '.join(offered)} or quit: ").lower()) not in offered:
        if choice in ("q", "quit"):
            raise Refused(_NOTHING)
    globs = list(waive) if choice == "accept" else []
    needs_notes = choice == "accept" and bool(failed)
    if needs_notes:
        globs = _waivers(screen, opened, failed, globs)
    while not notes.strip():
        notes = _ask(screen, "Why is it acceptable? " if needs_notes else "Notes (optional): ")
        if not needs_notes:
            break
    return decide(opened, choice, notes, globs, key)


def _waivers(
    screen: Screen, opened: OpenPacket, failed: Sequence[str], globs: list[str]
) -> list[str]:
    while left := sorted(set(failed).difference(matching(opened.packet.records, globs))):
        screen.bullets(left, "Neither passed nor waived")
        glob = _ask(screen, "Waive which (SUITE/ID or a glob; Enter gives up)? ")
        if not glob:
            raise Refused(_NOTHING)
        try:
            matching(opened.packet.records, [glob])
        except InvalidInput as error:
            screen.say(error.problem, "yellow")
        else:
            globs.append(glob)
    return globs


def _ask(screen: Screen, prompt: str) -> str:
    screen.print(prompt, style="bold", end="", soft_wrap=True)
    line = sys.stdin.buffer.readline()
    if not line:
        raise Refused(_NOTHING)
    return typed(line.decode(errors="surrogateescape")).strip()
