from typing import Annotated

import typer

import evidence
from evidence.cli import options
from evidence.cli.output import print_packet


def show(
    packet: options.Packet = None,
    scenario: Annotated[
        str | None, typer.Option(metavar="ID", help="One record in full, by ID or SUITE/ID.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Check a packet, and show its records and its review.

    Exits 0 if the packet is intact, whether or not its run passed.

    \b
    Examples:
      evidence show
      evidence show --scenario formatter/oracle
      evidence show 3f9c2a --json
    """
    view = evidence.show(packet)
    if scenario is None:
        print_packet(view, as_json)
        return
    import attrs

    from evidence.report import selection, terminal
    from evidence.report.screen import Screen

    record = selection.one_record(view.records, scenario)
    if as_json:
        print_packet(attrs.evolve(view, records=(record,)), as_json)
    else:
        terminal.scenario(Screen(), view, record)
