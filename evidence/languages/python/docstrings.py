"""What stays of a docstring when a formatter reindents it and formats its examples."""

import io
import re
import textwrap
import tokenize
from collections.abc import Callable

from evidence.languages.shapes import Shape, Unparsable

_FENCE = re.compile(r"(`{3,}|~{3,})\s*(?:(?:py|python)3?\b.*)?", re.IGNORECASE)
_BLOCK = re.compile(r"(?!\.\. ).*::|\.\. +(?:code-block|sourcecode):: *(?:py|python)3?", re.I)


def without_layout(docstring: str, read: Callable[[str], Shape]) -> str:
    """The text with its lines stripped, and each example of code replaced by its shape's digest.

    Examples are doctests, Markdown's fenced blocks, and reStructuredText's literal blocks.
    """
    raw = docstring.expandtabs().splitlines()
    lines = [line.strip() for line in raw]
    kept: list[str] = []
    at = tried = 0
    while at < len(lines):
        line, at = lines[at], at + 1
        if line.startswith(">>> "):
            code = [line[4:]]
            while at < len(lines) and (lines[at] + " ").startswith("... "):
                code.append(lines[at][4:])
                at += 1
            source = "\n".join(code)
            kept.append(">>> " + (_digest(source, read) or source))
            continue
        kept.append(line)
        if at > tried and (span := _block(raw, lines, at)):
            start, end = span
            tried = end + bool(_FENCE.fullmatch(line))
            if digest := _digest(textwrap.dedent("\n".join(raw[start:end])), read):
                kept += [*lines[at:start], digest]
                at = end
    return "\n".join(kept).strip()


def _block(raw: list[str], lines: list[str], at: int) -> tuple[int, int] | None:
    """The lines of the block of code that the line before `at` opens, if it opens one."""
    size = len(lines)
    if fence := _FENCE.fullmatch(lines[at - 1]):
        return at, next((n for n in range(at, size) if lines[n].startswith(fence[1])), size)
    if not _BLOCK.fullmatch(lines[at - 1]):
        return None
    start = next((n for n in range(at, size) if lines[n][:1] not in ("", ":")), size)
    if start == size or (indent := _indent(raw[start])) <= _indent(raw[at - 1]):
        return None
    end = next((n for n in range(start, size) if lines[n] and _indent(raw[n]) < indent), size)
    return start, end


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _digest(code: str, read: Callable[[str], Shape]) -> str | None:
    """The code's shape and comments, or None if it is not Python."""
    try:
        digest = read(code).digest.hex()
        tokens = tokenize.generate_tokens(io.StringIO(code).readline) if "#" in code else ()
        comments = [token.string for token in tokens if token.type == tokenize.COMMENT]
    except (Unparsable, SyntaxError, tokenize.TokenError):
        return None
    return digest + "".join("".join(comments).split())
