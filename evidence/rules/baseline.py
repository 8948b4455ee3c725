"""Comparing a record with its baseline. It does no I/O."""

from collections.abc import Iterator
from fractions import Fraction

import attrs

from evidence.model.codec import Metric
from evidence.model.details import AnswerDetails, Grade
from evidence.model.findings import Finding, Outcome, Rule
from evidence.model.records import MetricGate, Observation, Record

ANSWER_CHANGED = "the answer changed"
LATENCY = "latency: "
_LOWEST_FIRST = (Grade.ERROR, Grade.NA, Grade.FAIL, Grade.PARTIAL, Grade.PASS)


def compare(record: Record, baseline: Observation) -> Record:
    """The record with findings for what got worse, and lists of what improved or only changed."""
    seen, findings, improvements, notes = record.observation(), [], [], []
    if keys := redefined_keys(record, baseline):
        findings.append(Finding(Rule.REDEFINED, f"changed since the baseline: {keys}"))
    # A flaky case is no regression, but that must never be what lets it pass.
    fails_anyway = record.expected is Outcome.CLEAN and set(seen.failing) - set(baseline.failing)
    for move, said in _moves(record, baseline, seen):
        if move < 0 and not (record.flaky and fails_anyway):
            findings.append(Finding(Rule.WORSE, said))
        elif move > 0 and not record.flaky:
            improvements.append(said)
        else:
            notes.append(said)
    return attrs.evolve(
        record,
        baseline=baseline,
        findings=(*record.findings, *findings),
        improvements=tuple(improvements),
        notes=(*record.notes, *notes, *latency_move(baseline, seen)),
    )


def redefined_keys(record: Record, then: Observation) -> str:
    """The scenario's keys that differ from the baseline's, listed for a message. Empty if none."""
    changed = (
        record.definition.items() ^ then.definition.items() if record.definition is not None else ()
    )
    return ", ".join(f"`{key}`" for key in sorted({key for key, _ in changed}))


def answer_changed(then: Observation, now: Observation) -> bool:
    return then.result_hash not in (None, now.result_hash)


def has_new_answer(record: Record) -> bool:
    """Whether a scenario answered otherwise than its baseline did."""
    then = record.baseline
    return bool(record.is_scenario and then and answer_changed(then, record.observation()))


def latency_move(then: Observation, now: Observation) -> Iterator[str]:
    """A note if the latency changed by at least a quarter, and by at least 20 ms."""
    old, new = then.latency_ms, now.latency_ms
    if old is not None and new is not None and abs(new - old) >= max(20, old / 4):
        yield f"{LATENCY}{old:,} → {new:,} ms"


def _moves(record: Record, then: Observation, now: Observation) -> Iterator[tuple[int, str]]:
    """Each difference: above 0 for better, below for worse, 0 if it is only listed."""
    if then.grade and now.grade and then.grade is not now.grade:
        move = _LOWEST_FIRST.index(now.grade) - _LOWEST_FIRST.index(then.grade)
        # To start failing is no improvement on not applying.
        yield (
            min(move, 0) if now.grade is Grade.FAIL else move,
            f"grade: {then.grade} → {now.grade}",
        )
    elif isinstance(record.details, AnswerDetails) and answer_changed(then, now):
        yield -record.details.exact, ANSWER_CHANGED
    for name, value in now.metrics.items():
        old = then.metrics.get(name)
        if move := _move(old, value, record.gates.get(name)):
            yield move, f"{name}: {str(old).lower()} → {str(value).lower()}"


def _move(then: Metric, now: Metric, gate: MetricGate | None) -> int:
    """1 for better, -1 for worse."""
    if then is None or now is None or then == now:
        return 0
    if isinstance(then, bool) and isinstance(now, bool):
        return now - then
    if gate is None:
        return 0
    # As decimals: in floating point, 0.8 - 0.7 is past a tolerance of 0.1.
    gain = _exact(now) - _exact(then)
    if abs(gain) <= _exact(gate.tolerance):
        return 0
    return 1 if (gain > 0) == (gate.direction == "higher") else -1


def _exact(number: float) -> Fraction:
    return Fraction(str(number)) if isinstance(number, float) else Fraction(number)
