"""The `command` kind: a tool's answers to fixed questions, graded and hashed."""

from evidence.kinds.command import controls, keys, spec, steps, travel
from evidence.kinds.protocol import Kind

_Keys = keys.QuestionKeys


class _Command:
    keys = _Keys
    load = staticmethod(spec.load)
    inputs = staticmethod(spec.inputs)
    needs = staticmethod(travel.needs)
    moved = staticmethod(travel.moved)
    measure = staticmethod(steps.measure)
    plant = staticmethod(controls.plant)


KIND: Kind[_Keys, spec.Spec] = _Command()
