"""Replay as a kind of suite: loading a scenario, measuring it, and planting its controls."""

import json
import tempfile
from pathlib import Path

import attrs
from attrs import frozen

from evidence.kinds.protocol import Case, Fault, Kind, Measurement, NothingToPlant, Place
from evidence.kinds.replay.grading import ReplayKeys, grade
from evidence.kinds.replay.reading import read
from evidence.kinds.stray import stray_write
from evidence.workspace.lab import Lab


@frozen
class Spec:
    keys: ReplayKeys
    path: str


class _Replay:
    keys = ReplayKeys

    def load(self, keys: ReplayKeys, place: Place) -> list[Case[Spec]]:
        return [Case(keys.id, Spec(keys, place.path("fixture", keys.fixture)), place.written)]

    def inputs(self, spec: Spec) -> list[str]:
        return [spec.path]

    def needs(self, spec: Spec, lab: Lab) -> list[str]:
        return self.inputs(spec)

    def moved(self, spec: Spec, mirror: str) -> Spec:
        return Spec(spec.keys, mirror + spec.path)

    def measure(self, spec: Spec, lab: Lab) -> Measurement:
        return grade(spec.keys, read(spec.path))

    def plant(self, fault: Fault, spec: Spec, first: Measurement, lab: Lab) -> Measurement:
        assert isinstance(first.raw, bytes)
        data, notes = _flipped(first.raw) if fault is Fault.BREAK else (first.raw, ())
        copy = Path(tempfile.mkdtemp(dir=lab.site.folder), "fixture.json")
        copy.write_bytes(data)
        if fault is Fault.STRAY_WRITE:
            with lab.workspace(copy.parent) as workspace:
                return stray_write(workspace, spec.keys.scope, first)
        return attrs.evolve(self.measure(Spec(spec.keys, str(copy)), lab), notes=notes)


def _flipped(data: bytes) -> tuple[bytes, tuple[str, ...]]:
    document = json.loads(data)
    if not document["decisions"]:
        raise NothingToPlant("the fixture has no decision to flip")
    decision = document["decisions"][0]
    old = decision["choice"]
    new = decision["choice"] = "different" if old == "same" else "same"
    note = f"Planted: `{new}` for `{old}`, on {decision['left_id']} and {decision['right_id']}"
    return json.dumps(document, ensure_ascii=False, separators=(",", ":")).encode(), (note,)


KIND: Kind[ReplayKeys, Spec] = _Replay()
