"""Measuring a `replay` scenario, and planting its controls."""

import json
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

import attrs
from attrs import frozen

from evidence.kinds.protocol import (
    Case,
    Fault,
    Keys,
    Kind,
    Measurement,
    NothingToPlant,
    Place,
    plant_out_of_scope_write,
)
from evidence.kinds.replay.details import ReplayDetails
from evidence.kinds.replay.fixture import Replay
from evidence.kinds.replay.matcher import StaleDecision
from evidence.kinds.replay.reading import read, replay_bytes
from evidence.model.codec import sha256
from evidence.model.errors import InvalidInput
from evidence.model.findings import Finding, Rule, failed_check
from evidence.model.text import some
from evidence.workspace.context import RunContext

_ANSWER = "answer.txt"


@frozen(kw_only=True)
class ReplayKeys(Keys):
    fixture: str
    expect_status: Literal["complete", "unresolved"] | None = None
    expect_groups: tuple[tuple[str, ...], ...] | None = None
    expect_associations: dict[str, tuple[str, ...]] | None = None


@frozen
class ReplaySpec:
    keys: ReplayKeys
    path: str


def load(keys: ReplayKeys, place: Place) -> list[Case[ReplaySpec]]:
    return [Case(keys.id, ReplaySpec(keys, place.path("fixture", keys.fixture)), place.written)]


def measure(spec: ReplaySpec, context: RunContext) -> Measurement:
    return grade(spec.keys, read(spec.path))


def grade(keys: ReplayKeys, data: bytes) -> Measurement:
    """Replay a fixture, and check the result against the `expect_` keys."""
    try:
        result = replay_bytes(data, keys.fixture)
    except InvalidInput as error:
        rule = Rule.STALE_DECISION if isinstance(error, StaleDecision) else Rule.CRASH
        problems = tuple(Finding(rule, line) for line in error.problem.split("\n"))
        return Measurement(findings=problems, notes=(error.mend,) if error.mend else ())
    checks = dict(_checks(keys, result))
    answer = "".join(f"{line}\n" for line in _answer(result)).encode()
    return Measurement(
        metrics={name: problem is None for name, problem in checks.items()}
        | {
            "pair_count": len(result.pairs),
            "group_count": len(result.groups),
            "association_count": len(result.associations),
            "issue_count": len(result.issues),
        },
        findings=tuple(failed_check(name, problem) for name, problem in checks.items() if problem),
        files={_ANSWER: answer, "result.json": result.to_bytes()},
        details=ReplayDetails(
            result_hash=sha256(answer),
            answer=_ANSWER,
            exact=True,
            fixture=keys.fixture,
            fixture_sha256=sha256(data),
            task=result.task,
            status=result.status,
        ),
        raw=data,
    )


def _answer(result: Replay) -> Iterator[str]:
    """The lines to compare with the baseline. They list each choice, which no hash covers."""
    yield f"task {result.task}"
    yield f"status {result.status}"
    for group in result.groups:
        yield f"group {' '.join(group.member_ids)}: represented by {group.representative_id}"
    for link in result.associations:
        yield f"association {link.finding_id} {link.thread_id}"
    for pair in result.pairs:
        yield f"pair {pair.left_id} {pair.right_id}: {pair.choice}"


def _checks(keys: ReplayKeys, result: Replay) -> Iterator[tuple[str, str | None]]:
    yield "no_errors", result.failure
    if keys.expect_status is not None:
        problem = f"the status is {result.status}, not {keys.expect_status}"
        yield "status", None if result.status == keys.expect_status else problem
    if keys.expect_groups is not None:
        groups = (sorted(group.member_ids) for group in result.groups)
        yield "groups", _differences("groups", groups, map(sorted, keys.expect_groups))
    if keys.expect_associations is not None:
        found = ((link.finding_id, link.thread_id) for link in result.associations)
        stated = keys.expect_associations.items()
        wanted = ((finding, thread) for finding, threads in stated for thread in threads)
        yield "associations", _differences("associations", found, wanted)


def _differences(
    what: str, found: Iterable[Iterable[str]], wanted: Iterable[Iterable[str]]
) -> str | None:
    have, want = ({tuple(ids) for ids in side} for side in (found, wanted))
    parts = [
        f"{label} {some([f'[{some(ids)}]' for ids in sorted(odd)])}"
        for label, odd in (("missing", want - have), ("unexpected", have - want))
        if odd
    ]
    return f"the {what} differ: {'; '.join(parts)}" if parts else None


def plant(fault: Fault, spec: ReplaySpec, first: Measurement, context: RunContext) -> Measurement:
    assert isinstance(first.raw, bytes)
    data, notes = _flipped(first.raw) if fault is Fault.BREAK else (first.raw, ())
    copy = Path(tempfile.mkdtemp(dir=context.isolator.folder), "fixture.json")
    copy.write_bytes(data)
    if fault is Fault.OUT_OF_SCOPE_WRITE:
        with context.workspace(copy.parent) as workspace:
            return plant_out_of_scope_write(workspace, spec.keys.scope, first)
    return attrs.evolve(measure(ReplaySpec(spec.keys, str(copy)), context), notes=notes)


def _flipped(data: bytes) -> tuple[bytes, tuple[str, ...]]:
    document = json.loads(data)
    if not document["decisions"]:
        raise NothingToPlant("the fixture has no decision to flip")
    decision = document["decisions"][0]
    old = decision["choice"]
    new = decision["choice"] = "different" if old == "same" else "same"
    note = f"Planted: `{new}` for `{old}`, on {decision['left_id']} and {decision['right_id']}"
    return json.dumps(document, ensure_ascii=False, separators=(",", ":")).encode(), (note,)


KIND: Kind[ReplayKeys, ReplaySpec] = Kind(
    keys=ReplayKeys,
    load=load,
    inputs=lambda spec: [spec.path],
    needs=lambda spec, _: [spec.path],
    moved=lambda spec, mirror: ReplaySpec(spec.keys, mirror + spec.path),
    measure=measure,
    plant=plant,
)
