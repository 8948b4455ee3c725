"""The languages that `init` knows."""

import re
from pathlib import Path

from attrs import evolve

from evidence.model.results import Toolchain
from evidence.scaffold import go, node, python, rust
from evidence.scaffold.survey import Survey

MANIFESTS = (*python.MANIFESTS, *node.MANIFESTS, *go.MANIFESTS, *rust.MANIFESTS)


def detect(root: Path) -> tuple[Toolchain, ...]:
    """Those that have tests, else the likeliest one: a manifest may be there only for a linter."""
    survey = Survey(root)
    asked = (python.detect, node.detect, go.detect, rust.detect)
    found = [toolchain for ask in asked if (toolchain := ask(survey))]
    if tested := [toolchain for toolchain in found if toolchain.test and toolchain.scope]:
        return tuple(tested)
    folders = survey.patterns(n for n in ("src", "lib", "tests", "test") if survey.has(n))
    unknown = Toolchain(language="project", scope=folders, test=None)
    best = max(found, key=lambda toolchain: bool(toolchain.scope), default=unknown)
    if not best.test and re.search(r"(?m)^test\s*:(?!=)", survey.text("Makefile")):
        best = evolve(best, test=("make", "test"))
    return (best,)
