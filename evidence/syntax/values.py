"""JSON, TOML and YAML, by value."""

import json
import re
import tomllib
from decimal import Decimal
from pathlib import PurePosixPath

from evidence.syntax.shapes import Shape, Unparsable, fold

_SUFFIXES = {".json": ".json", ".toml": ".toml", ".yaml": ".yaml", ".yml": ".yaml"}


def format_of(path: str) -> str | None:
    """The usual suffix of the file's format, if it holds data."""
    name = PurePosixPath(path.lower())
    # The likes of `.eslintrc` are mostly JSON. One that isn't won't parse, and so isn't compared.
    return ".json" if re.fullmatch(r"\.\w+rc", name.name) else _SUFFIXES.get(name.suffix)


def shape_of(suffix: str, data: bytes) -> Shape:
    """The order of keys counts: Node, for one, reads `exports` in order."""
    if suffix == ".yaml":
        return _yaml(data)
    try:
        text = data.decode("utf-8-sig")
        is_toml = suffix == ".toml"
        value: object = tomllib.loads(text) if is_toml else json.loads(text, parse_float=Decimal)
    except (ValueError, ArithmeticError, RecursionError) as error:
        why = f"it is not valid {suffix[1:].upper()}: {error}"
        raise Unparsable(why, getattr(error, "lineno", 1)) from None
    return fold(value, _parts, _shape)


def _yaml(data: bytes) -> Shape:
    """By events: readers disagree on what a bare `on` is, and aliases stay unexpanded."""
    import yaml

    def said(event: yaml.Event) -> str:
        parts = [getattr(event, name, None) for name in ("anchor", "tag", "value", "version")]
        return repr([*parts, isinstance(event, yaml.ScalarEvent) and not event.style])

    try:
        events = yaml.parse(data, yaml.SafeLoader)
        kids = tuple(Shape(type(e).__name__, _line(e.start_mark), said(e)) for e in events)
    except yaml.YAMLError as error:
        line = _line(getattr(error, "problem_mark", None))
        raise Unparsable(f"line {line} is not valid YAML", line) from None
    return Shape("yaml", 1, "", kids)


def _line(mark: object) -> int:
    return getattr(mark, "line", 0) + 1


def _parts(value: object) -> list[object]:
    if isinstance(value, dict):
        return list(value.items())
    return list(value) if isinstance(value, list | tuple) else []


def _shape(value: object, kids: list[Shape]) -> list[Shape]:
    if isinstance(value, Decimal):
        sign, digits, _ = value.as_tuple()
        figures = "".join(map(str, digits)).rstrip("0")
        text = f"{sign} {figures} {value.adjusted() if figures else 0}"
    else:
        text = "" if kids else repr(value)
    return [Shape(type(value).__name__, 1, text, tuple(kids))]
