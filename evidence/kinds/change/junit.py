"""Per-test results: asking a proof for them, and reading them."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import ParseError

from evidence.model.details import TestResult
from evidence.workspace.output import Secrets

PLACEHOLDER = "{junit}"
_LIMIT = 256 << 20
_SEVERITY: tuple[TestResult, ...] = ("passed", "skipped", "failed", "error")
_RUNNERS = re.compile(
    r"py\.?test|unittest|nose2?|tox|nox|jest|vitest|mocha|ava|tap|tape|rspec|phpunit|ctest|bats"
    r"|nextest|gotestsum"
)
_LINTERS = re.compile(r"ruff|black|flake8|pylint|isort|mypy|pyright|eslint|prettier|tsc|gofmt|grep")
_TEST_WORD = re.compile(r"(?:^|[-_.:/])(?:run)?tests?(?:$|[-_.:/])")


def _names(argv: Sequence[str]) -> list[str]:
    return [os.path.basename(word) for word in argv]


def is_pytest(argv: Sequence[str]) -> bool:
    names = _names(argv)
    return any(
        name in ("pytest", "py.test") and (not at or names[at - 1] in ("-m", "run", "exec"))
        for at, name in enumerate(names)
    )


def runs_tests(argv: Sequence[str]) -> bool:
    """By its name: `pytest`, `npm test`, `./run-tests.sh`, but not `ruff check tests`."""
    words = [part for word in argv for part in word.split()]
    if any(map(_RUNNERS.fullmatch, _names(words))) or PLACEHOLDER in "".join(argv):
        return True
    others = any(map(_LINTERS.fullmatch, _names(words))) or argv[0] == "test"
    compiles = not {"compileall", "py_compile", "--check"}.isdisjoint(words)
    return not (others or compiles) and any(map(_TEST_WORD.search, words))


def with_report(argv: Sequence[str], report: Path) -> list[str]:
    words = list(argv)
    if is_pytest(argv) and PLACEHOLDER not in "".join(argv):
        words.insert(words.index("--") if "--" in words else len(words), "--junitxml={junit}")
    return [word.replace(PLACEHOLDER, str(report)) for word in words]


def read_report(report: Path, root: str, secrets: Secrets) -> dict[str, TestResult] | None:
    """None if there is no report, or it can't be read."""
    from junitparser import Error, Failure, JUnitXml, JUnitXmlError, Skipped

    if report.is_symlink() or not report.is_file() or report.stat().st_size > _LIMIT:
        return None
    try:
        cases = [case for suite in JUnitXml.fromfile(str(report)) for case in suite]
    except (ParseError, JUnitXmlError, ValueError, LookupError, SyntaxError):
        return None
    kinds: dict[type, TestResult] = {Skipped: "skipped", Failure: "failed", Error: "error"}
    tests: dict[str, TestResult] = {}
    repeats: dict[str, int] = {}
    for case in cases:
        name = "::".join(filter(None, (case.classname, case.name))).replace(f"{root}/", "")
        name = secrets.redact(name.encode()).decode(errors="replace")
        repeats[name] = repeats.get(name, 0) + 1
        results = [kinds.get(type(result), "failed") for result in case.result]
        key = name if repeats[name] == 1 else f"{name} ({repeats[name]})"
        tests[key] = max(results, key=_SEVERITY.index, default="passed")
    return tests
