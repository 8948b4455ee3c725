"""A `locate` suite's totals and marks, as plain data that each view then lays out."""

from collections.abc import Iterable, Mapping, Sequence

from attrs import frozen

from evidence.kinds.locate.details import LOCATE_METRICS, LocateDetails
from evidence.model.codec import Metric
from evidence.model.records import Record
from evidence.model.text import counted

MODES = ("det", "ai")
LEGEND = f"{', '.join(LOCATE_METRICS)}: ✓ right, ✗ wrong, — not measured"
_MARKS: dict[Metric, str] = {True: "✓", False: "✗", None: "—"}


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
    """By mode, in the order of `LOCATE_METRICS`."""
    before: dict[str, tuple[Metric, ...]] | None
    """The same of the baseline."""

    def marks(self, mode: str) -> str:
        now = _marks(self.values[mode])
        if self.before is None or self.before[mode] == self.values[mode]:
            return now
        return f"{now} (was {_marks(self.before[mode])})"

    @property
    def pick(self) -> str:
        """The deterministic pick, and mode `ai`'s if that is another file."""
        details = self.record.details
        if not isinstance(details, LocateDetails) or details.det is None:
            return ""
        files = (pick.file or "nothing" for pick in (details.det, details.ai) if pick)
        return " → ".join(dict.fromkeys(files))


@frozen
class Accuracy:
    suite: str
    totals: dict[str, dict[str, AccuracyTotal]]
    """By mode, then by metric."""
    rows: tuple[AccuracyRow, ...]
    unmeasured: int
    """Scenarios that an error or a stale input kept out of a total."""

    @property
    def caveat(self) -> str:
        if not self.unmeasured:
            return ""
        return f"These totals lack results of {counted(self.unmeasured, 'scenario')}."

    def telling(self) -> list[AccuracyRow]:
        """For a view with too little room: what failed, then what moved, then the misses."""
        return sorted(
            self.rows,
            key=lambda row: (
                row.record.passed,
                row.before in (None, row.values),
                not any(False in values for values in row.values.values()),
            ),
        )


def accuracies(records: Iterable[Record]) -> list[Accuracy]:
    """One for each `locate` suite. Controls and removed scenarios are in no total."""
    suites: dict[str, list[Record]] = {}
    for record in records:
        if record.kind == "locate" and record.is_scenario:
            suites.setdefault(record.suite, []).append(record)
    return [_accuracy(suite, held) for suite, held in suites.items()]


def _accuracy(suite: str, records: Sequence[Record]) -> Accuracy:
    rows = tuple(
        AccuracyRow(r, _by_mode(r.metrics), _by_mode(r.baseline.metrics) if r.baseline else None)
        for r in records
    )
    totals = {
        mode: {name: _total(records, f"{mode}.{name}") for name in LOCATE_METRICS} for mode in MODES
    }
    stopped = (record.observation().outcome in ("error", "stale-hash") for record in records)
    return Accuracy(suite, totals, rows, sum(stopped))


def _total(records: Sequence[Record], metric: str) -> AccuracyTotal:
    pairs = [
        (bool(now), record.baseline.metrics.get(metric) if record.baseline else None)
        for record in records
        if (now := record.metrics.get(metric)) is not None
    ]
    moves = [now - bool(then) for now, then in pairs if then is not None]
    return AccuracyTotal(sum(now for now, _ in pairs), len(pairs), sum(moves) if moves else None)


def _by_mode(metrics: Mapping[str, Metric]) -> dict[str, tuple[Metric, ...]]:
    return {mode: tuple(metrics.get(f"{mode}.{name}") for name in LOCATE_METRICS) for mode in MODES}


def _marks(values: Iterable[Metric]) -> str:
    return " ".join(_MARKS.get(value, "?") for value in values)
