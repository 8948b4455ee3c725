"""The `command` kind: a tool's answers to fixed questions, graded and hashed."""

from evidence.kinds.command import controls, keys, spec, steps
from evidence.kinds.protocol import Kind

_Keys = keys.QuestionKeys


class _Command:
    keys = _Keys
    load = staticmethod(spec.load)
    inputs = staticmethod(spec.inputs)
    measure = staticmethod(steps.measure)
    plant = staticmethod(controls.plant)


KIND: Kind[_Keys, spec.Spec] = _Command()
