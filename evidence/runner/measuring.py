"""One scenario to one record. Controls take the same road."""

import time
from collections.abc import Callable

import attrs
from attrs import frozen

from evidence.kinds import kind_named
from evidence.kinds.protocol import Measurement
from evidence.model.errors import CouldNotMeasure, SourceChanged
from evidence.model.outcomes import Finding, Outcome, Rule, failed_check, outcome_of
from evidence.model.records import Record
from evidence.runner import pins, scope
from evidence.runner.suites import Scenario
from evidence.workspace.lab import Lab


@frozen
class Measured:
    scenario: Scenario
    measurement: Measurement
    duration_ms: int
    worker: str | None = None

    def record(self, suite: str) -> Record:
        """Not yet compared or settled."""
        scenario, found = self.scenario, self.measurement
        return Record(
            suite=suite,
            id=scenario.id,
            kind=scenario.kind,
            outcome=Outcome.ERROR,
            expected=scenario.expect or Outcome.CLEAN,
            passed=False,
            executed=found.executed,
            metrics=found.metrics,
            findings=found.findings,
            skip_reason=found.skip_reason,
            gates=found.gates,
            definition=scenario.definition,
            inventories={role: inventory.digest for role, inventory in found.inventories.items()},
            scope=scenario.scope,
            writes=found.writes,
            rollback_verified=found.rollback_verified,
            notes=found.notes,
            duration_ms=self.duration_ms,
            worker=self.worker,
            details=found.details,
        )


def measure(scenario: Scenario, lab: Lab, how: Callable[[], Measurement] | None = None) -> Measured:
    started = time.monotonic()
    try:
        if stale := pins.check_pins(scenario, lab):
            found = Measurement(executed=False, findings=stale)
        else:
            found = how() if how else kind_named(scenario.kind).measure(scenario.spec, lab)
    except (CouldNotMeasure, OSError) as error:
        rule = Rule.SOURCE_CHANGED if isinstance(error, SourceChanged) else Rule.CRASH
        found = Measurement(findings=(Finding(rule, str(error).replace("\n", " ")),))
    duration = round((time.monotonic() - started) * 1000)
    if scenario.is_proposal and how is None:
        found = _as_proposal(scenario, found)
    if strays := scope.check_scope(scenario.scope, found.writes):
        found = attrs.evolve(found, findings=(*found.findings, *strays))
    return Measured(scenario, found, duration)


def _as_proposal(scenario: Scenario, found: Measurement) -> Measurement:
    before, after = found.inventories.get("before"), found.inventories.get("after")
    if before is None or after is None or outcome_of(found.findings, False) is Outcome.ERROR:
        return found
    findings = found.findings
    if before.digest == after.digest:
        findings += (failed_check("change", "no file changed, so there is nothing to accept"),)
    hints = scope.hints(scenario.scope, [*found.writes, *before.entries])
    return attrs.evolve(found, findings=findings, notes=(*hints, *found.notes))
