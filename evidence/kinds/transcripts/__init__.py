"""The `transcripts` kind: how often agents search by hand before they use the tool under study."""

from evidence.kinds.protocol import Kind
from evidence.kinds.transcripts import measure as spec
from evidence.kinds.transcripts import measure as steps

_Keys = spec.TranscriptKeys


class _Transcripts:
    keys = _Keys
    load = staticmethod(spec.load)
    inputs = staticmethod(spec.inputs)
    needs = staticmethod(spec.needs)
    moved = staticmethod(spec.moved)
    measure = staticmethod(steps.measure)
    plant = staticmethod(steps.plant)


KIND: Kind[_Keys, spec.TranscriptSpec] = _Transcripts()
