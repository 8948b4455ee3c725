"""The terminal. Other people's text is printed as text, never as markup or control codes."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from evidence.model.text import shown, shown_lines
from evidence.report import inert, wording

STYLES = {
    **dict.fromkeys(("passed", "ok", "accepted", "promoted"), "green"),
    **dict.fromkeys(("failed", "FAIL", "rejected"), "bold red"),
    **dict.fromkeys(("error", "ERROR"), "bold magenta"),
    **dict.fromkeys(("known", "skipped", "deferred", "review_required"), "yellow"),
}
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_WORD = re.compile(r"( *)((?:`(?:evidence |git )[^`]+`|`[^`]{1,50}`|[^ ])+)")
_LABEL = 11
_OBJECT_ID = re.compile(r"\b([0-9a-f]{7})[0-9a-f]{33,}")
_ESCAPE = re.compile(rb"\\(?:([23][0-7][0-7])|.)")


def _wrapped(paragraph: str, width: int) -> Iterator[str]:
    """Wrap by display width. A path, or a command in backticks, is never broken."""
    line = ""
    for gap, word in _WORD.findall(paragraph.rstrip(" ")):
        if line and cell_len(line + gap + word) > width:
            yield line
            line = word
        else:
            line += gap + word
    if line:
        yield line


def _readable(header: str) -> str:
    """A diff's header with short object ids, and with the names that git quotes in octal."""
    if header.startswith("index "):
        return _OBJECT_ID.sub(r"\1", header)
    data = header.encode(errors="surrogateescape")
    data = _ESCAPE.sub(lambda match: bytes([int(match[1], 8)]) if match[1] else match[0], data)
    return data.decode(errors="surrogateescape")


class Screen(Console):
    def __init__(self, *, stderr: bool = False) -> None:
        super().__init__(stderr=stderr, markup=False, emoji=False, highlight=False)

    def whole(self, text: str, style: str = "") -> None:
        """One line, never wrapped, so that it can be copied or searched for."""
        self.print(Text(inert.line(shown(text)), style), soft_wrap=True)

    def say(self, text: str, style: str = "", lead: str = "") -> None:
        """Print a wrapped paragraph, indented under `lead`. An empty text prints nothing."""
        margin = lead
        for paragraph in text.split("\n"):
            width = max(20, min(self.width, 100) - len(lead))
            for line in map(inert.line, _wrapped(shown(paragraph), width)):
                self.print(Text.assemble((margin, "dim"), (line, style)), soft_wrap=True)
                margin = " " * len(lead)

    def fact(self, label: str, text: str, style: str = "") -> None:
        self.say(text, style, label.ljust(_LABEL))

    def heading(self, text: str) -> None:
        self.print()
        self.say(text, "bold")

    def bullets(self, lines: Iterable[str], title: str = "") -> None:
        for index, line in enumerate(lines):
            if title and not index:
                self.heading(title)
            self.say(line, lead="  - ")

    def table(self, headers: Sequence[str], rows: Iterable[Sequence[str]], indent: int = 0) -> None:
        table = Table(box=None, pad_edge=False, header_style="dim")
        for header in headers:
            table.add_column(header, overflow="fold")
        for mark, *cells in rows:
            styled = Text(shown(mark), STYLES.get(mark, ""))
            table.add_row(styled, *(Text(shown(cell)) for cell in cells))
        # Cell by cell would not do: folding decides what starts a line.
        options = self.options.update_width(self.width - indent)
        for segments in self.render_lines(table, options, pad=False):
            line = Text.assemble(*((inert.line(part.text), part.style or "") for part in segments))
            line.pad_left(indent)
            line.rstrip()
            self.print(line, soft_wrap=True)

    def suggest(self, title: str, *commands: Sequence[str]) -> None:
        self.heading(title)
        for words in commands:
            self.whole(f"  evidence {inert.command(words)}", "cyan")

    def block(self, text: str, limit: int, *, is_diff: bool = False, indent: int = 4) -> None:
        """Print the first `limit` lines of a text, indented and not wrapped."""
        for line in wording.first(text.removesuffix("\n").expandtabs().split("\n"), limit):
            self.whole(" " * indent + line, _DIFF_STYLES.get(line[:1], "") if is_diff else "")

    def answer_diff(self, diff: str, limit: int = 12) -> None:
        self.block(wording.hunks(diff), limit, is_diff=True)

    def git_diff(self, diff: bytes) -> None:
        """Print a whole diff in colour, without its binary data."""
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
            style = _DIFF_STYLES.get(line[:1], "") if part == "hunks" else "bold"
            text.append(inert.line(shown_lines(line)) + "\n", style)
        self.print(text, soft_wrap=True, end="")


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int, str], None] | None]:
    """Yield a callback that draws a transient bar on stderr, or None without a terminal."""
    screen = Screen(stderr=True)
    if not screen.is_interactive:
        yield None
        return
    from rich import progress
    from rich.table import Column

    label = Column(no_wrap=True, overflow="ellipsis", ratio=1)
    with progress.Progress(
        progress.BarColumn(24),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False, table_column=label),
        console=screen,
        transient=True,
        expand=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task("starting", total=None)
        yield lambda done, total, text: bar.update(
            task, completed=done, total=total, description=inert.line(shown(text))
        )
