"""Running the proofs on one state of the tree."""

from collections.abc import Collection, Sequence

from attrs import define, field

from evidence.kinds.change import junit
from evidence.kinds.change.judging import judge
from evidence.kinds.change.spec import Spec, Stage
from evidence.model.changes import Change
from evidence.model.details import ProofReport, ProofRun
from evidence.model.outcomes import Finding, Rule
from evidence.workspace.disposable import Workspace
from evidence.workspace.layer import delete

Slot = tuple[Stage, int]
"""A proof's stage, and its position there."""


@define
class Round:
    runs: dict[Slot, ProofRun] = field(factory=dict)
    logs: dict[str, bytes] = field(factory=dict)
    inputs_changed: dict[Stage, set[str]] = field(factory=dict)


def run_round(
    spec: Spec,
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
        tree.reset(state, seen)
    workspace.clear_shared()
    return result


def _run(spec: Spec, workspace: Workspace, argv: Sequence[str], log: str) -> tuple[ProofRun, bytes]:
    report = workspace.shared / "junit.xml"
    delete(str(report))
    command = junit.with_report(argv, report)
    done = workspace.run(command, spec.access, timeout=spec.keys.timeout, cwd=spec.cwd)
    tests = junit.read_report(report, workspace.root, spec.access.secrets)
    if tests is None and command != list(argv) and done.exit_code == 0:
        tests = {}
    run = ProofRun(
        exit_code=done.exit_code,
        duration_ms=done.duration_ms,
        tests=tests,
        log=log,
        error=done.error,
    )
    return run, done.log


def findings_of(report: ProofReport) -> list[Finding]:
    wrote = (
        Finding(Rule.PROOF_WROTE, "a proof changed this file, which it was to judge", path)
        for path in report.inputs_changed
    )
    return [*(finding for proof in report.proofs for finding in judge(proof)), *wrote]
