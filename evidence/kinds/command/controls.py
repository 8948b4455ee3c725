"""Faults planted in a raw answer, which is then graded as any other. The tool doesn't run again."""

import attrs

from evidence.kinds.command.answers import Answer, Raw
from evidence.kinds.command.grading import grade
from evidence.kinds.command.setup import prepared
from evidence.kinds.command.spec import Spec
from evidence.kinds.protocol import Fault, Measurement
from evidence.kinds.stray import stray_write
from evidence.workspace.lab import Lab


def plant(fault: Fault, spec: Spec, first: Measurement, lab: Lab) -> Measurement:
    if fault is Fault.STRAY_WRITE:
        with prepared(spec, lab) as (workspace, _):
            return stray_write(workspace, spec.keys.scope, first, spec.keys.caches)
    raw = first.raw
    assert isinstance(raw, Raw)
    if fault is Fault.NOTHING:
        return grade(spec, raw)
    spoiled = attrs.evolve(raw, text="" if raw.text else "spoiled\n", files=frozenset())
    found = grade(spec, spoiled)
    stored = {Answer(text, spec.keys).stored()[1] for text in (raw.text, spoiled.text)}
    if found.findings or (spec.keys.exact and len(stored) > 1):
        return attrs.evolve(found, notes=("Planted: a spoiled answer",))
    found = grade(spec, attrs.evolve(spoiled, exit_code=int(not raw.exit_code)))
    blind = f"No check of {spec.id} notices a spoiled answer: only its exit code gates."
    return attrs.evolve(found, notes=("Planted: another exit code",), limitations=(blind,))
