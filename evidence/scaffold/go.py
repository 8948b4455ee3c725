"""Go: a module, or the modules of a workspace."""

import re

from evidence.model.results import Toolchain
from evidence.scaffold.survey import Survey, tops

MANIFESTS = ("go.mod", "go.work")


def detect(survey: Survey) -> Toolchain | None:
    if not any(map(survey.has, MANIFESTS)):
        return None
    files = survey.ending(".go")
    used = re.findall(
        r'(?m)^\s*(?:use\s+)?"?(\.(?:/[^\s"]+)?)"?\s*(?://.*)?$', survey.text("go.work")
    )
    # `./...` stops at a nested module, and matches nothing at a workspace's root.
    packages = [f"{folder.rstrip('/')}/..." for folder in used or ["."]]
    folders = survey.patterns(tops(path for path in files if "/" in path))
    return Toolchain(
        language="go",
        scope=(*(["*.go"] if any("/" not in path for path in files) else []), *folders),
        # Without -v, go counts packages rather than tests.
        test=("go", "test", "-v", *packages) if survey.ending("_test.go") else None,
        formatter=("go", "fmt", *packages),
        install=("go mod download",),
    )
