"""The history's page: each suite's totals across its promotions, then every reviewed packet."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from attrs import evolve, frozen

from evidence.model.log import (
    History,
    MetricChange,
    MetricTotal,
    Point,
    Summary,
    Trend,
)
from evidence.model.text import counted
from evidence.report import history as words
from evidence.report import wording
from evidence.report.html import pages

POINTS = 60
PLOTS = 8
PACKETS = 200
CHANGES = 20
_SMALL_DRIFT = 0.1
_CHARACTER = 7
_LEFT, _RIGHT, _TOP, _BOTTOM = 44, 288, 12, 92


@frozen
class Dot:
    x: float
    y: float
    label: str


@frozen(kw_only=True)
class Plot:
    title: str
    labels: list[str]
    """One for each promotion."""
    moved: bool
    course: str
    """How the last value came about."""
    legend: str
    """What the last value counts."""
    dots: list[Dot]
    path: str
    spread: str
    """The path of the error bars."""
    top: str
    bottom: str
    left: int
    zoomed: bool
    """The axis doesn't hold zero."""


@frozen
class Chart:
    trend: Trend
    points: Sequence[Point]
    plots: list[Plot]
    unplotted: int
    changes: list[str]
    """Each scenario's metrics that differ from the first baseline."""


def render(history: History, summary: Summary) -> bytes:
    return pages.render(
        "history.html",
        history=history,
        summary=summary,
        charts=[_chart(trend) for trend in summary.trends],
        packets=history.packets[:PACKETS],
        words=words,
    )


def _chart(trend: Trend) -> Chart:
    points = trend.points[-POINTS:]
    clean = [
        MetricTotal(scenarios=p.scenarios, sum=p.outcomes.get("clean", 0), boolean=True)
        for p in points
    ]
    changes = trend.drift.metrics if trend.drift else ()
    metrics = sorted(
        _metrics(points, Counter(change.metric for change in changes)),
        key=lambda pair: (not pair[1].moved, not pair[1].spread, -pair[0]),
    )
    outcomes = _plot("Clean scenarios", clean, points, _outcomes(points[-1]))
    if not outcomes.moved and any(point.outcomes != points[0].outcomes for point in points):
        outcomes = evolve(outcomes, course="the same count, but other outcomes changed")
    plots = [outcomes, *(plot for _, plot in metrics)]
    lines = wording.first([*map(_change, changes)], CHANGES)
    return Chart(trend, points, plots[:PLOTS], len(plots[PLOTS:]), lines)


def _outcomes(point: Point) -> str:
    """Why a count of clean scenarios is not all of them, and whether that is as it should be."""
    others = {word: count for word, count in sorted(point.outcomes.items()) if word != "clean"}
    listed = ", ".join(f"{count:,} {word}" for word, count in others.items())
    rest = f"The rest: {listed}. " if others else ""
    if point.unexpected:
        return f"{rest}{counted(point.unexpected, 'scenario')} did not come out as expected."
    if others.keys() - {"skipped"}:
        return f"{rest}The suite expects that: they test what must be stopped."
    return rest.strip() or ("Every scenario came out clean." if point.scenarios else "")


def _change(change: MetricChange) -> str:
    pair = change.then, change.now
    digits = wording.digits_to_tell_apart(value for value in pair if value is not None)
    then, now = (
        wording.metric(one) if one is None or isinstance(one, bool) else wording.number(one, digits)
        for one in pair
    )
    return f"{change.scenario}, {change.metric}: {then} → {now}"


def _metrics(points: Sequence[Point], changed: Counter[str]) -> Iterator[tuple[int, Plot]]:
    """A plot of each metric, with the most scenarios that measured it in any one packet."""
    for name in sorted({name for point in points for name in point.metrics}):
        totals = [point.metrics.get(name) for point in points]
        legend = "The last baseline does not measure it."
        if last := totals[-1]:
            among = f"the {counted(last.scenarios, 'scenario')} that measured it"
            legend = f"True in {last.sum:,.0f} of {among}." if last.boolean else f"Over {among}."
        plot = _plot(name, totals, points, legend)
        if changed[name] and not plot.moved:
            course = f"the same in total, but it changed in {counted(changed[name], 'scenario')}"
            plot = evolve(plot, moved=True, course=course)
        yield max(total.scenarios for total in totals if total), plot


def _plot(
    title: str, totals: Sequence[MetricTotal | None], points: Sequence[Point], legend: str
) -> Plot:
    """A count of true values, or a mean."""
    known = {n: total for n, total in enumerate(totals) if total and total.scenarios}
    values = {n: t.sum if t.boolean else t.sum / t.scenarios for n, t in known.items()}
    spreads = {n: total.deviation for n, total in known.items() if total.deviation}
    digits = wording.digits_to_tell_apart(values.values())
    shown = {n: wording.number(value, digits) for n, value in values.items()}
    counts = [total.scenarios for total in known.values() if total.boolean]
    bottom, top = _axis(values, spreads, counts, moved=len(set(shown.values())) > 1)
    ends = [
        wording.number(end, wording.digits_to_tell_apart((top, bottom), digits))
        for end in (top, bottom)
    ]
    left = max(_LEFT, 10 + _CHARACTER * max(map(len, ends)))

    def height(value: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * (value - bottom) / (top - bottom), 1)

    labels, dots, path, bars = ["—"] * len(totals), [], "", ""
    for n, total in known.items():
        mean = f"mean {shown[n]}" + (f" ± {wording.number(spreads[n], 2)}" if n in spreads else "")
        labels[n] = f"{total.sum:,.0f} of {total.scenarios:,}" if total.boolean else mean
        x = round(left + (_RIGHT - left) * (n / (len(totals) - 1) if totals[1:] else 0.5), 1)
        y = height(values[n])
        if n in spreads:
            low, high = height(values[n] - spreads[n]), height(values[n] + spreads[n])
            bars += f"M{x} {low}V{high}m-3 0h6M{x} {low}m-3 0h6"
        dots.append(Dot(x, y, f"{points[n].time[:10]}, {points[n].packet[:12]}: {labels[n]}"))
        # A promotion that didn't measure it breaks the line.
        path += f"{'L' if n - 1 in known else 'M'}{x} {y}"
    return Plot(
        title=title,
        labels=labels,
        moved=len(set(labels)) > 1,
        course=_course(labels),
        legend=legend,
        dots=dots,
        path=path,
        spread=bars,
        top=ends[0],
        bottom=ends[1],
        left=left,
        zoomed=not bottom <= 0 <= top,
    )


def _axis(
    values: Mapping[int, float], spreads: Mapping[int, float], counts: Sequence[int], *, moved: bool
) -> tuple[float, float]:
    """Its bottom and top. It holds zero, unless that would hide a spread or a small drift."""
    low = min((value - spreads.get(n, 0) for n, value in values.items()), default=0)
    high = max((value + spreads.get(n, 0) for n, value in values.items()), default=0)
    small = moved and not counts and high - low < _SMALL_DRIFT * max(abs(low), abs(high))
    if not (spreads or small):
        low, high = min(0, low), max(0, high, *counts)
    return low, high if high > low else high + (abs(high) or 1)


def _course(labels: Sequence[str]) -> str:
    if not labels[1:]:
        return "promoted once"
    if len(set(labels)) == 1:
        return f"unchanged over {counted(len(labels), 'promotion')}"
    before = f", previous: {labels[-2]}" if labels[2:] else ""
    return f"first: {labels[0]}{before}"
