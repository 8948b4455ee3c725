"""How many tests passed, as a runner's output states it."""

import re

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


def passes_stated(output: str) -> int | None:
    """None if the output holds no summary of a known runner."""
    text = _COLOUR.sub("", output)
    counts = [int("".join(groups)[:18]) for groups in _STATED.findall(text)]
    for ran, rest in _UNITTEST.findall(text):
        others = sum(int(number) for number in re.findall(r"=(\d{1,18})", rest))
        counts.append(max(int(ran[:18]) - others, 0))
    counts += [1 for _ in _GO.finditer(text)]
    return sum(counts) if counts else None
