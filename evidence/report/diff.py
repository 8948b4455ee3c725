"""A diff on a terminal."""

import re

from rich.text import Text

from evidence.model.results import PacketView, ReviewState
from evidence.model.run import Status
from evidence.model.text import shown_lines
from evidence.report import inert
from evidence.report.screen import DIFF_STYLES, Screen

_OBJECT_ID = re.compile(r"\b([0-9a-f]{7})[0-9a-f]{33,}")
_ESCAPE = re.compile(rb"\\(?:([23][0-7][0-7])|.)")


def _readable(header: str) -> str:
    """With short object ids, and names in their own script, which git writes in octal."""
    if header.startswith("index "):
        return _OBJECT_ID.sub(r"\1", header)
    data = header.encode(errors="surrogateescape")
    data = _ESCAPE.sub(lambda match: bytes([int(match[1], 8)]) if match[1] else match[0], data)
    return data.decode(errors="surrogateescape")


def coloured(screen: Screen, diff: bytes) -> None:
    text, part = Text(), "header"
    for line in diff.decode(errors="surrogateescape").removesuffix("\n").split("\n"):
        if line.startswith("diff --git "):
            part = "header"
        elif part == "binary":
            continue
        elif line.startswith("@@ "):
            part = "hunks"
        elif line == "GIT binary patch":
            part, line = "binary", "Binary data, not shown"
        if part == "header":
            line = _readable(line)
        style = DIFF_STYLES.get(line[:1], "") if part == "hunks" else "bold"
        text.append(inert.line(shown_lines(line)) + "\n", style)
    screen.print(text, soft_wrap=True, end="")


def caveats(screen: Screen, view: PacketView) -> None:
    if view.review not in (ReviewState.ACCEPTED, ReviewState.PROMOTED):
        screen.whole(f"This packet is not accepted: its review is {view.review}.", "yellow")
    if view.run.status is not Status.PASSED:
        screen.whole(f"Its status is {view.run.status}: `evidence show` says why.", "yellow")
