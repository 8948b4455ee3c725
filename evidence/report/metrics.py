"""The table of metrics, as plain text. Every view lays out this one model."""

import math
from collections.abc import Iterable, Sequence
from decimal import Decimal

from attrs import frozen

from evidence.model.comparison import ScenarioMetric
from evidence.model.text import some

_NONE = "—"
_TONES = {"worse": "FAIL", "untested": "FAIL", "better": "ok"}
_WORDS = {"untested": "not tested", "not-compared": ""}
_WORST_FIRST = ("FAIL", "known", "ok", "")


@frozen
class MetricRow:
    metric: ScenarioMetric
    cells: dict[str, str]
    """By column."""
    tone: str
    """`FAIL`, `known` for a doubt, `ok` for better, or empty."""

    @property
    def bar(self) -> tuple[float, ...]:
        """The interval's ends and the difference, from 0 to 100 with no difference at 50."""
        interval, difference = self.metric.interval, self.metric.difference
        reach = max(map(abs, interval or (0,)))
        if not (interval and 0 < reach < math.inf) or difference is None:
            return ()
        return tuple(round(50 + value / reach * 46, 1) for value in (*interval, difference))


@frozen
class MetricTable:
    title: str
    columns: Sequence[str]
    """Those that some row has a value for."""
    rows: Sequence[MetricRow]
    """The worst first."""
    legend: str
    caveats: Sequence[str]

    def cells(self, row: MetricRow) -> list[str]:
        return [row.cells[column] or _NONE for column in self.columns]


def metric_table(metrics: Iterable[ScenarioMetric]) -> MetricTable | None:
    """The table of these metrics. None if there are none."""
    found = list(metrics)
    if not found:
        return None
    confidences = {one.confidence for one in found if one.confidence}
    rows = [_row(one, with_confidence=len(confidences) > 1) for one in found]
    rows.sort(key=lambda row: (_WORST_FIRST.index(row.tone), not row.metric.difference))
    alone = len({one.scenario for one in found}) == 1
    columns = [
        column
        for column in rows[0].cells
        if column == "Now" or any(row.cells[column] for row in rows)
    ]
    caveats: dict[str, list[str]] = {}
    for one in (row.metric for row in rows):
        if one.caveat:
            label = one.name if alone else f"{one.scenario} {one.name}"
            caveats.setdefault(one.caveat, []).append(label)
    return MetricTable(
        f"Metrics of {found[0].scenario}" if alone else "Metrics",
        columns[alone:],
        rows,
        _legend(found, confidences),
        [f"{some(names, 3)}: {caveat}" for caveat, names in caveats.items()],
    )


def _row(metric: ScenarioMetric, *, with_confidence: bool) -> MetricRow:
    places = _places(metric)
    interval = " to ".join(_number(end, places, "+") for end in metric.interval or ())
    if metric.confidence and with_confidence:
        interval += f" ({_percent(metric.confidence)})"
    result, tone = _result(metric)
    cells = {
        "Scenario": metric.scenario,
        "Metric": metric.name,
        "Baseline": _value(metric.baseline, metric.baseline_deviation, places),
        "Now": _value(metric.now, metric.now_deviation, places),
        "Difference": "" if metric.difference is None else _number(metric.difference, places, "+"),
        "Interval": interval,
        "Result": result,
    }
    return MetricRow(metric, cells, tone)


def _result(metric: ScenarioMetric) -> tuple[str, str]:
    word, tone = _WORDS.get(metric.verdict, metric.verdict), _TONES.get(metric.verdict, "")
    if metric.now is None:
        word, tone = "missing", "FAIL"
    elif metric.too_few:
        word, tone = "too few samples", "known"
    elif metric.flaky:
        word, tone = "flaky" if word in ("", "same") else f"{word}, but flaky", "known"
    elif word == "same" and metric.difference:
        word = "no clear change" if metric.noisy else "within tolerance"
    if metric.broken_bounds:
        broken = [f"fails {bound}" for bound in metric.broken_bounds]
        return ", ".join([word] * (metric.verdict in _TONES) + broken), "FAIL"
    return word, tone


def _legend(metrics: Sequence[ScenarioMetric], confidences: set[float]) -> str:
    counts = sorted(
        {n for one in metrics for n in (one.baseline_samples, one.now_samples) if n > 1}
    )
    sentences = []
    if any(one.baseline_deviation or one.now_deviation for one in metrics):
        repeats = f"{counts[0]:,}" + (f" to {counts[-1]:,}" if counts[1:] else "")
        sentences.append(f"± is the standard deviation of {repeats} repeats.")
    if confidences:
        level = f", at {_percent(*confidences)} confidence" if len(confidences) == 1 else ""
        sentences.append(f"The interval is of the difference{level}.")
    return " ".join(sentences)


def _percent(share: float) -> str:
    return f"{share * 100:.6g}%" if share > 0.999 else f"{share * 100:.3g}%"


def _places(metric: ScenarioMetric) -> int:
    """The decimal places of a row: two figures of its spread, or enough to show a difference."""
    values = [value for value in (metric.baseline, metric.now) if value]
    if spread := max(metric.baseline_deviation or 0, metric.now_deviation or 0):
        return 1 - _magnitude(spread)
    if all(value == int(value) for value in values):
        return 0
    needed = [3 - _magnitude(value) for value in values]
    return max(needed + ([1 - _magnitude(metric.difference)] if metric.difference else []))


def _magnitude(number: float) -> int:
    return math.floor(math.log10(abs(number)))


def _value(value: float | None, deviation: float | None, places: int) -> str:
    if value is None:
        return ""
    return _number(value, places) + (f" ± {_number(deviation, places)}" if deviation else "")


def _number(value: float, places: int, sign: str = "") -> str:
    if not value:
        return "0"
    if abs(value) >= 1e15 or (places > 8 and abs(value) < 1e-4):
        return format(Decimal(value), f"{sign}.4g")
    if places > 8:
        return f"{value:{sign},}"
    return f"{value:{sign},.{max(places, 0)}f}"
