import sys
from typing import Annotated

import typer

import evidence
from evidence.cli.output import print_bytes


def replay(
    fixture: Annotated[str, typer.Argument(metavar="FIXTURE.json", help="A version 1 fixture.")],
    as_json: Annotated[
        bool, typer.Option("--json", help="Print a refusal as JSON too. The result always is.")
    ] = False,
) -> None:
    """Replay recorded decisions on which review findings are the same problem.

    It reads that one file, writes none, and needs no project. Exit codes: 0 the
    status is complete or unresolved; 1 it is error, or the file can't be read;
    2 the fixture is invalid or stale.

    \b
    Examples:
      evidence replay scenarios/replay/fixtures/duplicates.json
      evidence replay fixture.json | jq .groups
    """
    result = evidence.replay(fixture)
    print_bytes(result.to_bytes())
    if result.failure:
        print(f"error: {result.failure}.\nDecide again, and record the choice.", file=sys.stderr)
        raise typer.Exit(1)
