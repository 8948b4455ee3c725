"""The command `apply`."""

from typing import Annotated

import typer

import evidence
from evidence.cli import options
from evidence.cli.output import print_json


def apply(
    packet: options.Packet = None,
    scenario: Annotated[
        str | None, typer.Option(metavar="ID", help="Which change, if the packet has several.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Apply an accepted packet's diff, all or nothing.

    The tree must be the one that the change was judged on, and must end as the
    one that was accepted. Nothing is staged or committed. No other command
    writes to your source files.

    \b
    Examples:
      evidence apply
      evidence apply 3f9c2a
      evidence apply build/latest --scenario formatter/format
    """
    from evidence.report import documents, results
    from evidence.report.screen import Screen

    result = evidence.apply(packet, scenario=scenario)
    if as_json:
        print_json(documents.application(result))
    else:
        results.application(Screen(), result)
