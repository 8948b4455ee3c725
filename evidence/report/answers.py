"""Answers, and their diffs, on a terminal."""

from collections.abc import Sequence

from evidence.model.answers import Answers
from evidence.model.records import Record
from evidence.report import wording
from evidence.report.screen import DIFF_STYLES, Screen

SHORT = 12
_LONG = 200


def rerun(record: Record) -> list[str]:
    """The arguments that run this one scenario again."""
    return ["run", "--suite", record.suite, "--only", record.planted_in or record.id]


def diff(screen: Screen, text: str, limit: int) -> None:
    for line in _lines(text.removeprefix("--- old\n+++ new\n"), limit):
        screen.whole(f"    {line}", DIFF_STYLES.get(line[:1], ""))


def both(screen: Screen, answers: Answers) -> None:
    if answers.old == answers.new:
        texts = {"Answer, the same as the baseline's": answers.new}
    else:
        texts = {"Old answer": answers.old, "New answer" if answers.old else "Answer": answers.new}
    for title, text in texts.items():
        if text is not None:
            screen.heading(title)
            for line in _lines(text, _LONG):
                screen.whole(f"    {line}")
    if text := answers.diff():
        screen.heading("Difference")
        diff(screen, text, _LONG)


def _lines(text: str, limit: int) -> Sequence[str]:
    return wording.first(text.removesuffix("\n").expandtabs().split("\n"), limit)
