"""The results of the many cases that one command answers, and how they moved."""

import re
import statistics
from collections.abc import Iterable
from typing import Any

from attrs import field, frozen

from evidence.model.metrics import LEVEL

PASSED, FAILED, SKIPPED = "passed", "failed", "skipped"
FAILING_CHECK = "cases"
"""The check that no case fails."""
READING_CHECK = "cases:read"
"""The check that every case could be read."""
LISTING = "cases.jsonl"
"""In a scenario's folder: each case, with the start of its answer."""
_LINE = re.compile(
    r"(?:passed|failed|skipped)(?: score=-?\d[\d.e+-]*)?(?: answer=[0-9a-f]+)?"
    r"(?: passes=\d{1,5}/[1-9]\d{0,4})?"
)


def _well_formed(_: Any, __: Any, results: dict[str, str]) -> None:
    for line in results.values():
        if not _LINE.fullmatch(line):
            raise ValueError(f"{line!r:.60} is not the result of a case")


@frozen(kw_only=True)
class Cases:
    results: dict[str, str] = field(validator=_well_formed)
    """By id: `passed`, `failed` or `skipped`, then `score=N` and `answer=DIGEST` if it has them.

    A noisy case that was repeated ends with `passes=K/N`: it passed in K of N repeats.
    One line a case keeps a large baseline small in memory, and readable in a diff.
    """
    noisy: bool = False
    """Whether the rate is gated, and not each case."""
    level: float = LEVEL
    """For noisy cases: the chance of a false alarm that is accepted."""

    @property
    def counts(self) -> dict[str, int]:
        """How many passed, failed and were skipped."""
        return {status: len(self.ids(status)) for status in (PASSED, FAILED, SKIPPED)}

    def ids(self, status: str) -> list[str]:
        return [id for id, line in self.results.items() if line.startswith(status)]


@frozen(kw_only=True)
class CaseChanges:
    """The ids of the cases that differ from the baseline's."""

    broke: tuple[str, ...] = ()
    mended: tuple[str, ...] = ()
    new: tuple[str, ...] = ()
    new_failing: tuple[str, ...] = ()
    """Those of `new` that fail."""
    gone: tuple[str, ...] = ()
    """They ran in the baseline, and are now missing or skipped."""
    score_fell: tuple[str, ...] = ()
    score_rose: tuple[str, ...] = ()
    answer_changed: tuple[str, ...] = ()
    """This and the two above hold only cases that pass or fail as they did."""


def result_line(status: str, score: float | None, answer_digest: str | None) -> str:
    line = status if score is None else f"{status} score={score!r}"
    return line if answer_digest is None else f"{line} answer={answer_digest}"


def status_of(line: str) -> str:
    return line.partition(" ")[0]


def passes_of(line: str) -> tuple[int, int]:
    """In how many repeats a case passed, and of how many."""
    passes, _, repeats = part_of(line, "passes").partition("/")
    return (int(passes), int(repeats)) if repeats else (int(line.startswith(PASSED)), 1)


def pass_rate(lines: Iterable[str]) -> float:
    """The mean share of its repeats that each of these cases passed."""
    return statistics.fmean(passes / repeats for passes, repeats in map(passes_of, lines))


def part_of(line: str, name: str) -> str:
    """The `score`, `answer` or `passes` in a result. Empty if it has none."""
    return line.partition(f" {name}=")[2].partition(" ")[0]
