from pathlib import Path
from typing import Annotated

import typer

import evidence
from evidence.cli import options
from evidence.cli.output import print_json


def audit(
    path: Annotated[
        Path | None,
        typer.Argument(
            metavar="DIR", help="A project, a copy of .evidence, or a zip from `archive`."
        ),
    ] = None,
    signers: options.Signers = None,
    expect_head: Annotated[
        list[str] | None,
        typer.Option(metavar="DIGEST", help="An earlier head, which must be there. Repeatable."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Check the whole ledger, archive and baselines.

    Replays every promotion, and names every file that is wrong. Changes
    nothing. A deleted last entry shows only against --expect-head.

    \b
    Examples:
      evidence audit
      evidence audit copy-of-evidence/ --signers allowed_signers
      evidence audit --expect-head "$(cat last-head)"
    """
    from evidence.report import audit
    from evidence.report.screen import Screen, progress_bar

    with progress_bar() as progress:
        result = evidence.audit(
            path, signers=signers, expect_heads=expect_head or (), progress=progress
        )
    if as_json:
        print_json(result)
    else:
        audit.audited(Screen(), result)
    raise typer.Exit(0 if result.passed else 1)
