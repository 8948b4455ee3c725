"""The commands `verify`, `archive` and `audit`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import evidence
from evidence.cli import options
from evidence.cli.output import print_json


def verify(
    packet: options.Packet = None,
    signers: options.Signers = None,
    tree: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A project root that must be in the after state."),
    ] = None,
    require: Annotated[
        Literal["accepted"] | None, typer.Option(help="Refuse unless the review stands so.")
    ] = None,
    base: Annotated[
        str | None, typer.Option(metavar="REV", help="Take the signers and the contract from REV.")
    ] = None,
    contract: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The contract to hold the packet to.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Check a packet's signature, files and records.

    Runs no candidate, and names every changed, missing and extra file. A packet
    of a failed run verifies too: this says that it is intact, not that it passed.

    With --tree and --require and no PACKET, looks in the tree's archive for an
    accepted packet that leaves exactly this tree.

    \b
    Examples:
      evidence verify
      evidence verify --tree .
      evidence verify --tree . --require accepted --base origin/main
      evidence verify packet.zip --signers allowed_signers
    """
    from evidence.report import documents, results
    from evidence.report.screen import Screen

    result = evidence.verify(
        packet, signers=signers, contract=contract, tree=tree, require=require, base=base
    )
    if as_json:
        print_json(documents.verification(result))
    else:
        results.verification(Screen(), result)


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
    from evidence.report import results
    from evidence.report.screen import Screen

    result = evidence.archive(packet, to=to)
    if as_json:
        print_json(result)
    else:
        results.archived(Screen(), result)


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
    store: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="Where the packets are. By default, as the contract says."
        ),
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
    from evidence.report import results
    from evidence.report.screen import Screen, progress_bar

    with progress_bar() as progress:
        result = evidence.audit(
            path, signers=signers, expect_heads=expect_head or (), progress=progress, store=store
        )
    if as_json:
        print_json(result)
    else:
        results.audited(Screen(), result)
    raise typer.Exit(0 if result.passed else 1)
