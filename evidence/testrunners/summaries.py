"""What can be told of any command, such as `make test`, from its words and its last lines."""

import os
import re
from collections.abc import Sequence

PLACEHOLDER = "{junit}"
_RUNNERS = re.compile(
    r"py\.?test|unittest|nose2?|tox|nox|jest|vitest|mocha|ava|tap|tape|rspec|phpunit|ctest|bats"
    r"|nextest|gotestsum"
)
_LINTERS = re.compile(r"ruff|black|flake8|pylint|isort|mypy|pyright|eslint|prettier|tsc|gofmt|grep")
_TEST_WORD = re.compile(r"(?:^|[-_.:/])(?:run)?tests?(?:$|[-_.:/])")
COLOUR = re.compile(r"\x1b\[[\d;]*m")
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


def runs_tests(argv: Sequence[str]) -> bool:
    """Whether a command's name suggests tests: `npm test` does, `ruff check tests` doesn't."""
    words = [part for word in argv for part in word.split()]
    if any(map(_RUNNERS.fullmatch, _names(words))) or PLACEHOLDER in "".join(argv):
        return True
    others = any(map(_LINTERS.fullmatch, _names(words))) or argv[0] == "test"
    compiles = not {"compileall", "py_compile", "--check"}.isdisjoint(words)
    return not (others or compiles) and any(map(_TEST_WORD.search, words))


def passes_stated(output: str) -> int | None:
    """How many tests a runner's summary says passed. None if the output has no known summary."""
    text = COLOUR.sub("", output)
    counts = [int("".join(groups)[:18]) for groups in _STATED.findall(text)]
    for ran, rest in _UNITTEST.findall(text):
        others = sum(int(number) for number in re.findall(r"=(\d{1,18})", rest))
        counts.append(max(int(ran[:18]) - others, 0))
    counts += [1 for _ in _GO.finditer(text)]
    return sum(counts) if counts else None
