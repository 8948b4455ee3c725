"""Running a change's proofs, and comparing their results before and after it."""

import shlex
from collections.abc import Collection, Iterator, Sequence

import attrs
from attrs import define, field

from evidence.kinds.change import reports
from evidence.kinds.change.details import Proof, ProofReport, ProofRun, TestTotals
from evidence.kinds.change.edit import edits_of
from evidence.kinds.change.guards import Guards
from evidence.kinds.change.spec import ChangeSpec, Stage
from evidence.model.changes import Change, ancestors
from evidence.model.findings import Finding, Rule, failed_check
from evidence.model.text import counted
from evidence.workspace.layer import delete
from evidence.workspace.workspace import Workspace

_BAD = ("failed", "error")
Slot = tuple[Stage, int]
"""A proof's stage, and its position there."""


@attrs.frozen
class _ProofFault:
    """A finding that doesn't yet name its run, so that two runs' faults can be compared."""

    rule: Rule
    ending: str
    check: str | None = None

    def of(self, run: str) -> Finding:
        return Finding(self.rule, run + self.ending, check=self.check)


def judge(proof: Proof) -> list[Finding]:
    """What a proof's runs show that the change broke or weakened."""
    name = shlex.join(proof.command)
    check = f"proof:`{name}`"
    before, after, original = proof.before, proof.after, proof.original_tests
    if error := after.error or (original and original.error):
        return [error]
    if before.error:
        message = f"before the change, {before.error.message}"
        if before.error.rule not in (Rule.TIMEOUT, Rule.CRASH):
            return [attrs.evolve(before.error, message=message)]
        ending = f"it exits with {after.exit_code} now, and there is nothing to compare with"
        return [failed_check(check, f"{message}; {ending}")]
    faults = list(_compare(check, before, after))
    findings = [fault.of(f"`{name}`") for fault in faults]
    for fault in _compare(check, before, original) if original else ():
        if fault.rule is not Rule.CHECK_FAILED and fault not in faults:
            findings.append(fault.of(f"`{name}` (the original tests)"))
    return findings


def _compare(check: str, before: ProofRun, after: ProofRun) -> Iterator[_ProofFault]:
    old, new = before.tests or {}, after.tests or {}
    failing = {test for test, result in new.items() if result in _BAD}
    # When a run is cut short, the tests that it never reached didn't vanish: they broke.
    cut_short = after.exit_code != 0 and (not new or any(old.get(t) not in _BAD for t in failing))
    found = []
    for test in sorted(failing):
        if old.get(test) == "passed" or (test not in old and new[test] == "error"):
            was = "passed before, and now fails" if test in old else "can't be collected or set up"
            found.append(_ProofFault(Rule.PROOF_BROKE, f": {test} {was}"))
        elif old.get(test) not in _BAD:
            message = f": the new test {test} fails"
            found.append(_ProofFault(Rule.CHECK_FAILED, message, f"test:{test}"))
    if old and not new and not cut_short:
        message = f" exited 0, but reported none of the {len(old)} tests that ran before"
        found.append(_ProofFault(Rule.TEST_WEAKENED, message))
    elif not cut_short:
        found += [_ProofFault(Rule.TEST_WEAKENED, f": {lost}") for lost in _lost(before, after)]
    yield from found
    if found:
        return
    excused = failing and after.exit_code == before.exit_code
    if after.exit_code != 0 and not excused:
        if before.exit_code == 0 or ("passed" in old.values() and not new):
            message = f" passed before, and now exits with {after.exit_code}"
            yield _ProofFault(Rule.PROOF_BROKE, message)
        else:
            yield _ProofFault(Rule.CHECK_FAILED, " fails, before and after the change", check)
    elif (after.passes or 0) < (before.passes or 0):
        now = "it reports none" if after.passes is None else f"{after.passes} do"
        passed = f"{counted(before.passes or 0, 'test')} passed before"
        yield _ProofFault(Rule.TEST_WEAKENED, f": by its output {passed}, and now {now}")
    elif "passed" not in new.values() if after.tests is not None else after.passes == 0:
        yield _ProofFault(Rule.CHECK_FAILED, " has no test that passes", check)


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
    """The test counts over all proofs. None if none reported per-test results."""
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


@define
class Round:
    """The results of running the proofs once, on one state of the tree."""

    runs: dict[Slot, ProofRun] = field(factory=dict)
    logs: dict[str, bytes] = field(factory=dict)
    inputs_changed: dict[Stage, set[str]] = field(factory=dict)
    handed_on: dict[Stage, set[str]] = field(factory=dict)
    """New files that a proof left where a later one ran."""


def run_round(
    spec: ChangeSpec,
    workspace: Workspace,
    label: str,
    state: Sequence[Change] = (),
    only: Collection[Slot] | None = None,
) -> Round:
    """Run the proofs on a tree that is in `state`, and restore that state afterwards."""
    result, tree = Round(), workspace.tree
    expected = {change.path: change.after for change in state}
    for stage, commands in spec.proofs.items():
        slots = [(stage, n) for n in range(len(commands)) if only is None or (stage, n) in only]
        if not slots:
            continue
        workspace.clear_shared()
        for slot in slots:
            log = f"{stage}-{slot[1] + 1}-{label}.log"
            result.runs[slot], result.logs[log] = _run(spec, workspace, commands[slot[1]], log)
            seen = tree.observe()
            now = {change.path: change.after for change in seen}
            result.inputs_changed.setdefault(stage, set()).update(
                path
                for path in now.keys() | expected.keys()
                if (path in expected or path in tree.inventory.entries)
                and now.get(path, tree.before(path)) != expected.get(path, tree.before(path))
            )
            if slot != slots[-1]:
                made = {path for path, node in now.items() if node and node.type != "directory"}
                result.handed_on.setdefault(stage, set()).update(made - expected.keys())
        tree.reset(state, seen)
    workspace.clear_shared()
    return result


def _run(
    spec: ChangeSpec, workspace: Workspace, argv: Sequence[str], log: str
) -> tuple[ProofRun, bytes]:
    report = workspace.shared / "junit.xml"
    delete(str(report))
    command = reports.with_report(argv, report)
    done = workspace.run(command, spec.access, timeout=spec.keys.timeout, cwd=spec.cwd)
    tests = reports.read_report(report, workspace, spec.access.secrets)
    if tests is None and reports.is_asked(argv) and done.exit_code == 0:
        tests = {}
    run = ProofRun(
        exit_code=done.exit_code,
        duration_ms=done.duration_ms,
        tests=tests,
        log=log,
        error=done.error,
        passes=reports.passes_stated(f"{done.stdout.text}\n{done.stderr.text}"),
    )
    return run, done.log


def prove(
    spec: ChangeSpec, workspace: Workspace, guards: Guards, changes: Sequence[Change], before: Round
) -> tuple[dict[Stage, ProofReport], dict[str, bytes]]:
    """Run the proofs on the changed tree, and with the original tests. Returns the logs too."""
    after, original = run_round(spec, workspace, "after", changes), Round()
    testing = [(s, n) for (s, n), run in before.runs.items() if is_testing(spec.proofs[s][n], run)]
    if testing and (state := _with_original_tests(workspace, guards, changes)):
        workspace.tree.reset(state)
        # The proofs before a test run may build what it needs.
        needed = [(stage, n) for stage, last in testing for n in range(last + 1)]
        original = run_round(spec, workspace, "original-tests", state, needed)
        workspace.tree.reset(changes)
    by_stage = {}
    for stage, commands in spec.proofs.items():
        runs = tuple(
            Proof(
                command=command,
                before=before.runs[stage, n],
                after=after.runs[stage, n],
                original_tests=original.runs.get((stage, n)) if (stage, n) in testing else None,
            )
            for n, command in enumerate(commands)
        )
        if runs:
            left = after.handed_on.get(stage, set()) - before.handed_on.get(stage, set())
            wrote = tuple(sorted({*after.inputs_changed[stage], *filter(guards.steers, left)}))
            by_stage[stage] = ProofReport(passed=False, proofs=runs, inputs_changed=wrote)
    return by_stage, before.logs | after.logs | original.logs


def is_testing(command: Sequence[str], run: ProofRun) -> bool:
    """Whether a proof runs tests, judging by its results or else by its name."""
    return run.tests is not None or run.passes is not None or reports.runs_tests(command)


def _with_original_tests(
    workspace: Workspace, guards: Guards, changes: Sequence[Change]
) -> list[Change]:
    """The change without its edits to tests. Empty if running that would show nothing new.

    New tests are left out too, because they can patch the code for the others.
    """
    tests = {change.path for change in changes if guards.is_test(change.path)}
    edits = edits_of(workspace.tree, (change for change in changes if change.path in tests))
    if all(edit.only_reformatted for edit in edits):
        return []
    above = {up for path in tests for up in ancestors(path) if workspace.tree.before(up)}
    restored = tests | above
    rest = [change for change in changes if change.path not in restored]
    return rest if any(change.in_diff for change in rest) else []


def findings_of(report: ProofReport) -> list[Finding]:
    """All that a stage's proofs show to be wrong."""
    wrote = (
        Finding(Rule.PROOF_WROTE, "a proof wrote this file, which the proofs depend on", path)
        for path in report.inputs_changed
    )
    return [*(finding for proof in report.proofs for finding in judge(proof)), *wrote]


def limitations(spec: ChangeSpec, proofs: Sequence[Proof], *, changed: bool) -> Iterator[str]:
    """What the proofs leave unproven, in sentences for the reviewer."""
    if not any(spec.proofs.values()):
        yield "A change was judged with no proof: nothing shows that the code still works."
        return
    runs = [run for proof in proofs for run in (proof.before, proof.after)]
    if all(run.tests is None for run in runs):
        if any(run.passes for run in runs):
            yield "No proof of a change reported per-test results: only totals were compared."
        else:
            yield (
                "No proof of a change reported per-test results, so a vanished test would not show."
            )
    if any(
        p.after.exit_code and p.after.tests and not reports.is_pytest(p.command) for p in proofs
    ):
        yield (
            "A proof failed before and after a change. If it stops at its first failure, or runs "
            "other checks beside its tests, a new failure could hide behind the old one."
        )
    if changed:
        yield "Proofs that pass show only what they check, not that a change is right or complete."
