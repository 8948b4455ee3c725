from typing import Annotated, Literal

import typer

import evidence
from evidence.cli import options
from evidence.cli.encoding import typed
from evidence.cli.output import print_json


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
    from evidence.report import actions, documents
    from evidence.report.screen import Screen

    notes = typed(notes)
    if decision is None:
        from evidence.cli.interview import interview

        result = interview(packet, notes, waive or (), key, as_json)
    else:
        result = evidence.review(packet, decision=decision, notes=notes, waive=waive or (), key=key)
    if as_json:
        print_json(documents.review(result))
    else:
        actions.review(Screen(), result)
