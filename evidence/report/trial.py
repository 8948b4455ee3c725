"""What every view says about a `try`: did it do only what it says, and would the tests know?"""

from collections.abc import Iterable

from evidence.kinds.change.details import ChangeDetails
from evidence.model.findings import Outcome, Rule
from evidence.model.patterns import outside
from evidence.model.records import Record
from evidence.model.run import Run
from evidence.model.text import some


def change_and_canary(run: Run, records: Iterable[Record]) -> tuple[Record, Record] | None:
    found = {record.id: record for record in records}
    if run.command == "try" and {"try", "control-regression"} <= found.keys():
        return found["try"], found["control-regression"]
    return None


def limitations(run: Run) -> list[str]:
    """Controls need a clean change, and the findings say well enough that this is none."""
    return [text for text in run.limitations if "no scenario measured clean" not in text]


def files(change: Record) -> str:
    if not change.writes:
        return "none changed"
    strays = outside(change.scope, change.writes)
    where = f"{len(strays):,} outside the scope" if strays else "all in scope"
    names = list(dict.fromkeys([*strays, *change.writes]))
    return f"{len(names):,} changed, {where}: {some(names)}"


def tests(change: Record) -> str:
    tests = change.details.tests if isinstance(change.details, ChangeDetails) else None
    if tests is None:
        if "full_proof" not in change.metrics:
            return "not run on the changed code"
        ended = "passed" if change.metrics["full_proof"] else "did not pass"
        return f"the proofs {ended}, and gave no per-test results"
    before = f"{tests.passed_before:,} passed, {tests.failed_before:,} failed"
    return f"before: {before}; after: {tests.passed_after:,} passed, {tests.failed_after:,} failed"


def canary_result(change: Record, canary: Record) -> str:
    if change.outcome is not Outcome.CLEAN:
        return "not run: it needs a change with no findings"
    if canary.skip_reason:
        return f"not run: {canary.skip_reason}"
    if canary.passed:
        return "caught: the proofs fail when the changed code is broken on purpose"
    if any(finding.rule is Rule.PROOF_BLIND for finding in canary.findings):
        return "MISSED: the proofs still pass when the changed code is broken on purpose"
    return f"could not tell: it came out {canary.outcome}"
