"""The history's page: each suite's totals across its promotions, then every reviewed packet."""

from collections.abc import Iterator, Sequence

from attrs import frozen

from evidence.model.log import History, MetricTotal, Point, Summary, Trend
from evidence.report import history as words
from evidence.report.html import pages

POINTS = 60
PLOTS = 8
PACKETS = 200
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
    dots: list[Dot]
    path: str
    spread: str
    """The path of the error bars."""
    top: str
    bottom: str

    @property
    def moved(self) -> bool:
        return len(set(self.labels)) > 1


@frozen
class Chart:
    trend: Trend
    points: Sequence[Point]
    plots: list[Plot]
    unplotted: int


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
    metrics = sorted(
        _metrics(points), key=lambda pair: (not pair[1].moved, not pair[1].spread, -pair[0])
    )
    plots = [_plot("Clean scenarios", clean, points), *(plot for _, plot in metrics)]
    return Chart(trend, points, plots[:PLOTS], len(plots[PLOTS:]))


def _metrics(points: Sequence[Point]) -> Iterator[tuple[int, Plot]]:
    """A plot of each metric, with the most scenarios that measured it in any one packet."""
    for name in sorted({name for point in points for name in point.metrics}):
        totals = [point.metrics.get(name) for point in points]
        yield max(total.scenarios for total in totals if total), _plot(name, totals, points)


def _plot(title: str, totals: Sequence[MetricTotal | None], points: Sequence[Point]) -> Plot:
    """A count of true values, or a mean. The axis holds zero, unless that would hide a spread."""
    known = {n: total for n, total in enumerate(totals) if total and total.scenarios}
    values = {n: t.sum if t.boolean else t.sum / t.scenarios for n, t in known.items()}
    top = max([0, *values.values(), *(t.scenarios for t in known.values() if t.boolean)])
    bottom = min([0, *values.values()])
    spreads = {n: total.deviation for n, total in known.items() if total.deviation}
    if spreads:
        top = max(value + spreads.get(n, 0) for n, value in values.items())
        bottom = min(value - spreads.get(n, 0) for n, value in values.items())
    if top == bottom:
        top += abs(top) or 1

    def height(value: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * (value - bottom) / (top - bottom), 1)

    labels, dots, path, bars = ["—"] * len(totals), [], "", ""
    for n, total in known.items():
        mean = f"mean {values[n]:,.4g}" + (f" ± {spreads[n]:,.2g}" if n in spreads else "")
        labels[n] = f"{total.sum:,.0f} of {total.scenarios:,}" if total.boolean else mean
        x = round(_LEFT + (_RIGHT - _LEFT) * (n / (len(totals) - 1) if totals[1:] else 0.5), 1)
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
        dots=dots,
        path=path,
        spread=bars,
        top=f"{top:.4g}",
        bottom=f"{bottom:.4g}",
    )
