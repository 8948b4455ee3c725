"""How a number is gated, and what comparing it with its baseline found."""

import statistics
from collections.abc import Iterable
from fractions import Fraction
from typing import Literal

from attrs import frozen

LEVEL = 0.05
Verdict = Literal["worse", "better", "same", "untested", "not-compared"]


@frozen
class MetricGate:
    """How a numeric metric is compared. One without a gate is only shown."""

    direction: Literal["higher", "lower"] | None
    """None if only `at_least` and `at_most` gate it."""
    tolerance: float = 0
    relative_tolerance: float = 0
    """A share of the baseline's value. The larger of the two tolerances holds."""
    noisy: bool = False
    level: float = LEVEL
    """For a noisy metric: the chance of a false alarm that is accepted in a whole run."""
    at_least: float | None = None
    at_most: float | None = None
    range: tuple[float, ...] = ()
    """The lowest and highest value that it can take, if the suite says."""

    def tolerance_at(self, baseline: float) -> Fraction:
        return max(exact(self.tolerance), exact(self.relative_tolerance) * abs(exact(baseline)))

    def bounds_held(self, value: float) -> dict[str, bool]:
        """Whether the value keeps to `at_least` and to `at_most`, for those that are set."""
        held = {} if self.at_least is None else {"at_least": value >= self.at_least}
        return held | ({} if self.at_most is None else {"at_most": value <= self.at_most})


@frozen(kw_only=True)
class MetricComparison:
    """One number beside its baseline. The values of a noisy one are means."""

    name: str
    baseline: float | None
    now: float | None
    verdict: Verdict
    """`untested` is for a noisy metric that lacks samples, and blocks. `not-compared` is for one
    with no direction, or no value on one side."""
    difference: float | None = None
    """`now` less `baseline`."""
    interval: tuple[float, float] | None = None
    """Of the difference. It lies wholly past the tolerance when the verdict is not `same`."""
    confidence: float | None = None
    """Of the interval, such as 0.9: each of its ends is a one-sided test."""
    baseline_samples: int = 0
    now_samples: int = 0
    detectable: float | None = None
    """The smallest move the wrong way that these samples would show 19 times in 20."""
    too_few: bool = False
    """Whether a move that matters could have been missed."""
    caveat: str | None = None
    """Why it is `untested`, or has too few samples, and what to do about it."""


def exact(number: float) -> Fraction:
    """The number as it is written: in floating point, 0.8 - 0.7 is past a tolerance of 0.1."""
    return Fraction(str(number)) if isinstance(number, float) else Fraction(number)


def mean_of(samples: Iterable[float]) -> float:
    """The value of a noisy metric. It is the same on every machine."""
    return float(statistics.mean(map(exact, samples)))
