"""The table of commands. Each imports its work only when it runs."""

from typing import Annotated

import typer

from evidence.cli import (
    archive,
    audit,
    compare,
    init,
    locate,
    log,
    pin,
    promote,
    replay,
    review,
    run,
    show,
    signers,
    transcripts,
    try_change,
    verify,
)
from evidence.cli.boundary import Boundary
from evidence.cli.output import print_version

app = typer.Typer(
    cls=Boundary,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(init.init)
app.command("try", cls=try_change.AfterDashes)(try_change.try_change)
app.command()(run.run)
app.command()(show.show)
app.command()(compare.compare)
app.command()(verify.verify)
app.command()(review.review)
app.command()(promote.promote)
app.command()(log.log)
app.add_typer(signers.app, name="signers")
app.command()(archive.archive)
app.command()(audit.audit)
app.command()(pin.pin)
app.command()(locate.locate)
app.command()(replay.replay)
app.add_typer(transcripts.app, name="transcripts")


def _version(wanted: bool) -> None:
    if wanted:
        print_version()
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Try a change in a disposable workspace, sign what happened, and review it
    before a baseline moves.

    \b
    One change, with no set-up:
      evidence try --scope 'src/**' --proof 'pytest -q' --patch fix.patch

    \b
    With suites:
      evidence init
      evidence run
      evidence review --decision accept
      evidence promote

    \b
    Exit codes: 0 yes; 1 the evidence says no; 2 bad usage or invalid input;
    3 could not measure; 130 interrupted.
    """
