"""A proof's runs before and after a change, compared. No I/O."""

import shlex
from collections.abc import Iterator, Sequence

import attrs

from evidence.kinds.change.details import Proof, ProofRun, TestTotals
from evidence.model.findings import Finding, Rule, failed_check
from evidence.model.text import counted

_BAD = ("failed", "error")


def judge(proof: Proof) -> list[Finding]:
    name = shlex.join(proof.command)
    before, after, original = proof.before, proof.after, proof.original_tests
    if error := after.error or (original and original.error):
        return [error]
    if before.error:
        message = f"before the change, {before.error.message}"
        if before.error.rule not in (Rule.TIMEOUT, Rule.CRASH):
            return [attrs.evolve(before.error, message=message)]
        ending = f"it exits with {after.exit_code} now, and there is nothing to compare with"
        return [failed_check(f"proof:`{name}`", f"{message}; {ending}")]
    findings = list(_compare(f"`{name}`", before, after))
    if original:
        said = {finding.message.removeprefix(f"`{name}`") for finding in findings}
        label = f"`{name}` (the original tests)"
        findings += [
            finding
            for finding in _compare(label, before, original)
            if finding.rule is not Rule.CHECK_FAILED
            and finding.message.removeprefix(label) not in said
        ]
    return findings


def _compare(name: str, before: ProofRun, after: ProofRun) -> Iterator[Finding]:
    old, new = before.tests or {}, after.tests or {}
    failing = {test for test, result in new.items() if result in _BAD}
    # When a run is cut short, the tests that it never reached didn't vanish: they broke.
    cut_short = after.exit_code != 0 and (not new or any(old.get(t) not in _BAD for t in failing))
    found = []
    for test in sorted(failing):
        if old.get(test) == "passed" or (test not in old and new[test] == "error"):
            was = "passed before, and now fails" if test in old else "can't be collected or set up"
            found.append(Finding(Rule.PROOF_BROKE, f"{name}: {test} {was}"))
        elif old.get(test) not in _BAD:
            found.append(failed_check(f"test:{test}", f"{name}: the new test {test} fails"))
    if old and not new and not cut_short:
        message = f"{name} exited 0, but reported none of the {len(old)} tests that ran before"
        found.append(Finding(Rule.TEST_WEAKENED, message))
    elif not cut_short:
        found += [Finding(Rule.TEST_WEAKENED, f"{name}: {lost}") for lost in _lost(before, after)]
    yield from found
    if found:
        return
    excused = failing and after.exit_code == before.exit_code
    if after.exit_code != 0 and not excused:
        if before.exit_code == 0 or ("passed" in old.values() and not new):
            message = f"{name} passed before, and now exits with {after.exit_code}"
            yield Finding(Rule.PROOF_BROKE, message)
        else:
            yield failed_check(f"proof:{name}", f"{name} fails, before and after the change")
    elif (after.passes or 0) < (before.passes or 0):
        now = "it reports none" if after.passes is None else f"{after.passes} do"
        passed = f"{counted(before.passes or 0, 'test')} passed before"
        yield Finding(Rule.TEST_WEAKENED, f"{name}: by its output {passed}, and now {now}")
    elif "passed" not in new.values() if after.tests is not None else after.passes == 0:
        yield failed_check(f"proof:{name}", f"{name} has no test that passes")


def _lost(before: ProofRun, after: ProofRun) -> Iterator[str]:
    new = after.tests or {}
    for test, result in (before.tests or {}).items():
        # A module that couldn't be collected is reported as one test, which goes once it is mended.
        inside = (f"{test}::", f"{test}.")
        mended = result == "error" and any(other.startswith(inside) for other in new)
        if result == "skipped" or mended:
            continue
        if test not in new:
            yield f"{test} ran before, and no longer does"
        elif new[test] == "skipped":
            yield f"{test} ran before, and is now skipped"


def totals(proofs: Sequence[Proof]) -> TestTotals | None:
    if all(proof.after.tests is None and proof.before.tests is None for proof in proofs):
        return None
    old = {test: result for p in proofs for test, result in (p.before.tests or {}).items()}
    new = {test: result for p in proofs for test, result in (p.after.tests or {}).items()}
    return TestTotals(
        passed_before=sum(result == "passed" for result in old.values()),
        passed_after=sum(result == "passed" for result in new.values()),
        failed_before=sum(result in _BAD for result in old.values()),
        failed_after=sum(result in _BAD for result in new.values()),
        known_failures=tuple(sorted(t for t in new if new[t] in _BAD and old.get(t) in _BAD)),
    )
