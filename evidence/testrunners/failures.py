"""Finding what matters in a failure's text: the assertion, its values, and the lines it names."""

import re
from collections.abc import Sequence

_WIDEST, _WIDEST_LINE, _WIDEST_STATEMENT = 400, 200, 120
_LINES_READ = 2000
_PYTHON_FRAME = re.compile(r'File "([^"\n]+)", line (\d{1,9})|^(\S[^:\n]*\.py):(\d{1,9}):', re.M)
_FRAME = re.compile(
    r"(?:^|\(|\bat |--> |file://|\t)(?:file://)?([^\s():][^():\t]*\.\w+)[:(](\d{1,9})\b", re.M
)
_BY_PYTEST = re.compile(r"^E {3,}(.*)", re.MULTILINE)
_NOISE = re.compile(
    r"[\W_]*$|at \S.*(?::\d+\)?|\))(?: \{)?$|File \".*\", line \d|Traceback \(most|Error Trace:"
    r"|Use -v to get|Omitting \d+ identical|Full diff:|\? [-+^ ]+$|\.\.\.Full output trunc"
    r"|npm (?:ERR!|error|notice|warn)|g?make(?:\[\d+\])?: |Node\.js v|note: run with|\d* *\|"
    r"|For more information|(?:Compiling|Finished|Running) |.*\b\w+Warning: |[=_]{3,} \D*$"
)
_STACK = re.compile(r"^(?:goroutine \d+ \[|stack backtrace:)", re.MULTILINE)
_WARNING = re.compile(r"^warning[:\[].*(?:\n[ \d].*)*", re.MULTILINE)
_TELLING = re.compile(
    r"(?i:error|assert|fail|panic|exception|expected|received|\b(?:not ok|got|want|actual)\b)"
    r"|^E {3}|^(?:left|right):|\.\w+:\d+:| !==? "
)
_TIMING = re.compile(
    r" in \d[\d.:]* ?m?s\b| ?\(\d[\d.]* ?m?s\)|\t\d[\d.]*s$|^\W*(?:duration_ms|Duration|Time:|"
    r"Start at) .*"
)
_DIFF_HEADING = re.compile(r"[-+] (?:Expected|Received|actual)\b")
_NO_ASSERTION = re.compile(
    r"@|//|(?:async )?(?:def|fn|func|class) |(?:it|test|describe)\b[.(]|.*\.(?:Error|Fatal|Log)f?\("
)


def places(text: str) -> list[tuple[str, int]]:
    """The files and lines that a traceback or a compiler names, the nearest to the fault first."""
    text = _WARNING.sub("", text)
    lines = [line[:500] for line in text.split("\n")[-_LINES_READ:] if "Warning: " not in line]
    text = "\n".join(lines)
    python = [(a or c, int(b or d)) for a, b, c, d in _PYTHON_FRAME.findall(text)]
    others = [(re.sub(r"^at (?:async )?", "", a), int(b)) for a, b in _FRAME.findall(text)]
    return list(dict.fromkeys([*reversed(python), *others]))


def gist(message: str, trace: str = "") -> str:
    """A failure's message on one line: its values, without stack, source or repetition."""
    lines = _BY_PYTEST.findall(trace) or _STACK.split(message)[0].split("\n")
    kept: list[str] = []
    for line in (" ".join(line.split()) for line in without_context(lines)):
        if not _NOISE.match(line[:_WIDEST]) and not any(old == line for old in kept[:20]):
            kept.append(line)
    text = "".join(f"{line} " if line.endswith(":") else f"{line} | " for line in kept)
    return _cut(text.removesuffix(" | ").strip() or " ".join(message.split()), _WIDEST)


def without_context(lines: Sequence[str]) -> list[str]:
    """A JavaScript assertion's lines, less those of its diff that are the same on both sides."""
    start = next((n for n, line in enumerate(lines) if _DIFF_HEADING.match(line)), len(lines))
    return [
        *lines[:start],
        *(line for line in lines[start:] if line.lstrip().startswith(("-", "+"))),
    ]


def telling_end(stdout: str, stderr: str) -> str:
    """The last lines of a failed command's output that speak of a fault, and its very last."""
    lines: list[str] = []
    last: list[int] = []
    for stream in (stdout, stderr):
        text = _STACK.split(_WARNING.sub("", stream))[0]
        read = (line[:1000].strip() for line in text.splitlines()[-_LINES_READ:])
        read = (_TIMING.sub("", line).strip("= ") for line in read if not _NOISE.match(line))
        lines += filter(None, read)
        last.append(len(lines) - 1)
    telling = [n for n, line in enumerate(lines) if _TELLING.search(line)]
    chosen = {*telling[-6:], *last} if telling else range(len(lines))[-4:]
    kept = [_cut(" ".join(lines[n].split()), _WIDEST_LINE) for n in sorted(chosen) if n >= 0]
    kept = list(dict.fromkeys(kept))
    while len(" | ".join(kept)) > _WIDEST:
        del kept[0]
    return " | ".join(kept)


def statement(source: Sequence[str], line: int) -> str:
    """The statement that starts on a line. Empty if it only opens a test or prints a message."""
    text = ""
    for part in source[line - 1 : line + 7] if line > 0 else ():
        text = f"{text} {part.strip()}".strip()
        closed = sum(map(text.count, "([")) <= sum(map(text.count, ")]"))
        if closed or _NO_ASSERTION.match(text):
            break
    beside_the_point = _NO_ASSERTION.match(text) and not re.search(r"\bassert|\bexpect\(", text)
    return "" if beside_the_point else _cut(text, _WIDEST_STATEMENT)


def _cut(text: str, limit: int) -> str:
    """Both ends are kept, since the second of two long values comes last."""
    return text if len(text) <= limit else f"{text[: limit * 3 // 5]}…{text[1 - limit * 2 // 5 :]}"
