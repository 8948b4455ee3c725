"""The one place where errors become exit codes."""

from itertools import takewhile
from typing import Any, NoReturn

import typer
from typer.core import TyperGroup

from evidence.cli.output import print_json
from evidence.model.errors import CouldNotMeasure, EvidenceError, InvalidInput, Refused

STATUS_CODES = {"passed": 0, "failed": 1, "error": 3}
_KINDS = {1: "refused", 2: "invalid-input", 3: "could-not-measure", 130: "interrupted"}


class Boundary(TyperGroup):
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
        except (KeyboardInterrupt, typer.Abort):
            _stop(130, EvidenceError("Interrupted."), as_json)
        except typer.TyperException as error:
            if as_json:
                _document(2, InvalidInput(error.format_message(), "See --help."))
            raise
        except Exception as error:
            import traceback

            # Python's own exit code, 1, would read as a verdict.
            traceback.print_exc()
            _stop(3, CouldNotMeasure(f"A bug in evidence: {error!r}", "Please report it."), as_json)


def _document(code: int, error: EvidenceError) -> None:
    print_json({"error": {"kind": _KINDS[code], "problem": error.problem, "mend": error.mend}})


def _stop(code: int, error: EvidenceError, as_json: bool) -> NoReturn:
    from evidence.report.screen import Screen

    screen = Screen(stderr=True)
    write = screen.say if screen.is_terminal else screen.whole
    label = {1: "refused: ", 130: ""}.get(code, "error: ")
    for line in f"{label}{error.problem}".split("\n"):
        write(line, "bold red")
    for line in filter(None, error.mend.split("\n")):
        screen.whole(line)
    if as_json:
        _document(code, error)
    raise typer.Exit(code)
