"""The `size` kind: a file may not outgrow its limit, nor its baseline."""

import tempfile
from pathlib import Path

from attrs import evolve, frozen

from evidence.kinds.protocol import (
    Case,
    Fault,
    Keys,
    Kind,
    Measurement,
    Place,
    plant_out_of_scope_write,
)
from evidence.model.findings import failed_check
from evidence.model.metrics import MetricGate
from evidence.workspace.context import RunContext


@frozen(kw_only=True)
class SizeKeys(Keys):
    file: str
    max_bytes: int


def load(keys: SizeKeys, place: Place) -> list[Case[SizeKeys]]:
    return [Case(keys.id, evolve(keys, file=place.path("file", keys.file)), place.written)]


def measure(spec: SizeKeys, context: RunContext) -> Measurement:
    size = Path(spec.file).stat().st_size
    too_big = failed_check("max_bytes", f"{size} bytes is over {spec.max_bytes}")
    return Measurement(
        metrics={"bytes": size},
        gates={"bytes": MetricGate("lower")},
        findings=(too_big,) if size > spec.max_bytes else (),
    )


def plant(fault: Fault, spec: SizeKeys, first: Measurement, context: RunContext) -> Measurement:
    copy = Path(tempfile.mkdtemp(dir=context.isolator.folder), "copy")
    copy.write_bytes(Path(spec.file).read_bytes() + (b"x" if fault is Fault.BREAK else b""))
    if fault is Fault.OUT_OF_SCOPE_WRITE:
        with context.workspace(copy.parent) as workspace:
            return plant_out_of_scope_write(workspace, spec.scope, first)
    return measure(evolve(spec, file=str(copy)), context)


KIND: Kind[SizeKeys, SizeKeys] = Kind(
    keys=SizeKeys,
    load=load,
    inputs=lambda spec: [spec.file],
    needs=lambda spec, _: [spec.file],
    moved=lambda spec, mirror: evolve(spec, file=mirror + spec.file),
    measure=measure,
    plant=plant,
)
