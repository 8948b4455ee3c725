"""The commands `review` and `promote`."""

from typing import Annotated, Literal

import typer

import evidence
from evidence.cli import options
from evidence.cli.output import print_json
from evidence.cli.streams import typed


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
        typer.Option(
            metavar="ID",
            help="Accept one finding by its id, or whole records by a SUITE/ID glob. Repeatable.",
        ),
    ] = None,
    pr: Annotated[
        int | None, typer.Option(metavar="N", help="Review this pull request's packet, through gh.")
    ] = None,
    commit: Annotated[
        bool, typer.Option("--commit", help="With --pr: commit the decision to its local branch.")
    ] = False,
    push: Annotated[
        bool, typer.Option("--push", help="With --pr: commit the decision, and push it.")
    ] = False,
    key: options.Key = None,
    timestamp: options.Timestamp = None,
    as_json: options.Json = False,
) -> None:
    """Sign a decision on a packet, and archive it.

    The decision goes into the ledger in .evidence/. No baseline moves.

    \b
    Examples:
      evidence review
      evidence review --pr 12
      evidence review --pr 12 --decision accept --push
      evidence review --decision accept --waive 5d41402a --notes 'Meant'
      evidence review --decision defer --notes 'Waiting for the next release'
      evidence review --decision accept --waive 'formatter/no_op' --notes 'Known'
    """
    from evidence.report import documents, results
    from evidence.report.screen import Screen

    notes = typed(notes)
    if decision is None or pr is not None:
        from evidence.cli.prompt import prompt_for_decision

        result = prompt_for_decision(
            packet,
            notes,
            waive or (),
            key,
            as_json,
            decision=decision,
            pr=pr,
            commit=commit,
            push=push,
            timestamp=timestamp,
        )
    else:
        result = evidence.review(
            packet,
            decision=decision,
            notes=notes,
            waive=waive or (),
            key=key,
            commit=commit,
            push=push,
            timestamp=timestamp,
        )
    if as_json:
        print_json(documents.review(result))
    else:
        results.review(Screen(), result)


def promote(
    packet: options.Packet = None,
    suites: options.Suites = None,
    key: options.Key = None,
    timestamp: options.Timestamp = None,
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

    result = evidence.promote(packet, suites=suites or (), key=key, timestamp=timestamp)
    if as_json:
        print_json(documents.promotion(result))
    else:
        results.promotion(Screen(), result)
