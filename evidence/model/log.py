"""What `evidence log` returns. It is advisory: no gate reads it."""

from typing import Literal

from attrs import frozen

from evidence.model.codec import Metric
from evidence.model.comparison import ScenarioMetric
from evidence.model.ledger import Move
from evidence.model.results import LoggedDecision, ReviewState, Trust, Weight
from evidence.model.run import Source, Status


@frozen(kw_only=True)
class LoggedPromotion:
    entry: str
    order: int
    time: str
    promoter: str
    baselines: dict[str, Move]
    weight: Weight
    reason: str | None


@frozen(kw_only=True)
class LoggedRetirement:
    entry: str
    order: int
    time: str
    signer: str
    key: str
    """The retired key's fingerprint."""
    principals: tuple[str, ...]
    notes: str
    weight: Weight
    reason: str | None


@frozen(kw_only=True)
class LoggedPacket:
    id: str
    order: int
    """That of its newest entry."""
    command: Literal["run", "try"]
    started: str
    status: Status
    source: Source
    suites: tuple[str, ...]
    signer: str
    trust: Trust
    key_retired: bool
    review: ReviewState
    approvals: int
    approvals_needed: int
    decisions: tuple[LoggedDecision, ...]
    """All of them, oldest first."""
    promotions: tuple[LoggedPromotion, ...]
    metrics: tuple[ScenarioMetric, ...] | None = None
    """None unless they were asked for."""


@frozen(kw_only=True)
class Unverified:
    """A packet that was left out, because its archive or an entry's signature fails."""

    packet: str
    problem: str


@frozen(kw_only=True)
class Tally:
    """Counts of packets. One that was deferred and then accepted is in both."""

    name: str
    packets: int
    accepted: int
    deferred: int
    rejected: int
    waived: int


@frozen(kw_only=True)
class Recurrence:
    name: str
    packets: int
    findings: int


@frozen(kw_only=True)
class MetricTotal:
    """One metric, over the scenarios that measured it."""

    scenarios: int
    sum: float
    """True counts as 1."""
    boolean: bool
    deviation: float | None = None
    """The standard deviation between repeats, averaged over the scenarios that have samples."""


@frozen(kw_only=True)
class Point:
    """A suite's baseline as one promotion left it. A retired one has no scenarios."""

    entry: str
    packet: str
    time: str
    scenarios: int
    outcomes: dict[str, int]
    metrics: dict[str, MetricTotal]
    unexpected: int = 0
    """How many scenarios had another outcome than their suite expects. Skips are not counted."""


@frozen(kw_only=True)
class MetricChange:
    scenario: str
    metric: str
    then: Metric
    now: Metric


@frozen(kw_only=True)
class Drift:
    """From a suite's first baseline to its latest."""

    added: tuple[str, ...]
    removed: tuple[str, ...]
    redefined: tuple[str, ...]
    metrics: tuple[MetricChange, ...]
    """Of the scenarios that both hold."""


@frozen(kw_only=True)
class Trend:
    suite: str
    points: tuple[Point, ...]
    """One for each promotion that verifies, oldest first."""
    drift: Drift | None
    """From the first point to the last. None where those may not be the first and the latest."""
    reason: str | None
    """Why there is no drift."""
    failed_since: tuple[str, ...] = ()
    """The packets reviewed after its last promotion in which it did not pass, newest first."""


@frozen(kw_only=True)
class Summary:
    advisory: Literal[True] = True
    packets: int
    accepted: int
    accepted_unsafe: tuple[str, ...]
    """Accepted packets that held an unsafe finding which no scenario expected."""
    suites: tuple[Tally, ...]
    families: tuple[Tally, ...]
    files: tuple[Recurrence, ...]
    rules: tuple[Recurrence, ...]
    trends: tuple[Trend, ...]


@frozen(kw_only=True)
class History:
    self_reviewed: bool
    packets: tuple[LoggedPacket, ...]
    """Newest first, by ancestry."""
    retirements: tuple[LoggedRetirement, ...]
    unverified: tuple[Unverified, ...]
    truncated: bool
    """Whether the limit left packets out."""
    summary: Summary | None = None
