"""Per-test results: asking a proof for them, and reading them."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from evidence.kinds.change.details import TestResult
from evidence.workspace.output import Secrets
from evidence.workspace.workspace import Workspace

PLACEHOLDER = "{junit}"
_LIMIT = 256 << 20
_SEVERITY: tuple[TestResult, ...] = ("passed", "skipped", "failed", "error")
_RESULTS: dict[str, TestResult] = {"skipped": "skipped", "failure": "failed", "error": "error"}
# An object's address, a random UUID, or a clock reading finer than a second.
_VARYING = re.compile(
    r"(?<=at )0x[\da-fA-F]{6,}|0x[\da-f]{9,12}\b"
    r"|[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[\da-f]{4}-[\da-f]{12}"
    r"|\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d\.\d+|\b1\d{9}\.\d+"
)
_RUNNERS = re.compile(
    r"py\.?test|unittest|nose2?|tox|nox|jest|vitest|mocha|ava|tap|tape|rspec|phpunit|ctest|bats"
    r"|nextest|gotestsum"
)
_LINTERS = re.compile(r"ruff|black|flake8|pylint|isort|mypy|pyright|eslint|prettier|tsc|gofmt|grep")
_TEST_WORD = re.compile(r"(?:^|[-_.:/])(?:run)?tests?(?:$|[-_.:/])")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_STATED = re.compile(
    r"^test result: \w+\. (\d+) passed"  # cargo
    r"|^[#ℹ] pass +(\d+)\s*$"  # node, tape  # noqa: RUF001
    r"|^ *Tests:? +(?:\d+ \w+(?:,| \|) )*(\d+) passed"  # jest, vitest
    r"|^ +(\d+) passing\b"  # mocha
    r"|^=* ?(?:\d+ \w+, )*(\d+) passed\b.* in [\d.]+s",  # pytest
    re.MULTILINE,
)
_UNITTEST = re.compile(r"^Ran (\d+) tests? in \S+\s+(?:OK|FAILED)(?: \((.*)\))?", re.MULTILINE)
# Without -v, go names only the packages whose tests passed.
_GO = re.compile(r"^ *--- PASS: |^ok +\t\S+\t(?!.*\[no tests to run\])", re.MULTILINE)


def _names(argv: Sequence[str]) -> list[str]:
    return [os.path.basename(word) for word in argv]


def is_pytest(argv: Sequence[str]) -> bool:
    names = _names(argv)
    return any(
        name in ("pytest", "py.test") and (not at or names[at - 1] in ("-m", "run", "exec"))
        for at, name in enumerate(names)
    )


def runs_tests(argv: Sequence[str]) -> bool:
    """Whether a command's name suggests tests: `npm test` does, `ruff check tests` doesn't."""
    words = [part for word in argv for part in word.split()]
    if any(map(_RUNNERS.fullmatch, _names(words))) or PLACEHOLDER in "".join(argv):
        return True
    others = any(map(_LINTERS.fullmatch, _names(words))) or argv[0] == "test"
    compiles = not {"compileall", "py_compile", "--check"}.isdisjoint(words)
    return not (others or compiles) and any(map(_TEST_WORD.search, words))


def _report_options(argv: Sequence[str]) -> tuple[int, list[str]]:
    """Where to put which options, so that a known runner writes a report."""
    names, end = _names(argv), argv.index("--") if "--" in argv else len(argv)
    own = any(word.startswith(("--reporter", "--test-reporter", "--outputFile")) for word in argv)
    if is_pytest(argv):
        report = [] if PLACEHOLDER in "".join(argv) else ["--junitxml={junit}"]
        # Under `-x`, an old failure would hide every test after it.
        return end, [*report, "--maxfail=0"]
    if own or PLACEHOLDER in "".join(argv):
        return end, []
    if names[0] == "node" and "--test" in argv:
        return 1, [
            *("--test-reporter=tap", "--test-reporter-destination=stdout"),
            *("--test-reporter=junit", "--test-reporter-destination={junit}"),
        ]
    if "vitest" in names[:3] and names[0] in ("vitest", "npx", "pnpm", "yarn"):
        return end, ["--reporter=default", "--reporter=junit", "--outputFile.junit={junit}"]
    return end, []


def is_asked(argv: Sequence[str]) -> bool:
    """Whether the proof is told to write a report."""
    return PLACEHOLDER in "".join([*argv, *_report_options(argv)[1]])


def with_report(argv: Sequence[str], report: Path) -> list[str]:
    """The command, with the options that make it write JUnit XML to `report`."""
    at, options = _report_options(argv)
    return [word.replace(PLACEHOLDER, str(report)) for word in (*argv[:at], *options, *argv[at:])]


def read_report(
    report: Path, workspace: Workspace, secrets: Secrets
) -> dict[str, TestResult] | None:
    """Each test's result, by a name that is the same in every run. None if there is no report."""
    if report.is_symlink() or not report.is_file() or report.stat().st_size > _LIMIT:
        return None
    try:
        cases = list(ElementTree.parse(report).iter("testcase"))
    except (ValueError, LookupError, SyntaxError):
        return None
    temporary = re.compile(rf"{re.escape(str(workspace.shared))}/tmp/[^/\s\]-]*")
    tests: dict[str, TestResult] = {}
    repeats: dict[str, int] = {}
    for case in cases:
        name = "::".join(filter(None, (case.get("classname"), case.get("name"))))
        name = temporary.sub("<tmp>", name.replace(f"{workspace.root}/", ""))
        name = name.replace(str(workspace.shared), "<tmp>").replace(workspace.root, ".")
        name = secrets.redact(_VARYING.sub("<varies>", name).encode()).decode(errors="replace")
        repeats[name] = repeats.get(name, 0) + 1
        results = [_RESULTS[child.tag] for child in case if child.tag in _RESULTS]
        key = name if repeats[name] == 1 else f"{name} ({repeats[name]})"
        tests[key] = max(results, key=_SEVERITY.index, default="passed")
    return tests


def passes_stated(output: str) -> int | None:
    """How many tests a runner's summary says passed. None if the output has no known summary."""
    text = _COLOUR.sub("", output)
    counts = [int("".join(groups)[:18]) for groups in _STATED.findall(text)]
    for ran, rest in _UNITTEST.findall(text):
        others = sum(int(number) for number in re.findall(r"=(\d{1,18})", rest))
        counts.append(max(int(ran[:18]) - others, 0))
    counts += [1 for _ in _GO.finditer(text)]
    return sum(counts) if counts else None
