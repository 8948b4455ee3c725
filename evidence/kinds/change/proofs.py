"""Running the proofs on one state of the tree."""

from collections.abc import Collection, Iterator, Sequence

from attrs import define, field

from evidence.kinds.change import reports
from evidence.kinds.change import reports as junit
from evidence.kinds.change.details import Proof, ProofReport, ProofRun
from evidence.kinds.change.edit import edits_of
from evidence.kinds.change.guards import Guards
from evidence.kinds.change.reports import passes_stated
from evidence.kinds.change.results import judge
from evidence.kinds.change.spec import ChangeSpec, Stage
from evidence.model.changes import Change, ancestors
from evidence.model.findings import Finding, Rule
from evidence.workspace.layer import delete
from evidence.workspace.workspace import Workspace

Slot = tuple[Stage, int]
"""A proof's stage, and its position there."""


@define
class Round:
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
    """The tree is in `state`, and is so again afterwards."""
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
    command = junit.with_report(argv, report)
    done = workspace.run(command, spec.access, timeout=spec.keys.timeout, cwd=spec.cwd)
    tests = junit.read_report(report, workspace, spec.access.secrets)
    if tests is None and junit.is_asked(argv) and done.exit_code == 0:
        tests = {}
    run = ProofRun(
        exit_code=done.exit_code,
        duration_ms=done.duration_ms,
        tests=tests,
        log=log,
        error=done.error,
        passes=passes_stated(f"{done.stdout.text}\n{done.stderr.text}"),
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
    reports = {}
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
            reports[stage] = ProofReport(passed=False, proofs=runs, inputs_changed=wrote)
    return reports, before.logs | after.logs | original.logs


def is_testing(command: Sequence[str], run: ProofRun) -> bool:
    return run.tests is not None or run.passes is not None or junit.runs_tests(command)


def _with_original_tests(
    workspace: Workspace, guards: Guards, changes: Sequence[Change]
) -> list[Change]:
    """The change less its tests, new ones too: they can patch the code for the others.

    Empty where that would show nothing new.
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
    wrote = (
        Finding(Rule.PROOF_WROTE, "a proof wrote this file, which the proofs depend on", path)
        for path in report.inputs_changed
    )
    return [*(finding for proof in report.proofs for finding in judge(proof)), *wrote]


def of_proofs(spec: ChangeSpec, proofs: Sequence[Proof], *, changed: bool) -> Iterator[str]:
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
