from pathlib import Path
from typing import Annotated

import typer

import evidence
from evidence.cli import options
from evidence.cli.output import print_json


def verify(
    packet: options.Packet = None,
    signers: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Who may sign. By default, .evidence/allowed_signers."),
    ] = None,
    tree: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A project root that must be in the after state."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Check a packet's signature, files and records.

    Runs no candidate, and names every changed, missing and extra file. A packet
    of a failed run verifies too: this says that it is intact, not that it passed.

    \b
    Examples:
      evidence verify
      evidence verify --tree .
      evidence verify packet.zip --signers allowed_signers
    """
    from evidence.report import actions, documents
    from evidence.report.screen import Screen

    result = evidence.verify(packet, signers=signers, tree=tree)
    if as_json:
        print_json(documents.verification(result))
    else:
        actions.verification(Screen(), result)
