"""A question that is asked on another machine."""

import json

from attrs import evolve

from evidence.kinds.command.spec import Spec
from evidence.kinds.command.steps import drift
from evidence.kinds.commands import needed
from evidence.kinds.protocol import Stays
from evidence.workspace.lab import Lab


def needs(spec: Spec, lab: Lab) -> list[str]:
    if not spec.applies:
        return []
    if spec.built_from:
        raise Stays("`built_from` compares times on this machine")
    if drift(spec, lab):
        raise Stays("a pin does not hold")
    keys = spec.keys
    words = (*spec.argv, *(keys.setup or ()), json.dumps(keys.args, ensure_ascii=False))
    said = " ".join((*words, *keys.env.values()))
    folders = {"{suite}": spec.suite, "{project}": str(lab.project)}
    inputs = [spec.folder, *(folder for name, folder in folders.items() if name in said)]
    earlier = [path for other in spec.earlier.values() for path in needs(other, lab)]
    return [*needed(spec.access, words, list(filter(None, inputs)), lab), *earlier]


def moved(spec: Spec, mirror: str) -> Spec:
    return evolve(
        spec,
        suite=mirror + spec.suite,
        folder=spec.folder and mirror + spec.folder,
        # `needs` checked the pin, where the history is.
        fixture=spec.fixture and evolve(spec.fixture, pin=None),
        earlier={name: moved(other, mirror) for name, other in spec.earlier.items()},
    )
