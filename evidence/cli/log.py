from pathlib import Path
from typing import Annotated

import typer

import evidence
from evidence.cli import options
from evidence.cli.output import print_bytes, print_json


def log(
    suites: options.Suites = None,
    limit: Annotated[
        int | None, typer.Option(metavar="N", help="Only the newest N packets.")
    ] = None,
    summary: Annotated[
        bool, typer.Option("--summary", help="Counts, recurring findings and drift. Advisory.")
    ] = False,
    as_json: options.Json = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print one row an event.")] = False,
    html: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write a page that plots each suite across promotions."),
    ] = None,
) -> None:
    """List reviewed packets, each from its run to its promotion.

    Exits 1 if an archive or a ledger entry fails to verify, and names it.

    \b
    Examples:
      evidence log --limit 5
      evidence log --suite formatter --csv > history.csv
      evidence log --summary
      evidence log --html build/history.html
    """
    from evidence.api.arguments import alone
    from evidence.report import history, history_csv
    from evidence.report.screen import Screen

    if as_csv:
        alone("csv", json=as_json, summary=summary, html=html)
    result = evidence.log(suites=suites or (), limit=limit, summary=summary, html=html)
    if as_json:
        print_json(result)
    elif as_csv:
        print_bytes(history_csv.render(result))
    elif html and not summary:
        Screen().whole(f"Wrote {html}")
    elif result.summary:
        history.summary(Screen(), result, result.summary)
    else:
        history.log(Screen(), result)
    history.unverified(Screen(stderr=True), result)
    if result.unverified:
        raise typer.Exit(1)
