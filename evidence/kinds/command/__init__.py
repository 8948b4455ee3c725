"""The `command` kind: a tool's answers to fixed questions, graded and hashed."""

from evidence.kinds.command import measure as controls
from evidence.kinds.command import measure as steps
from evidence.kinds.command import measure as travel
from evidence.kinds.command import spec
from evidence.kinds.command import spec as keys
from evidence.kinds.protocol import Kind

_Keys = keys.QuestionKeys


class _Command:
    keys = _Keys
    load = staticmethod(spec.load)
    inputs = staticmethod(spec.inputs)
    needs = staticmethod(travel.needs)
    moved = staticmethod(travel.relocated)
    measure = staticmethod(steps.measure)
    plant = staticmethod(controls.plant)


KIND: Kind[_Keys, spec.CommandSpec] = _Command()
