from typing import Annotated

import typer

import evidence
from evidence.cli.output import complain, print_encoded


def replay(
    fixture: Annotated[str, typer.Argument(metavar="FIXTURE.json", help="A version 1 fixture.")],
    as_json: Annotated[
        bool, typer.Option("--json", help="Print a refusal as JSON too. The result always is.")
    ] = False,
) -> None:
    """Replay recorded decisions on which findings are the same.

    It reads that one file, writes none, and needs no project. Exits 0 if the
    status is complete or unresolved, 1 if it is error or the file can't be read,
    and 2 if the fixture is invalid or stale.

    \b
    Examples:
      evidence replay scenarios/replay/fixtures/duplicates.json
      evidence replay fixture.json | jq .groups
    """
    result = evidence.replay(fixture)
    print_encoded(result.to_bytes())
    if result.failure:
        complain(f"error: {result.failure}.", "Decide again, and record the choice.")
        raise typer.Exit(1)
