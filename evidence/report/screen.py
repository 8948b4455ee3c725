"""A terminal or a pipe, on which other people's text stays text."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from evidence.model.text import shown
from evidence.report import inert

STYLES = {
    **dict.fromkeys(("passed", "ok", "accepted", "promoted"), "green"),
    **dict.fromkeys(("failed", "FAIL", "rejected"), "bold red"),
    **dict.fromkeys(("error", "ERROR"), "bold magenta"),
    **dict.fromkeys(("known", "skipped", "deferred", "review_required"), "yellow"),
}
DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_WORD = re.compile(r"( *)((?:`(?:evidence |git )[^`]+`|`[^`]{1,50}`|[^ ])+)")
_LABEL = 11


def _wrapped(paragraph: str, width: int) -> Iterator[str]:
    """By the room that it takes on a screen. A path, or a command in backticks, stays whole."""
    line = ""
    for gap, word in _WORD.findall(paragraph.rstrip(" ")):
        if line and cell_len(line + gap + word) > width:
            yield line
            line = word
        else:
            line += gap + word
    if line:
        yield line


class Screen(Console):
    def __init__(self, *, stderr: bool = False) -> None:
        super().__init__(stderr=stderr, markup=False, emoji=False, highlight=False)

    def whole(self, text: str, style: str = "") -> None:
        """One line, never wrapped, so that it can be copied or searched for."""
        self.print(Text(inert.line(shown(text)), style), soft_wrap=True)

    def say(self, text: str, style: str = "", lead: str = "") -> None:
        """A paragraph that hangs from `lead`."""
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

    def table(self, headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        table = Table(box=None, pad_edge=False, header_style="dim")
        for header in headers:
            table.add_column(header, overflow="fold")
        for mark, *cells in rows:
            styled = Text(shown(mark), STYLES.get(mark, ""))
            table.add_row(styled, *(Text(shown(cell)) for cell in cells))
        # Cell by cell would not do: folding decides what starts a line.
        for segments in self.render_lines(table, pad=False):
            line = Text.assemble(*((inert.line(part.text), part.style or "") for part in segments))
            line.rstrip()
            self.print(line, soft_wrap=True)

    def suggest(self, title: str, *commands: Sequence[str]) -> None:
        self.heading(title)
        for words in commands:
            self.whole(f"  evidence {inert.command(words)}", "cyan")


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int, str], None] | None]:
    """A bar on stderr that leaves no trace; None where nobody watches."""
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
