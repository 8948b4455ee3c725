"""Comparing a number with its baseline: exactly, or by Welch's test if it is noisy. No I/O."""

import functools
import math
import statistics
import warnings
from collections.abc import Iterable, Iterator
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any

import attrs

from evidence.model.codec import Metric
from evidence.model.metrics import MetricComparison, MetricGate, Verdict, exact
from evidence.model.records import Observation, Record

Samples = tuple[float, ...]
_POWER = 0.95
_DEVIATIONS_THAT_MATTER = 3


def compare_metric(record: Record, then: Observation | None, name: str) -> MetricComparison:
    """One number's verdict, with the difference and, if it is noisy, the interval."""
    old, new = _number(then.metrics.get(name)) if then else None, _number(record.metrics.get(name))
    before, after = then.samples.get(name, ()) if then else (), record.samples.get(name, ())
    found = MetricComparison(
        name=name,
        baseline=old,
        now=new,
        verdict=verdict(record, then, name) if then else "not-compared",
        baseline_samples=len(before),
        now_samples=len(after),
    )
    if old is None or new is None:
        return found
    found = attrs.evolve(found, difference=_plain(exact(new) - exact(old)))
    gate = record.gates.get(name)
    if found.verdict == "untested":
        return attrs.evolve(found, caveat=_why_untested(before, after))
    if gate and gate.noisy and min(len(before), len(after)) > 1:
        return _with_interval(found, gate, before, after, gate.level / record.correction)
    return found


def verdict(record: Record, then: Observation, name: str) -> Verdict:
    """Whether a number moved past its tolerance and, if it is noisy, by more than chance would."""
    old, new = _number(then.metrics.get(name)), _number(record.metrics.get(name))
    gate = record.gates.get(name)
    if old is None or new is None or gate is None or gate.direction is None:
        return "not-compared"
    moved = _moved(old, new, gate)
    if not gate.noisy:
        return moved
    before, after = then.samples.get(name, ()), record.samples.get(name, ())
    if min(len(before), len(after)) < 2:
        return "untested"
    if moved == "same":
        return moved
    chance = _p_value(before, after, float(gate.tolerance_at(old)))
    return moved if chance <= gate.level / record.correction else "same"


def collapsed(record: Record, then: Observation, name: str) -> bool:
    """Whether a number that varies, and is not marked noisy, is clearly worse in every repeat."""
    return bool(record.flaky and record.samples.get(name)) and clearly_worse(record, then, name)


def clearly_worse(record: Record, then: Observation, name: str) -> bool:
    """Whether a number is worse by more than the variation between repeats can explain.

    A noisy one has its test. For another, the gap between the two sides must be past the
    tolerance, and wider than the baseline's range. A collapse often scatters the values, so
    their own range counts only where there are too few to trust the gap.
    """
    old, new = _number(then.metrics.get(name)), _number(record.metrics.get(name))
    if old is None or new is None or verdict(record, then, name) != "worse":
        return False
    if record.gates[name].noisy:
        return True
    after = record.samples.get(name, (new,))
    sides = [sorted(map(exact, side)) for side in (then.samples.get(name, (old,)), after)]
    low, high = sorted(sides)
    ranges = [side[-1] - side[0] for side in (sides[:1] if min(map(len, sides)) > 2 else sides)]
    tolerance = record.gates[name].tolerance_at(old)
    return high[0] - low[-1] > max(tolerance, *ranges)


def further_out(record: Record, then: Observation, name: str) -> bool:
    """Whether a number with only bounds was past one in the baseline, and is further past now."""
    old, new = _number(then.metrics.get(name)), _number(record.metrics.get(name))
    gate = record.gates[name]
    if old is None or new is None or gate.direction:
        return False
    held = gate.bounds_held(old)
    return (held.get("at_least") is False and new < old) or (
        held.get("at_most") is False and new > old
    )


def p_values(record: Record, then: Observation) -> Iterator[tuple[float, float]]:
    """For each noisy metric that can be tested: the p-value of its being worse, and its level."""
    for name, gate in record.gates.items():
        old, new = _number(then.metrics.get(name)), _number(record.metrics.get(name))
        before, after = then.samples.get(name, ()), record.samples.get(name, ())
        if old is None or new is None or not (gate.noisy and gate.direction):
            continue
        if min(len(before), len(after)) > 1:
            # Within the tolerance it is at least a half, which no level admits.
            fell = _moved(old, new, gate) == "worse"
            yield _p_value(before, after, float(gate.tolerance_at(old))) if fell else 1, gate.level


def holm(tests: Iterable[tuple[float, float]]) -> int:
    """What to divide every level by, to reject just the tests that Holm's method rejects.

    Each test is a p-value and a level. The method stops at the first that it can't reject, so
    the divisor of that step decides all the others too.
    """
    ordered = sorted(tests, key=lambda test: test[0] / test[1])
    for rejected, (p_value, level) in enumerate(ordered):
        if p_value > level / (len(ordered) - rejected):
            return len(ordered) - rejected
    return 1


def _number(value: Metric) -> float | None:
    return None if isinstance(value, bool) else value


def _plain(number: Fraction) -> float:
    return int(number) if number.denominator == 1 or abs(number) > 2**53 else float(number)


def _moved(old: float, new: float, gate: MetricGate) -> Verdict:
    gain = exact(new) - exact(old)
    if abs(gain) <= gate.tolerance_at(old):
        return "same"
    return "better" if (gain > 0) == (gate.direction == "higher") else "worse"


def _why_untested(before: Samples, after: Samples) -> str:
    if len(after) < 2:
        return "one sample is too few for a test: set `repeat`, to 8 for example"
    has = "only one sample" if before else "no samples, as it is from before the metric was `noisy`"
    return f"the baseline has {has}: review and promote this run, to compare later ones with it"


def _scale(before: Samples, after: Samples) -> float:
    """A unit in which squares neither overflow nor vanish."""
    return math.ldexp(1, math.frexp(max(map(abs, before + after)))[1] - 1)


@functools.lru_cache(maxsize=4096)
def _p_value(before: Samples, after: Samples, tolerance: float) -> float:
    """Of Welch's one-sided test that the means are further apart than the tolerance."""
    if len(set(before)) == len(set(after)) == 1:
        return 0
    from scipy import stats

    unit = _scale(before, after)
    low, high = sorted(
        (statistics.fmean(side) / unit, statistics.stdev(side) / unit, len(side))
        for side in (before, after)
    )
    shifted = (low[0] + tolerance / unit, *low[1:])
    test = stats.ttest_ind_from_stats(*high, *shifted, equal_var=False, alternative="greater")
    return float(test.pvalue)


@functools.lru_cache(maxsize=4096)
def _margins(before: Samples, after: Samples, level: float) -> tuple[float, ...]:
    """Half the width of Welch's interval: at this level, and at the wanted power."""
    if len(set(before)) == len(set(after)) == 1:
        return 0, 0
    from scipy import stats

    unit = _scale(before, after)
    with warnings.catch_warnings():
        # SciPy warns of lost precision when one side is constant, though the result is right.
        warnings.simplefilter("ignore", RuntimeWarning)
        sides = ([value / unit for value in side] for side in (after, before))
        test: Any = stats.ttest_ind(*sides, equal_var=False)
    ends = (test.confidence_interval(1 - 2 * tail) for tail in (level, 1 - _POWER))
    return tuple(float(high - low) / 2 * unit for low, high in ends)


def _with_interval(
    found: MetricComparison, gate: MetricGate, before: Samples, after: Samples, level: float
) -> MetricComparison:
    assert found.baseline is not None and found.difference is not None
    margin, for_power = _margins(before, after, level)
    tolerance = float(gate.tolerance_at(found.baseline))
    detectable = tolerance + margin + for_power
    loss = -found.difference if gate.direction == "higher" else found.difference
    found = attrs.evolve(
        found,
        interval=(found.difference - margin, found.difference + margin),
        confidence=1 - 2 * level,
        detectable=detectable,
    )
    matters = 2 * tolerance or _DEVIATIONS_THAT_MATTER * statistics.stdev(before)
    if found.verdict != "same" or detectable <= matters or loss + margin <= tolerance:
        return found
    move = "fall" if gate.direction == "higher" else "rise"
    caveat = (
        f"too few samples ({len(before)} in the baseline, {len(after)} now): "
        f"a {move} of less than {short(detectable)} could be missed, so raise `repeat`"
    )
    return attrs.evolve(found, too_few=True, caveat=caveat)


def short(number: float, sign: str = "") -> str:
    """A number to four figures, for a message."""
    rounded = Context(prec=4).normalize(Decimal(number))
    return format(rounded, f"{sign}{'f' if 1e-6 < abs(number) < 1e12 else 'g'}")


def described(found: MetricComparison) -> str:
    """A number's move, for a finding or a note."""
    assert found.baseline is not None and found.now is not None
    if not found.interval:
        return f"{found.name}: {found.baseline} → {found.now}"
    said = f"{found.name}: {short(found.baseline)} → {short(found.now)}"
    if found.confidence and found.difference is not None:
        low, high = (short(end, "+") for end in found.interval)
        percent = short(found.confidence * 100)
        said += f" ({short(found.difference, '+')}, {percent}% interval {low} to {high})"
    return f"{said}; {found.caveat}" if found.caveat else said
