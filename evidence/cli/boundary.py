"""The one place where errors become exit codes."""

import sys
from itertools import takewhile
from typing import Any, NoReturn

import typer
from typer.core import TyperGroup

from evidence.cli.help import make_plain
from evidence.cli.output import complain, print_json
from evidence.model.errors import CouldNotMeasure, EvidenceError, InvalidInput, Refused

_KINDS = {1: "refused", 2: "invalid-input", 3: "could-not-measure", 130: "interrupted"}


class Boundary(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        make_plain(self)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except typer.TyperException as error:
            _defuse(error)
            raise

    def invoke(self, ctx: Any) -> Any:
        # Read from the raw words, so that it is known even when they don't parse.
        as_json = "--json" in takewhile("--".__ne__, ctx.args)
        try:
            return super().invoke(ctx)
        except typer.Exit:
            raise
        except Refused as error:
            _stop(1, error, as_json)
        except InvalidInput as error:
            _stop(2, error, as_json)
        except EvidenceError as error:
            _stop(3, error, as_json)
        except OSError as error:
            place = f": {error.filename}" if error.filename else ""
            mend = "Check the path, its permissions and the free space, then try again."
            _stop(3, CouldNotMeasure(f"{error.strerror or error}{place}", mend), as_json)
        except MemoryError as error:
            # Its frames hold the memory that saying so needs.
            error.__traceback__ = error.__context__ = None
            mend = "Give it more, or work on less at a time: fewer suites, or a smaller tree."
            _stop(3, CouldNotMeasure("evidence ran out of memory.", mend), as_json)
        except (KeyboardInterrupt, typer.Abort):
            _stop(130, EvidenceError("Interrupted."), as_json)
        except typer.TyperException as error:
            if as_json:
                _document(2, InvalidInput(error.format_message(), "See --help."))
            _defuse(error)
            raise
        except Exception as error:
            import traceback

            # Python's own exit code, 1, would read as a verdict.
            print(_as_text(traceback.format_exc()), end="", file=sys.stderr)
            _stop(3, CouldNotMeasure(f"A bug in evidence: {error!r}", "Please report it."), as_json)


def _as_text(text: str) -> str:
    from evidence.model.text import shown_lines
    from evidence.report import inert

    return "\n".join(map(inert.line, shown_lines(text).split("\n")))


def _defuse(error: typer.TyperException) -> None:
    """Typer prints a usage error itself, and quotes the user's words in it as they came."""
    error.message = _as_text(error.message.removeprefix("Value error, "))


def _document(code: int, error: EvidenceError) -> None:
    print_json({"error": {"kind": _KINDS[code], "problem": error.problem, "mend": error.mend}})


def _stop(code: int, error: EvidenceError, as_json: bool) -> NoReturn:
    label = {1: "refused: ", 130: ""}.get(code, "error: ")
    complain(f"{label}{error.problem}", error.mend)
    if as_json:
        _document(code, error)
    raise typer.Exit(code)
