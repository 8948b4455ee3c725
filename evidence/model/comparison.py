"""What `evidence compare` returns."""

from enum import StrEnum

from attrs import field, frozen

from evidence.model.artifacts import moves
from evidence.model.cases import CaseChanges
from evidence.model.environments import LibraryChange, library_changes, recorded_only_in
from evidence.model.metrics import MetricComparison
from evidence.model.results import PacketView


class ComparisonVerdict(StrEnum):
    REGRESSED = "regressed"
    NOT_COMPARABLE = "not-comparable"
    NO_REGRESSIONS = "no-regressions"


@frozen(kw_only=True)
class ComparedTotal:
    suite: str
    group: str
    """`outcome`, `grade` or `metric`."""
    name: str
    before: int
    before_of: int
    after: int
    after_of: int


@frozen(kw_only=True)
class ScenarioMetric(MetricComparison):
    """A row of the table of metrics."""

    suite: str
    id: str
    noisy: bool = False
    flaky: bool = False
    """Whether it is not marked noisy, and varies enough between repeats to explain its verdict."""
    baseline_deviation: float | None = None
    now_deviation: float | None = None
    """The standard deviation of its samples."""
    broken_bounds: tuple[str, ...] = ()
    """`at_least` or `at_most`, if it doesn't keep to it."""

    @property
    def scenario(self) -> str:
        return f"{self.suite}/{self.id}"


@frozen
class Difference:
    suite: str
    id: str
    reasons: tuple[str, ...]
    diff: str | None = None
    """From the old answer to the new, where it changed."""

    @property
    def name(self) -> str:
        return f"{self.suite}/{self.id}"


@frozen(kw_only=True)
class Comparison:
    before: PacketView
    after: PacketView
    compared: int
    """How many scenarios both packets hold."""
    not_comparable: tuple[str, ...]
    """Each reason why finding no regression would not show that there is none."""
    totals: tuple[ComparedTotal, ...]
    regressions: tuple[Difference, ...]
    improvements: tuple[Difference, ...]
    new: tuple[Difference, ...]
    removed: tuple[Difference, ...]
    redefined: tuple[Difference, ...]
    changed: tuple[Difference, ...]
    """The answer changed, and no check or metric noticed."""
    flaky: tuple[Difference, ...]
    latency: tuple[Difference, ...]
    metrics: tuple[ScenarioMetric, ...] = ()
    cases: dict[str, CaseChanges] = field(factory=dict)
    """By `suite/scenario`, for those that have cases in both packets."""
    project_changes: tuple[str, ...] = ()
    """The files that differ, if the project itself is a fixture."""

    @property
    def libraries(self) -> tuple[LibraryChange, ...]:
        """Those whose versions differ between the environments that ran. They change no verdict."""
        return tuple(library_changes(self.before.run.environments, self.after.run.environments))

    @property
    def libraries_unknown(self) -> tuple[str, ...]:
        """A sentence for each suite of both packets whose libraries only one records."""
        sides = (
            ("BEFORE", self.before.run, self.after.run),
            ("AFTER", self.after.run, self.before.run),
        )
        return tuple(
            f"{side} does not record the {runtime} libraries of {suite}."
            for side, run, other in sides
            for suite, runtime in sorted(recorded_only_in(other.environments, run.environments))
            if any(suite == own.name for own in run.suites)
        )

    @property
    def artifacts(self) -> tuple[Difference, ...]:
        """The scenarios of both packets whose artifacts differ. They change no verdict."""
        olds = {record.name: record for record in self.before.records if record.is_scenario}
        found = []
        for new in self.after.records:
            if new.is_scenario and (old := olds.get(new.name)):
                moved = moves(old.artifact_digests, new.artifact_digests)
                if reasons := tuple(f"{path} {move}" for path, move in moved):
                    found.append(Difference(new.suite, new.id, reasons))
        return tuple(found)

    @property
    def verdict(self) -> ComparisonVerdict:
        if self.regressions or self.removed:
            return ComparisonVerdict.REGRESSED
        return (
            ComparisonVerdict.NOT_COMPARABLE
            if self.not_comparable
            else ComparisonVerdict.NO_REGRESSIONS
        )


SECTIONS = (
    "regressions",
    "improvements",
    "new",
    "removed",
    "redefined",
    "changed",
    "flaky",
    "latency",
)
