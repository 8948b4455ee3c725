"""Faults planted in a change. Its diff stands in for the candidate; only the canary runs proofs."""

import os
import shlex

from evidence.kinds.change import proofs
from evidence.kinds.change.details import Proof, ProofReport
from evidence.kinds.change.measure import Trial, measure, trial
from evidence.kinds.change.results import judge
from evidence.kinds.change.spec import ChangeKeys, ChangeSpec, Stage, inputs, load, moved, needs
from evidence.kinds.controls import plant_out_of_scope_write
from evidence.kinds.protocol import Fault, Kind, Measurement, NothingToPlant
from evidence.languages import language_of
from evidence.languages.protocol import SYNTAX_ERROR
from evidence.model import codec
from evidence.model.changes import Change, Changes
from evidence.model.findings import Finding, Rule
from evidence.model.patterns import matcher
from evidence.model.text import some
from evidence.workspace.context import RunContext
from evidence.workspace.diffs import follow_diff

# For the languages that have no package in `evidence.languages`.
_RAISES = {".rb": b'raise "canary"\n', ".sh": b"#!/bin/sh\nexit 97\n"}
_COMPILED = {".c", ".h", ".cc", ".cpp", ".hpp", ".java", ".kt", ".cs", ".swift"}
_DATA = {".json", ".toml", ".yaml", ".yml", ".css", ".xml"}
# Breaking these would stop a test runner whether or not a test reaches the code.
_never_imported = matcher(("{doc,docs}/**", "**/*.config.*"))


def broken(path: str, data: bytes, *, for_tests: bool) -> bytes | None:
    """Content that raises on import, or that doesn't parse. None if the file is not source."""
    suffix, language = os.path.splitext(path)[1], language_of(path)
    if language and suffix not in language.sources:
        return None
    if not for_tests:
        return data + SYNTAX_ERROR if language or suffix in {*_RAISES, *_COMPILED, *_DATA} else None
    if _never_imported(path):
        return None
    if language:
        return language.canary(path, data)
    return data + SYNTAX_ERROR if suffix in _COMPILED else _RAISES.get(suffix)


def plant(fault: Fault, spec: ChangeSpec, first: Measurement, context: RunContext) -> Measurement:
    reports: dict[Stage, ProofReport] = {
        stage: codec.load(first.files[f"{stage}-proof.json"], ProofReport, stage)
        for stage, commands in spec.proofs.items()
        if commands
    }
    if fault is Fault.BREAK and not reports:
        raise NothingToPlant("there is no proof that could notice a break")
    with trial(spec, context) as steps:
        if fault is Fault.OUT_OF_SCOPE_WRITE:
            return plant_out_of_scope_write(
                steps.workspace, spec.keys.scope, first, spec.keys.caches
            )
        _replay(steps, first)
        if fault is not Fault.BREAK:
            steps.judge_writes()
            steps.judge_proofs(reports)
            steps.roll_back(thorough=False, seen=steps.seen)
            return _as_control(steps, first, {})
        if planted := _canary(steps, first, reports):
            return planted
        steps.workspace.restore(steps.seen)
    # Raised inside, it would cost the next control its workspace.
    raise NothingToPlant("the change touches no source file that could be broken")


def _replay(steps: Trial, first: Measurement) -> None:
    listed, diff = first.files["changes.json"], first.files.get("proposed.diff", b"")
    changes = codec.load(listed, Changes, "changes.json").changes
    changes, steps.diff = steps.working_form(listed, changes, diff)
    problems, seen = follow_diff(steps.workspace, steps.diff, changes, seen=())
    if problems:
        steps.findings.append(Finding(Rule.DIFF_FAILED, f"can't replay the diff: {some(problems)}"))
    if steps.observe(seen):
        # An equal inventory has its digest already, which takes a while for a large tree.
        after = first.inventories["after"]
        if after.entries == steps.inventories["after"].entries:
            steps.inventories["after"] = after


def _canary(
    steps: Trial, first: Measurement, reports: dict[Stage, ProofReport]
) -> Measurement | None:
    slots = {(stage, n): p for stage in reports for n, p in enumerate(reports[stage].proofs)}
    testing = [
        slot for slot, proof in slots.items() if proofs.is_testing(proof.command, proof.after)
    ]
    breaks = _breaks(steps, for_tests=bool(testing))
    if not breaks:
        return None
    state = [*steps.changes, *breaks]
    steps.tree.reset(state, steps.seen)
    # The proofs before a test run may build what it needs.
    needed = [(stage, n) for stage, last in testing for n in range(last + 1)]
    again = proofs.run_round(steps.spec, steps.workspace, "canary", state, needed or None)
    noticed = False
    for stage, n in testing or slots:
        run, unbroken = again.runs[stage, n], slots[stage, n]
        # A crash is a failure noticed; a proof that hangs or can't start has measured nothing.
        if run.error and run.error.rule is not Rule.CRASH:
            steps.findings.append(run.error)
        elif judge(Proof(command=unbroken.command, before=unbroken.after, after=run)):
            steps.metrics[f"{stage}_proof"] = False
            noticed = True
    paths = some([change.path for change in breaks])
    how = "raise on import" if testing else "don't parse"
    steps.notes.append(f"Planted: files that {how} ({paths})")
    if not noticed:
        names = some([f"`{shlex.join(slots[slot].command)}`" for slot in testing or slots])
        message = f"{names} passed although the changed files {how}: {paths}"
        steps.findings.append(Finding(Rule.PROOF_BLIND, message, breaks[0].path))
    steps.roll_back(thorough=False)
    return _as_control(steps, first, steps.publishable(again.logs))


def _breaks(steps: Trial, *, for_tests: bool) -> list[Change]:
    breaks = []
    for change in steps.changes:
        node = change.after
        if node and node.type == "file" and not (for_tests and steps.guards.is_test(change.path)):
            data = broken(change.path, steps.tree.content(change.path, node), for_tests=for_tests)
            if data is not None:
                breaks.append(Change(change.path, node, steps.tree.remember(data, node.mode)))
    return breaks


def _as_control(steps: Trial, first: Measurement, logs: dict[str, bytes]) -> Measurement:
    measured = steps.measurement()
    return Measurement(
        metrics=first.metrics | measured.metrics,
        findings=measured.findings,
        writes=measured.writes,
        rollback_verified=measured.rollback_verified,
        files={**logs, "rollback.json": measured.files["rollback.json"]},
        notes=measured.notes if logs else (),
    )


class _Change:
    keys = ChangeKeys
    load = staticmethod(load)
    inputs = staticmethod(inputs)
    needs = staticmethod(needs)
    moved = staticmethod(moved)
    measure = staticmethod(measure)
    plant = staticmethod(plant)


KIND: Kind[ChangeKeys, ChangeSpec] = _Change()
