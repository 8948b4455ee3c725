"""Scenario tables from a JSON list or from JSON Lines."""

import re
from collections.abc import Iterator
from typing import Any

from evidence.model.codec import Table, decode, digest_of, parse_json
from evidence.model.errors import InvalidInput

_FORM = "Write a JSON list of objects, or one object on each line."


def read_cases(data: bytes, where: str) -> Iterator[tuple[str, Table]]:
    """Each table, with its place in the file."""
    if not (text := decode(data, where)).strip():
        raise InvalidInput(f"{where} is empty.", _FORM)
    for place, entry in _entries(text, where):
        if not isinstance(entry, dict):
            raise InvalidInput(f"{place} is not an object.", _FORM)
        table = {key: value for key, value in entry.items() if value is not None}
        # By content, so that adding or moving an entry renames no other.
        content = {key: table[key] for key in table.keys() - {"description", "smoke"}}
        yield place, {"id": f"case-{digest_of(content)[:12]}"} | table


def _entries(text: str, where: str) -> Iterator[tuple[str, Any]]:
    if text.lstrip().startswith("["):
        for number, entry in enumerate(_parse(text, where), 1):
            yield f"{where}, entry {number}", entry
        return
    # Not splitlines(): a JSON string may hold U+2028.
    for number, line in enumerate(re.split("\r\n?|\n", text), 1):
        if line.strip():
            yield (place := f"{where}, line {number}"), _parse(line, place)


def _parse(text: str, where: str) -> Any:
    try:
        return parse_json(text.encode(), where)
    except InvalidInput as error:
        raise InvalidInput(error.problem, _FORM) from None
