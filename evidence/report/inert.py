"""Escaping for output that a CI service scans for commands, or that a user pastes in a shell."""

import os
import re
import shlex
from collections.abc import Iterable

from evidence.model.text import shown

_MARK = r"##(?=(?:vso)?\[)"
_CI_COMMAND = re.compile(rf"^\s*:(?=:)|{_MARK}")
_IN_JSON = re.compile(r"(?<=#)#(?=(?:vso)?\[)|[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def line(text: str) -> str:
    """Break up what a CI service would obey: `::error::` at the start, `##[error]` anywhere."""
    return _CI_COMMAND.sub(r"\g<0>\\", text)


def json(data: bytes) -> bytes:
    """The same JSON document, with CI commands and control characters written as escapes."""
    return _IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", data.decode()).encode()


def command(words: Iterable[str]) -> str:
    """One printable line that a shell reads back as exactly these words."""
    return " ".join(map(_word, words))


def _word(word: str) -> str:
    if shown(word) == word:
        return re.sub(_MARK, "##''", shlex.quote(word))
    escaped = re.sub(rb"[^ -~]|['\\#!]", lambda match: b"\\%03o" % match[0][0], os.fsencode(word))
    return f"$'{escaped.decode()}'"
