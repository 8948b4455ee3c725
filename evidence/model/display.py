"""The plain data that a kind's `view.py` hands to the reports. None of its text is markup."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal

from attrs import frozen

from evidence.model.codec import Metric, Table
from evidence.model.records import Record
from evidence.model.text import counted

Fact = tuple[str, str]
"""A label and its text. One without text is not shown."""
ReadFile = Callable[[str], bytes | None]
"""Returns a packet's file by name, or None if there is no such file."""
LineMark = Literal["checked", "run", "not run", "not measured"]
_MARKS: dict[Metric, str] = {True: "✓", False: "✗", None: "—"}


@frozen(kw_only=True)
class TestedSummary:
    """Whether the tests would notice if a change were wrong."""

    label: str
    """The verdict in a few words, such as `partly tested`."""
    lacking: bool
    """Whether it was measured, and the tests fall short."""
    doubtful: bool
    """Whether they fall short, or it was to be measured and couldn't be."""
    text: str
    """Why the verdict is not `fully`, then the counts behind it."""
    lines: Mapping[str, Mapping[int, LineMark]]
    """The changed lines of code, by path and by their number in the new file."""
    document: Table
    """The verdict and its counts, for `--json`."""


@frozen(kw_only=True)
class ShownExample:
    """A call whose result a change alters."""

    path: str
    line: int
    call: str
    before: str
    after: str
    expected: bool
    """Whether a test checks the edit that makes the difference."""
    remark: str
    """The same in words."""
    test: str
    """A pytest test of the new result. Empty if the call can't be written as one."""

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}"


@frozen(kw_only=True)
class BehaviourSummary:
    """What the changed functions do differently."""

    text: str
    """How many functions were compared and how many differ, or why none was."""
    examples: Sequence[ShownExample]
    remarks: Sequence[str]
    """A line for each function that has no example: no difference, or why it wasn't compared."""
    document: Table


@frozen(kw_only=True)
class JudgedChange:
    """A change to a folder, which a record judged."""

    candidate: str
    folder: str
    """From the project root. The paths of the findings and of the diff start here."""
    git_prefix: str
    """The same folder from the git root: empty, or ending in `/`."""
    diff_file: str | None
    """The diff's name in the packet, if there is one."""
    tests: str | None
    """How the tests came out before and after. None if they did not run."""
    is_sensitive: Callable[[str], bool]
    """Whether a path is a test or configuration, which a reviewer should read early."""
    tested: TestedSummary | None = None
    behaviour: BehaviourSummary | None = None


@frozen(kw_only=True)
class Description:
    """What a kind says about one record."""

    facts: Sequence[Fact] = ()
    summary: str = ""
    """A few words for a record that has no findings."""
    change: JudgedChange | None = None
    complete: bool = False
    """The facts cover the stored details, so `show --scenario` needn't list those by key."""
    answer_keys: tuple[str, ...] = ()
    """Stored keys that only quote the answer, and are left out where it is shown."""


@frozen
class TableCell:
    text: str
    style: Literal["plain", "code", "strong", "result"] = "plain"
    """A `result` is a word such as `passed`, and is coloured accordingly."""
    note: str = ""


@frozen
class TableRow:
    cells: Sequence[TableCell]
    """The first names the row. A row of one cell is a remark across the table."""
    starts_group: bool = False


@frozen
class DisplayTable:
    title: str
    columns: Sequence[str]
    rows: Sequence[TableRow]


@frozen
class Attachments:
    """What a kind adds where a record is shown in full."""

    tables: Sequence[DisplayTable] = ()
    logs: Sequence[str] = ()
    """Files in the record's folder that may explain a failure, besides the usual logs."""


@frozen
class AccuracyTotal:
    right: int
    measured: int
    change: int | None
    """Gains less losses, where the baseline measured too. None if it measured none of these."""

    def __str__(self) -> str:
        if not self.measured:
            return _MARKS[None]
        change = "" if self.change is None else f" ({self.change:+d})"
        return f"{self.right}/{self.measured}{change}"


@frozen
class AccuracyRow:
    record: Record
    values: dict[str, tuple[Metric, ...]]
    """By mode, in the order of the table's metrics."""
    before: dict[str, tuple[Metric, ...]] | None
    """The same for the baseline."""
    pick: str

    @property
    def marks(self) -> list[str]:
        """The marks of each mode, with the baseline's where they differ."""
        before = self.before or self.values
        return [
            _marks(now) + ("" if before[mode] == now else f" (was {_marks(before[mode])})")
            for mode, now in self.values.items()
        ]


@frozen(kw_only=True)
class Accuracy:
    """A suite's right and wrong answers, by mode and metric."""

    suite: str
    metrics: tuple[str, ...]
    totals: dict[str, dict[str, AccuracyTotal]]
    """By mode, then by metric. The first mode is the main one."""
    rows: Sequence[AccuracyRow]
    unmeasured: int
    """How many scenarios an error or a stale input kept out of a total."""

    @property
    def legend(self) -> str:
        return f"{', '.join(self.metrics)}: ✓ right, ✗ wrong, — not measured"

    @property
    def caveat(self) -> str:
        if not self.unmeasured:
            return ""
        return f"These totals lack results of {counted(self.unmeasured, 'scenario')}."

    @property
    def unused_modes(self) -> list[str]:
        """The modes, after the main one, that measured nothing."""
        others = list(self.totals.items())[1:]
        return [mode for mode, totals in others if not any(t.measured for t in totals.values())]

    @property
    def worst_first(self) -> list[AccuracyRow]:
        """The rows that failed, then those that moved, then the wrong answers."""
        return sorted(
            self.rows,
            key=lambda row: (
                row.record.passed,
                row.before in (None, row.values),
                not any(False in values for values in row.values.values()),
            ),
        )


@frozen(kw_only=True)
class KindView:
    """A kind's part in the reports. Its `view.py` has one, as `VIEW`."""

    describe: Callable[[Record], Description] = lambda record: Description()
    attachments: Callable[[Record, ReadFile], Attachments] = lambda record, read: Attachments()
    accuracy: Callable[[str, Sequence[Record]], Accuracy] | None = None
    """Takes a suite's name and its scenarios, without controls."""


def _marks(values: Iterable[Metric]) -> str:
    return " ".join(_MARKS.get(value, "?") for value in values)
