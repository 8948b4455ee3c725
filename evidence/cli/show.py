import sys
from pathlib import Path
from typing import Annotated

import typer

import evidence
from evidence.cli import options
from evidence.cli.output import print_bytes, print_json, print_packet
from evidence.model.errors import InvalidInput


def show(
    packet: options.Packet = None,
    scenario: Annotated[
        str | None, typer.Option(metavar="ID", help="One record in full, by ID or SUITE/ID.")
    ] = None,
    diff: Annotated[
        bool, typer.Option("--diff", help="Print the change, for reading or for `git apply`.")
    ] = False,
    html: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write a page, with the decisions so far."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Check a packet, and show its records and its review.

    Exits 0 if the packet is intact, whether or not its run passed.

    \b
    Examples:
      evidence show
      evidence show --scenario formatter/oracle
      evidence show --diff | git apply
      evidence show --html build/review.html
      evidence show 3f9c2a --json
    """
    if diff and as_json:
        raise InvalidInput("--diff and --json don't go together.", "Leave one out.")
    if html and (diff or scenario is not None):
        other = "--diff" if diff else "--scenario"
        raise InvalidInput(f"--html and {other} don't go together.", "Leave one out.")
    if diff:
        _print_diff(packet, scenario)
        return
    if scenario is not None:
        _print_scenario(packet, scenario, as_json)
    elif html and not as_json:
        _write_page(packet, html)
    else:
        print_packet(evidence.show(packet, html=html), as_json)


def _write_page(name: str | None, file: Path) -> None:
    from evidence.report import terminal
    from evidence.report.screen import Screen

    screen = Screen()
    terminal.summary(screen, evidence.show(name, html=file))
    screen.print()
    screen.whole(f"Wrote {file}")


def _print_scenario(name: str | None, scenario: str, as_json: bool) -> None:
    from evidence.api.answers import answers_of
    from evidence.api.packets import open_packet
    from evidence.api.project import Project
    from evidence.report import documents, selection, terminal
    from evidence.report.screen import Screen

    packet, view = open_packet(name, Project.find())
    record = selection.one_record(view.records, scenario)
    answers = answers_of(packet, record)
    if as_json:
        print_json(documents.scenario(view, record, answers))
    else:
        terminal.scenario(Screen(), view, record, answers)


def _print_diff(name: str | None, scenario: str | None) -> None:
    from evidence.api import diffs
    from evidence.api.packets import open_packet
    from evidence.api.project import Project
    from evidence.report import diff
    from evidence.report.screen import Screen

    packet, view = open_packet(name, Project.find())
    record = diffs.record_with_diff(view.records, scenario)
    data = diffs.diff_of(packet, record)
    # Rich would take a pipe for a terminal under FORCE_COLOR, and spoil the bytes.
    if sys.stdout.isatty():
        diff.coloured(Screen(), data)
    else:
        print_bytes(data)
    diff.caveats(Screen(stderr=True), view)
