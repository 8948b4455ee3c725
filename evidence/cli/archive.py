from pathlib import Path
from typing import Annotated

import typer

import evidence
from evidence.cli import options
from evidence.cli.output import print_json


def archive(
    to: Annotated[Path, typer.Option(metavar="FILE.zip", help="The zip to write.")],
    packet: options.Packet = None,
    as_json: options.Json = False,
) -> None:
    """Zip a packet with its decisions, for an auditor.

    The zip also holds the earlier ledger entries that order those decisions,
    with their notes. A file that exists is never replaced.

    \b
    Examples:
      evidence archive --to release.zip
      evidence archive 3f9c2a --to release.zip
    """
    from evidence.report import audit
    from evidence.report.screen import Screen

    result = evidence.archive(packet, to=to)
    if as_json:
        print_json(result)
    else:
        audit.archived(Screen(), result)
