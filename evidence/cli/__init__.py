"""The command line: parse, call, print. Each command imports its work only when it runs."""

import signal
import sys
from typing import Annotated

import typer

import evidence
from evidence.cli import pin, promote, review, run, show, try_change, verify
from evidence.cli.boundary import Boundary

app = typer.Typer(
    cls=Boundary,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("try", cls=try_change.AfterDashes)(try_change.try_change)
app.command()(run.run)
app.command()(show.show)
app.command()(verify.verify)
app.command()(review.review)
app.command()(promote.promote)
app.command()(pin.pin)


def _version(wanted: bool) -> None:
    if wanted:
        print(f"evidence {evidence.__version__}")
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
      evidence run
      evidence review --decision accept
      evidence promote

    Exit codes: 0 yes; 1 the evidence says no; 2 bad usage or invalid input;
    3 could not measure; 130 interrupted.
    """


def main() -> None:
    # Being told to stop must clean up as Ctrl-C does. Under nohup, SIGHUP stays ignored.
    for stop in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop) is signal.SIG_DFL:
            signal.signal(stop, signal.default_int_handler)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    app(prog_name="evidence")
