"""A record against its baseline. No I/O."""

from fractions import Fraction

import attrs

from evidence.model.codec import Metric
from evidence.model.outcomes import Finding, Rule
from evidence.model.records import Gate, Observation, Record


def compare(record: Record, baseline: Observation) -> Record:
    findings, improvements = [], []
    if record.definition is not None and record.definition != baseline.definition:
        keys = sorted({key for key, _ in record.definition.items() ^ baseline.definition.items()})
        message = f"changed since the baseline: {', '.join(f'`{key}`' for key in keys)}"
        findings.append(Finding(Rule.REDEFINED, message))
    for name, now in record.metrics.items():
        then = baseline.metrics.get(name)
        move = _move(then, now, record.gates.get(name))
        said = f"{name}: {str(then).lower()} → {str(now).lower()}"
        if move < 0:
            findings.append(Finding(Rule.WORSE, said))
        elif move > 0:
            improvements.append(said)
    return attrs.evolve(
        record,
        baseline=baseline,
        findings=(*record.findings, *findings),
        improvements=tuple(improvements),
    )


def _move(then: Metric, now: Metric, gate: Gate | None) -> int:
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
