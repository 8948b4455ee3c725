"""A scenario's gated numbers beside their baseline's, as the views list them. It does no I/O."""

import statistics
from collections.abc import Iterator, Sequence

import attrs

from evidence.model.comparison import ScenarioMetric
from evidence.model.metrics import exact
from evidence.model.records import Observation, Record
from evidence.rules import metrics


def metric_rows(record: Record, then: Observation | None) -> Iterator[ScenarioMetric]:
    """One row for each number that the scenario gates. A control has none."""
    for name, gate in record.gates.items() if record.is_scenario else ():
        found = metrics.compare_metric(record, then, name)
        if found.baseline is None and found.now is None and record.skip_reason:
            continue
        before, after = then.samples.get(name, ()) if then else (), record.samples.get(name, ())
        varies = not gate.noisy and any(
            exact(max(side)) - exact(min(side)) > gate.tolerance_at(statistics.median_low(side))
            for side in (before, after)
            if side and gate.direction
        )
        bounded = after if after and not gate.noisy else (found.now,)
        held = [gate.bounds_held(value) for value in bounded if value is not None]
        yield ScenarioMetric(
            **attrs.asdict(found, recurse=False),
            suite=record.suite,
            id=record.id,
            noisy=gate.noisy,
            flaky=varies and not (then and metrics.clearly_worse(record, then, name)),
            baseline_deviation=deviation(before),
            now_deviation=deviation(after),
            broken_bounds=tuple(sorted({bound for one in held for bound in one if not one[bound]})),
        )


def deviation(samples: Sequence[float]) -> float | None:
    """The standard deviation. None for one sample, or if it is too large for a float."""
    try:
        return statistics.stdev(samples)
    except (statistics.StatisticsError, OverflowError):
        return None
