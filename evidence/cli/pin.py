from typing import Annotated

import typer

import evidence
from evidence.cli import options
from evidence.cli.output import print_json


def pin(
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="PATH", help="Files or folders to add pins for."),
    ] = None,
    suites: options.Suites = None,
    as_json: options.Json = False,
) -> None:
    """Set the suites' pinned digests to what is on disk.

    \b
    Examples:
      evidence pin
      evidence pin --suite formatter scenarios/formatter/oracle
    """
    updates = evidence.pin(paths or (), suites=suites or ())
    from evidence.report import actions, documents
    from evidence.report.screen import Screen

    if as_json:
        print_json(documents.pins(updates))
    else:
        actions.pins(Screen(), updates)
