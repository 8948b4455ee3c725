"""Scenario tables from a JSON list or from JSON Lines."""

import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

from evidence.model import limits
from evidence.model.codec import Table, decode, digest_of, parse_json, require_shallow
from evidence.model.errors import InvalidInput

_FORM = "Write a JSON list of objects, or one object on each line."
# Not splitlines(): a JSON string may hold U+2028.
_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
_BEFORE_ITEM = re.compile(r"\s*[\[,]\s*")


def too_many(where: str) -> InvalidInput:
    return InvalidInput(
        f"{where} has over {limits.SCENARIOS:,} scenarios, counting each once for each fixture.",
        "Split the suite.",
    )


def read_cases(data: bytes, where: str) -> Iterator[tuple[str, Table]]:
    """Each table, with its place in the file."""
    if not (text := decode(data, where)).strip():
        raise InvalidInput(f"{where} is empty.", _FORM)
    if _is_too_long(text):
        raise too_many(where)
    for place, entry in _entries(text, where):
        if not isinstance(entry, dict):
            raise InvalidInput(f"{place} is not an object.", _FORM)
        require_shallow(entry, place)
        table = {key: value for key, value in entry.items() if value is not None}
        # By content, so that adding or moving an entry renames no other.
        content = {key: table[key] for key in table.keys() - {"description", "smoke"}}
        yield place, {"id": f"case-{digest_of(content)[:12]}"} | table


def _is_list(text: str) -> bool:
    return re.match(r"\s*\[", text) is not None


def _is_too_long(text: str) -> bool:
    """Counted before any entry is kept: parsed, the file takes many times its size."""
    entries = _items(text) if _is_list(text) else re.finditer(r"\S[^\r\n]*", text)
    return next(itertools.islice(entries, limits.SCENARIOS, None), None) is not None


def _items(text: str) -> Iterator[int]:
    """Where each item of a list ends, as far as it is valid."""
    decoder, end = json.JSONDecoder(), 0
    while match := _BEFORE_ITEM.match(text, end):
        try:
            yield (end := decoder.raw_decode(text, match.end())[1])
        except (ValueError, RecursionError):
            return


def _entries(text: str, where: str) -> Iterator[tuple[str, Any]]:
    if _is_list(text):
        for number, entry in enumerate(_parse(text, where), 1):
            yield f"{where}, entry {number}", entry
        return
    for number, match in enumerate(_LINE.finditer(text), 1):
        if (line := match[1]).strip():
            yield (place := f"{where}, line {number}"), _parse(line, place)


def _parse(text: str, where: str) -> Any:
    try:
        return parse_json(text.encode(), where)
    except InvalidInput as error:
        raise InvalidInput(error.problem, _FORM) from None
