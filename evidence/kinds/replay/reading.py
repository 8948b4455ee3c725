"""Reading a fixture file strictly, within limits that keep a refusal quick."""

import codecs
import os
import stat
from pathlib import Path
from typing import Any

from evidence.kinds.replay.fixture import Fixture, Replay
from evidence.kinds.replay.matcher import match
from evidence.model.codec import parse_json, structure
from evidence.model.errors import InvalidInput
from evidence.model.limits import Size
from evidence.model.text import SURROGATE

_FIXTURE = Size(4 << 20, "Split it into fixtures.")
_MOST_ITEMS = {"findings": 100, "threads": 100, "decisions": 10_000}
# Far above what any record has. They bound the work of explaining what is wrong with one.
_MOST_KEYS, _LONGEST_KEY, _LONGEST_NUMBER = 16, 64, 40


def read(path: str | Path) -> bytes:
    """The file's bytes, up to one more than a fixture may have."""
    # Without O_NONBLOCK, opening a pipe waits for a writer.
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
        if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            raise InvalidInput(f"{path} is a pipe or a device.", "Save the fixture to a file.")
        return file.read(_FIXTURE.most + 1)


def replay_bytes(data: bytes, where: str) -> Replay:
    """The result of replaying a fixture. Raises `InvalidInput` if it breaks the format."""
    _FIXTURE.check(len(data), where)
    if data.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InvalidInput(
            f"{where} starts with a byte order mark (BOM).", "Save it as UTF-8 without one."
        )
    document = parse_json(data, where, parse_int=_integer)
    if not isinstance(document, dict):
        raise InvalidInput(
            f"{where} is not a JSON object.",
            "A fixture has `schema_version`, `task`, `findings`, `threads` and `decisions`.",
        )
    try:
        _check_shape(document, "", 0)
    except ValueError as error:
        raise InvalidInput(f"{where}: {error}", "Correct it, or leave it out.") from None
    return match(structure(document, Fixture, where), where)


def _integer(digits: str) -> int:
    if len(digits) > _LONGEST_NUMBER:
        raise ValueError(f"a number has over {_LONGEST_NUMBER} digits")
    return int(digits)


def _check_shape(value: Any, place: str, depth: int) -> None:
    name = f"`{place}`" if place else "the fixture"
    if value is None:
        raise ValueError(f"{name} is null")
    if isinstance(value, str) and SURROGATE.search(value):
        raise ValueError(f"{name} holds a lone surrogate")
    if isinstance(value, list):
        if place not in _MOST_ITEMS:
            raise ValueError(f"{name} is a list, where a fixture has none")
        if len(value) > _MOST_ITEMS[place]:
            raise ValueError(f"{name} has over {_MOST_ITEMS[place]:,} items")
        for index, item in enumerate(value):
            _check_shape(item, f"{place}[{index}]", depth + 1)
    elif isinstance(value, dict):
        if depth > 3:
            raise ValueError(f"{name} is nested too deeply")
        if len(value) > _MOST_KEYS:
            raise ValueError(f"{name} has unknown keys: {len(value):,} keys in all")
        for key, item in value.items():
            if len(key) > _LONGEST_KEY:
                raise ValueError(f"{name} has an unknown key, `{key[:_LONGEST_KEY]}...`")
            _check_shape(item, f"{place}.{key}" if place else key, depth + 1)
