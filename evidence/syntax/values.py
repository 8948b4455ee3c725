"""JSON and TOML, by value."""

import json
import tomllib
from decimal import Decimal

from evidence.syntax.shapes import Shape, Unparsable, fold


def shape_of(suffix: str, data: bytes) -> Shape:
    """The order of keys counts: Node, for one, reads `exports` in order."""
    try:
        text = data.decode("utf-8-sig")
        is_toml = suffix == ".toml"
        value: object = tomllib.loads(text) if is_toml else json.loads(text, parse_float=Decimal)
    except (ValueError, ArithmeticError, RecursionError) as error:
        why = f"it is not valid {suffix[1:].upper()}: {error}"
        raise Unparsable(why, getattr(error, "lineno", 1)) from None
    return fold(value, _parts, _shape)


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
