"""The commands `review`, with its prompt, and `promote`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import typer

import evidence
from evidence.api import reports
from evidence.api.review import decide, matching
from evidence.cli import options
from evidence.cli.output import print_json
from evidence.cli.streams import typed
from evidence.history.packets import OpenPacket
from evidence.history.project import Project
from evidence.model.errors import InvalidInput, Refused
from evidence.model.results import Reviewed
from evidence.report import briefing, inert
from evidence.report.screen import Screen
from evidence.trust import policy

_NOTHING = "Nothing was recorded."


def prompt_for_decision(
    packet: str | None, notes: str, waive: Sequence[str], key: Path | None, as_json: bool
) -> Reviewed:
    # Opened once: what is signed is what was shown, wherever `latest` points by then.
    opened = OpenPacket.find(packet, Project.find())
    view, obstacle = opened.view(opened.ledger()), policy.unacceptable(opened.facts())
    failed = [record.name for record in view.records if not record.passed]
    if not (sys.stdin.isatty() and (sys.stderr if as_json else sys.stdout).isatty()):
        keyed = ["--key", str(key)] if key else []
        forms = briefing.commands(view, acceptable=obstacle is None)
        raise InvalidInput(
            "There is no terminal to ask on, so give --decision:",
            "\n".join(f"  evidence {inert.command([*form, *keyed])}" for form in forms),
        )
    screen = Screen(stderr=as_json)
    changed = reports.with_diffs(view.records)
    briefing.changes(screen, {r.name: reports.diff_of(opened.packet, r) for r in changed})
    briefing.findings(screen, view, reports.diffs_of(opened.packet))
    briefing.choices(screen, view, obstacle.problem if obstacle else None)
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


def review(
    packet: options.Packet = None,
    *,
    decision: Annotated[
        Literal["accept", "defer", "reject"] | None,
        typer.Option(help="Your decision. Without it, a terminal asks."),
    ] = None,
    notes: Annotated[
        str, typer.Option(metavar="TEXT", help="Why. Needed to accept a failed packet.")
    ] = "",
    waive: Annotated[
        list[str] | None,
        typer.Option(metavar="GLOB", help="Accept a SUITE/ID that has not passed. Repeatable."),
    ] = None,
    key: options.Key = None,
    as_json: options.Json = False,
) -> None:
    """Sign a decision on a packet, and archive it.

    The decision goes into the ledger in .evidence/. No baseline moves.

    \b
    Examples:
      evidence review
      evidence review --decision accept
      evidence review --decision defer --notes 'Waiting for the next release'
      evidence review --decision accept --waive 'formatter/no_op' --notes 'Known'
    """
    from evidence.report import documents, results
    from evidence.report.screen import Screen

    notes = typed(notes)
    if decision is None:
        result = prompt_for_decision(packet, notes, waive or (), key, as_json)
    else:
        result = evidence.review(packet, decision=decision, notes=notes, waive=waive or (), key=key)
    if as_json:
        print_json(documents.review(result))
    else:
        results.review(Screen(), result)


def promote(
    packet: options.Packet = None,
    suites: options.Suites = None,
    key: options.Key = None,
    as_json: options.Json = False,
) -> None:
    """Make an accepted packet the baseline.

    Refuses unless the packet verifies, has its approvals, covers each suite
    whole, was compared with the current baseline, and used the contract and
    suite files that are on disk.

    \b
    Examples:
      evidence promote
      evidence promote 3f9c2a --suite formatter
    """
    from evidence.report import documents, results
    from evidence.report.screen import Screen

    result = evidence.promote(packet, suites=suites or (), key=key)
    if as_json:
        print_json(documents.promotion(result))
    else:
        results.promotion(Screen(), result)
