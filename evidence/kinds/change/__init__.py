"""The `change` kind: a formatter, a codemod or a patch, judged in a disposable workspace."""

from evidence.kinds.change import controls, spec
from evidence.kinds.change import measure as steps
from evidence.kinds.protocol import Kind


class _Change:
    keys = spec.ChangeKeys
    load = staticmethod(spec.load)
    inputs = staticmethod(spec.inputs)
    needs = staticmethod(spec.needs)
    moved = staticmethod(spec.moved)
    measure = staticmethod(steps.measure)
    plant = staticmethod(controls.plant)


KIND: Kind[spec.ChangeKeys, spec.ChangeSpec] = _Change()
