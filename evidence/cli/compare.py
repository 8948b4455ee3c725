from typing import Annotated

import typer

import evidence
from evidence.cli import options
from evidence.cli.output import print_json

_CODES = {"no-regressions": 0, "regressed": 1, "not-comparable": 3}


def compare(
    before: Annotated[str, typer.Argument(metavar="BEFORE", help="A path or the start of an id.")],
    after: Annotated[str, typer.Argument(metavar="AFTER", help="The packet to judge against it.")],
    as_json: options.Json = False,
) -> None:
    """Check two packets, and compare them scenario by scenario.

    Exits 1 on a regression, 3 if none was found but the packets aren't
    comparable, and 0 otherwise.

    \b
    Examples:
      evidence compare main.zip build/latest
      evidence compare 3f9c2a 81d0be --json | jq .regressions
    """
    from evidence.report import comparison, documents
    from evidence.report.screen import Screen

    result = evidence.compare(before, after)
    if as_json:
        print_json(documents.comparison(result))
    else:
        comparison.render(Screen(), result)
    raise typer.Exit(_CODES[result.verdict])
