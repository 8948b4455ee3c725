import sys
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
    as_json: options.Json = False,
) -> None:
    """Check a packet, and show its records and its review.

    Exits 0 if the packet is intact, whether or not its run passed.

    \b
    Examples:
      evidence show
      evidence show --scenario formatter/oracle
      evidence show --diff | git apply
      evidence show 3f9c2a --json
    """
    if diff and as_json:
        raise InvalidInput("--diff and --json don't go together.", "Leave one out.")
    if diff:
        _print_diff(packet, scenario)
        return
    if scenario is None:
        print_packet(evidence.show(packet), as_json)
    else:
        _print_scenario(packet, scenario, as_json)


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
