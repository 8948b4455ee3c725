"""The command line: parse, call, print. Each command imports its work only when it runs."""

import gc
import signal
import sys
from typing import Annotated

import typer

import evidence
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
from evidence.cli.output import print_bytes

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


def _print_version() -> None:
    print_bytes(f"evidence {evidence.__version__}\n".encode())


def _version(wanted: bool) -> None:
    if wanted:
        _print_version()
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


def _interrupt(*_: object) -> None:
    """A second Ctrl-C must not cut short the clean-up of the first."""
    handling = sys.exception()
    while handling and not isinstance(handling, KeyboardInterrupt):
        handling = handling.__context__
    if handling is None:
        raise KeyboardInterrupt


def main() -> None:
    if sys.argv[1:] == ["--version"]:
        # Parsing it would take longer than all the rest.
        _print_version()
        return
    # Being told to stop must clean up as Ctrl-C does. Under nohup, SIGHUP stays ignored.
    stops = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    for stop in stops:
        if signal.getsignal(stop) is not signal.SIG_IGN:
            signal.signal(stop, _interrupt)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # Imports and inventories make many objects that last: collecting often only rescans them.
    gc.set_threshold(50_000)
    try:
        with verify.head_start(sys.argv[1:]) as begun:
            app(prog_name="evidence", obj=begun)
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        for stop in stops:
            signal.signal(stop, signal.SIG_IGN)
        # So does the collection that Python makes as it exits.
        gc.freeze()
