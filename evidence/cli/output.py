"""Printing: JSON or a view for a person on stdout, warnings and errors on stderr."""

import re
import sys
from typing import TYPE_CHECKING

from evidence import __version__

if TYPE_CHECKING:
    from evidence.report.model import Report


def print_bytes(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def print_version() -> None:
    print_bytes(f"evidence {__version__}\n".encode())


def print_encoded(json: bytes) -> None:
    from evidence.report import inert

    print_bytes(inert.json(json))


def print_json(document: object) -> None:
    from evidence.model.codec import dump

    print_encoded(dump(document))


def print_packet(report: "Report") -> None:
    from evidence.report import terminal
    from evidence.report.screen import Screen

    screen = Screen()
    terminal.packet(screen, report)
    terminal.next_steps(screen, report)


def warn(text: str) -> None:
    from evidence.report.screen import Screen

    Screen(stderr=True).whole(f"warning: {text}", "yellow")


def complain(problem: str, mend: str) -> None:
    """Print an error and its remedy. Sentences wrap on a terminal; commands and logs don't."""
    from evidence.report.screen import Screen

    screen = Screen(stderr=True)
    write = screen.say if screen.is_terminal else screen.whole
    for line in problem.split("\n"):
        write(line, "bold red")
    for line in filter(None, mend.split("\n")):
        is_sentence = re.fullmatch(r"[A-Z].*[\w`)/][.?]", line)
        (write if is_sentence else screen.whole)(line)
