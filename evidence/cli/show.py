import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import evidence
from evidence.cli import options
from evidence.cli.output import print_bytes, print_json, print_packet

if TYPE_CHECKING:
    from evidence.model.results import PacketView
    from evidence.packet.reading import Packet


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
    from evidence.api.arguments import alone
    from evidence.report import documents

    if html:
        alone("html", diff=diff, scenario=scenario is not None)
    if diff:
        alone("diff", json=as_json)
        _print_diff(packet, scenario)
    elif scenario is not None:
        _print_scenario(packet, scenario, as_json)
    elif as_json:
        print_json(documents.packet(evidence.show(packet, html=html)))
    elif html:
        _write_page(packet, html)
    else:
        _print_records(packet)


def _open(name: str | None) -> "tuple[Packet, PacketView]":
    from evidence.api.packets import open_packet
    from evidence.api.project import Project

    return open_packet(name, Project.find())


def _print_records(name: str | None) -> None:
    from evidence.api.answers import diffs_of

    packet, view = _open(name)
    print_packet(view, diffs_of(packet))


def _write_page(name: str | None, file: Path) -> None:
    from evidence.report import terminal
    from evidence.report.screen import Screen

    screen = Screen()
    terminal.summary(screen, evidence.show(name, html=file))
    screen.print()
    screen.whole(f"Wrote {file}")


def _print_scenario(name: str | None, scenario: str, as_json: bool) -> None:
    from evidence.api.answers import answers_of
    from evidence.report import documents, selection, terminal
    from evidence.report.screen import Screen

    packet, view = _open(name)
    record = selection.one_record(view.records, scenario)
    answers = answers_of(packet, record)
    if as_json:
        print_json(documents.scenario(view, record, answers))
    else:
        terminal.scenario(Screen(), view, record, answers)


def _print_diff(name: str | None, scenario: str | None) -> None:
    from evidence.api import diffs
    from evidence.report import diff
    from evidence.report.screen import Screen

    packet, view = _open(name)
    record = diffs.record_with_diff(view.records, scenario)
    data = diffs.diff_of(packet, record)
    # Rich would take a pipe for a terminal under FORCE_COLOR, and spoil the bytes.
    if sys.stdout.isatty():
        diff.coloured(Screen(), data)
    else:
        print_bytes(data)
    diff.caveats(Screen(stderr=True), view)
