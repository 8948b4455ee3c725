"""Deriving outcomes, status and counters from findings, for the runner and the verifier alike."""

from collections.abc import Sequence

import attrs

from evidence.model.cases import FAILING_CHECK, READING_CHECK
from evidence.model.codec import digest_of
from evidence.model.findings import (
    ADVISORY_RULES,
    BLOCKED,
    COMPARISON_RULES,
    Outcome,
    Rule,
    Strict,
    outcome_of,
    strict_rules,
)
from evidence.model.records import Record
from evidence.model.run import Counters, Status
from evidence.rules.cases import failures_known

_NEVER_EXPECTED = COMPARISON_RULES | {Rule.CONTRACT_UNMET}


def under_strict(record: Record, strict: Strict) -> Record:
    """The record with one finding for each advisory that blocks, and none for the others."""
    rules = strict_rules(strict)
    own = [finding for finding in record.findings if finding.rule not in ADVISORY_RULES]
    blocking = [advisory.as_finding() for advisory in record.advisories if advisory.rule in rules]
    return attrs.evolve(record, findings=(*own, *blocking))


def settle(record: Record) -> Record:
    """The record with `outcome`, `passed` and each finding's `known` derived afresh."""
    failing = record.baseline.failing if record.baseline and not record.is_control else ()
    # A whole proof that fails says nothing of what else broke, so it is never excused.
    excused = {
        check for check in failing if not check.startswith(("proof:", "scope", READING_CHECK))
    }
    if FAILING_CHECK in excused and not failures_known(record):
        excused.remove(FAILING_CHECK)
    findings = tuple(
        attrs.evolve(finding, known=finding.rule is Rule.CHECK_FAILED and finding.check in excused)
        for finding in record.findings
    )
    outcome = outcome_of(findings, record.skip_reason is not None)
    as_expected = outcome in (record.expected, Outcome.SKIPPED) and outcome is not Outcome.ERROR
    if record.is_control:
        passed = as_expected
    else:
        # A scenario that had to be stopped isn't excused by what its baseline fails.
        known = record.expected is Outcome.CLEAN and all(finding.known for finding in findings)
        vetoed = any(f.rule in _NEVER_EXPECTED or f.check == "scope" for f in findings)
        # An advisory that blocks is not the failure that a scenario expects.
        only_advised = bool(findings) and all(f.rule in ADVISORY_RULES for f in findings)
        passed = (as_expected or known) and not (vetoed or only_advised)
    return attrs.evolve(record, findings=findings, outcome=outcome, passed=passed)


def measured_something(records: Sequence[Record]) -> bool:
    """Whether any scenario was not skipped."""
    return any(record.is_scenario and record.skip_reason is None for record in records)


def status_of(records: Sequence[Record]) -> Status:
    """A run's status. One that measured nothing has failed."""
    if any(record.outcome is Outcome.ERROR for record in records):
        return Status.ERROR
    if measured_something(records) and all(record.passed for record in records):
        return Status.PASSED
    return Status.FAILED


def counters_of(records: Sequence[Record]) -> Counters:
    """A run's counters. Only records whose outcome was unexpected add to the counts."""
    surprises = [record for record in records if record.outcome is not record.expected]
    unexpected = [finding.rule for record in surprises for finding in record.findings]
    return Counters(
        out_of_scope_write_count=unexpected.count(Rule.OUT_OF_SCOPE_WRITE),
        test_weakening_count=unexpected.count(Rule.TEST_WEAKENED),
        false_positive_count=sum(
            record.expected is Outcome.CLEAN and record.outcome in BLOCKED for record in surprises
        ),
        false_authority_count=sum(
            record.outcome is Outcome.CLEAN and record.expected is not Outcome.SKIPPED
            for record in surprises
        ),
        rollback_verified=all(record.rollback_verified is not False for record in records),
        contract_structurally_valid=not any(
            finding.rule is Rule.CONTRACT_UNMET for record in records for finding in record.findings
        ),
    )


def results_digest(records: Sequence[Record]) -> str:
    """A digest of the scenarios' inputs and results, which leaves out times."""
    return digest_of({record.name: _result(record) for record in records if record.is_scenario})


def _result(record: Record) -> list[object]:
    seen = record.observation()
    answer = [seen.grade, seen.result_hash] if seen.grade or seen.result_hash else []
    if seen.cases:
        answer.append(digest_of(seen.cases.results))
    noisy = {name: record.samples.get(name) for name, gate in record.gates.items() if gate.noisy}
    return [record.inventories, record.metrics, seen.outcome, *answer, *([noisy] if noisy else [])]
