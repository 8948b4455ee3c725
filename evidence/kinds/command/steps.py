"""Measuring one question: set up, ask, observe the writes, roll back, grade."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs
from attrs import frozen

from evidence.kinds.command.answers import Answer, Raw
from evidence.kinds.command.asking import ask
from evidence.kinds.command.grading import grade, not_applicable, of_repeats
from evidence.kinds.command.places import Places
from evidence.kinds.command.queries import NoValue
from evidence.kinds.command.setup import prepared
from evidence.kinds.command.spec import Spec
from evidence.kinds.commands import check_version
from evidence.kinds.pins import check_pin
from evidence.kinds.protocol import Measurement
from evidence.model.changes import written
from evidence.model.codec import encode
from evidence.model.outcomes import Finding, Rule, failed_check
from evidence.model.patterns import outside
from evidence.model.records import NOT_FOR_FIXTURE
from evidence.model.run import Tool
from evidence.packet.snapshot import maybe_lstat
from evidence.workspace.caches import without_caches
from evidence.workspace.copy import moved
from evidence.workspace.disposable import Workspace
from evidence.workspace.lab import Lab


@frozen
class _Attempt:
    raw: Raw
    tool: Tool | None = None
    writes: tuple[str, ...] = ()
    unrestored: tuple[str, ...] | None = None
    """None if nothing ran."""
    setup_log: str = ""


def measure(spec: Spec, lab: Lab) -> Measurement:
    if not spec.applies:
        return not_applicable(spec, NOT_FOR_FIXTURE)
    attempts = [_attempt(spec, lab) for _ in range(lab.options.repeat)]
    tool, setup_log = attempts[0].tool, attempts[0].setup_log
    stale = (*drift(spec, lab), *_version(spec, attempts[0]))
    warnings = _outdated(tool, spec, lab) if tool and spec.built_from else ()
    inventory = lab.source(spec.folder).snapshot.inventory if spec.folder else None
    found = of_repeats(spec, [grade(spec, attempt.raw) for attempt in attempts])
    unrestored = sorted({path for attempt in attempts for path in attempt.unrestored or ()})
    left = (Finding(Rule.ROLLBACK_FAILED, f"not restored: {path}") for path in unrestored)
    return attrs.evolve(
        found,
        findings=(*stale, *found.findings, *left),
        writes=tuple(sorted({path for attempt in attempts for path in attempt.writes})),
        rollback_verified=None if attempts[0].unrestored is None else not unrestored,
        inventories={} if inventory is None else {"fixture": inventory},
        files=found.files | ({"setup.log": encode(setup_log)} if setup_log else {}),
        limitations=warnings,
    )


def _attempt(spec: Spec, lab: Lab) -> _Attempt:
    values = _values(spec, lab)
    if isinstance(values, Raw):
        return _Attempt(values)
    keys = spec.keys
    with prepared(spec, lab) as (workspace, setup):
        # An index can be thousands of files: each record repeats only those that it must judge.
        strays = tuple(outside(keys.scope, setup.writes)) if setup.writes else ()
        if setup.error:
            return _Attempt(Raw(error=setup.error), writes=strays, setup_log=setup.log)
        places, tree = Places(spec, workspace, lab, values), workspace.tree
        tool = _tool(spec, workspace, places, lab)
        workspace.reset_home()
        raw = ask(spec, workspace, places, lab)
        changes = tree.observe()
        if keys.expect_file:
            now = {change.path: change.after for change in changes}
            nodes = {path: now.get(path, tree.before(path)) for path in keys.expect_file}
            there = (path for path, node in nodes.items() if node and node.type == "file")
            raw = attrs.evolve(raw, files=frozenset(there))
        writes = written(without_caches(changes, tree.inventory, keys.caches)) if changes else ()
        unrestored = tuple(change.path for change in workspace.restore(changes))
        return _Attempt(raw, tool, (*strays, *writes), unrestored)


def _values(spec: Spec, lab: Lab) -> dict[str, Any] | Raw:
    """What `use` takes from earlier answers, or why the question can't be asked."""
    values = {}
    for name, earlier in spec.earlier.items():
        raw, path = _earlier_answer(earlier, lab), spec.keys.use[name].path
        needs = f"`{name}` comes from {earlier.id}"
        if raw.error:
            return Raw(error=Finding(raw.error.rule, f"{needs}: {raw.error.message}"))
        if raw.unknown:
            return Raw(unknown=f"{needs}, which is {raw.unknown}")
        try:
            values[name] = Answer(raw.text, earlier.keys).search(path)
            if values[name] is None:
                raise NoValue(f"its answer has nothing at `{path}`")
        except NoValue as why:
            return Raw(unasked=failed_check(f"use:{name}", f"not asked: {needs}, but {why}"))
    return values


def _earlier_answer(spec: Spec, lab: Lab) -> Raw:
    """Asked afresh, so neither the selection of scenarios nor their order matters."""
    return lab.once(("answer", spec.suite, spec.id), lambda: _attempt(spec, lab).raw)


def _tool(spec: Spec, workspace: Workspace, places: Places, lab: Lab) -> Tool | None:
    name, pinned = places.argv(spec.argv)[0], bool(spec.keys.tool_version)
    name = moved(name, workspace.root, ".")
    return lab.once(
        ("asked tool", name, workspace.source.root, spec.access.env.get("PATH"), pinned),
        lambda: lab.tool(workspace, name, places.access, ask=pinned),
    )


def _version(spec: Spec, attempt: _Attempt) -> list[Finding]:
    wanted = spec.keys.tool_version
    if attempt.tool:
        return check_version(attempt.tool, wanted)
    if wanted and attempt.raw.exit_code is not None:
        message = f"`{spec.argv[0]}` is pinned to {wanted}, but exists only after `setup`"
        return [Finding(Rule.PIN_MISMATCH, message)]
    return []


def drift(spec: Spec, lab: Lab) -> list[Finding]:
    fixture, folder = spec.fixture, spec.folder
    if fixture is None or folder is None or (pin := fixture.pin) is None:
        return []
    return lab.once(
        ("fixture pin", fixture.id, folder, pin),
        lambda: check_pin(fixture.id, Path(folder), pin, lambda root: lab.source(root).snapshot),
    )


def _outdated(tool: Tool, spec: Spec, lab: Lab) -> tuple[str, ...]:
    def check() -> tuple[str, ...]:
        built = os.stat(tool.path).st_mtime_ns
        for path in _files(spec.built_from, lab):
            if (status := maybe_lstat(path)) and status.st_mtime_ns > built:
                source = os.path.relpath(path, lab.project)
                return (f"`{tool.name}` is older than its source {source}: build it again.",)
        return ()

    return lab.once(("built from", tool.path, spec.built_from), check)


def _files(paths: tuple[str, ...], lab: Lab) -> Iterator[str]:
    for path in paths:
        if os.path.isdir(path):
            yield from (f"{path}/{name}" for name in lab.source(path).snapshot.inventory.entries)
        else:
            yield path
