"""What a failing command's own words say: that it broke, or that it doesn't know the question."""

import re
from collections.abc import Sequence

from evidence.kinds.command.keys import QuestionKeys
from evidence.model.outcomes import Finding, Rule

_TAIL = 16_000
# These runtimes end an uncaught error with an ordinary exit code, which a scenario may expect.
_CRASH = re.compile(
    r"^Traceback \(most recent call last\):\n(?:[ \t].*\n)+[\w.<>]+(?::|$)"
    # The tracebacks in a report of `unittest` are not its own.
    r"(?![\s\S]*^Ran \d+ tests? in )"
    r"|^ *\+ Exception Group Traceback \(most recent call last\):"
    r"|^╭─+ Traceback \(most recent call last\)"
    r"|^  File \".*\", line \d+\n(?:[ \t].*\n)*(?:Syntax|Indentation|Tab)Error: .*\Z"
    r"|^thread '.*panicked at "
    r"|^goroutine \d+ .*\[running\]:"
    r"|^Exception in thread \"main\""
    r"|^Node\.js v[\d.]+\Z",
    re.MULTILINE,
)
_NO_SCRIPT = re.compile(r"\A\S*python[\d.]*: (?:No module named|can't open file) ")
_UNKNOWN = re.compile(
    r"\b(?:unknown|unrecogni[sz]ed|invalid|illegal|no such) "
    r"(?:sub-?command|command|option|flag|shorthand flag|switch|choice)\b"
    r"|\b(?:unknown|unrecogni[sz]ed|unexpected) arguments?\b"
    r"|\bis not a \S+ command\b|\bflag provided but not defined\b",
    re.IGNORECASE,
)


def breakdown(name: str, code: int, expected: int | None, log: str) -> Finding | None:
    """Why this exit is no answer at all, if it isn't."""
    if code == 0:
        return None
    tail = log[-_TAIL:].strip()
    said = tail.rpartition("\n")[2][:300]
    if _CRASH.search(tail):
        return Finding(Rule.CRASH, f"`{name}` crashed: {said}")
    if (code in (126, 127) and code != expected) or _NO_SCRIPT.match(tail):
        return Finding(Rule.MISSING_TOOL, f"`{name}` can't start what it needs: {said or code}")
    return None


def refusal(keys: QuestionKeys, words: Sequence[str], said: str) -> str | None:
    """The line in which a tool calls one of the question's own words unknown."""
    asked = {word.partition("=")[0].lstrip("-") for word in words} - {""}
    for line in said[-_TAIL:].splitlines():
        if any(re.search(pattern, line) for pattern in keys.pending_regex):
            return line.strip()[:200]
        if found := _UNKNOWN.search(line):
            # Not the program's name before it, nor the choices or hints after it.
            rest = re.split(r"\(choose from|\. |; |\bfor\b", line[found.end() :])[0]
            named = line[: found.start()].split()[-1:] if "is not a" in found[0] else rest.split()
            if asked & {word.partition("=")[0].strip("'\"`‘’:,.").lstrip("-") for word in named}:  # noqa: RUF001
                return line.strip()[:200]
    return None
