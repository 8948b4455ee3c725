"""Converting between bytes, JSON, TOML and frozen classes, strictly."""

import difflib
import hashlib
import itertools
import json
import math
import re
import tomllib
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from enum import StrEnum
from typing import Any, Final, Literal, TypeVar, get_args, get_origin

import attrs
import cattrs
import cattrs.cols
import cattrs.gen
from cattrs.errors import ClassValidationError, ForbiddenExtraKeysError, IterableValidationError

from evidence.model import limits
from evidence.model.errors import InvalidInput
from evidence.model.text import SURROGATE, escape, shown

Format = Literal[1, 2]
"""The packet formats that this release reads: the `version` of a statement, run or record."""
FORMAT: Final = 2
"""The packet format that it writes."""

KEY: Final = "key"
"""In a field's metadata: its name in documents, where Python can't use that name."""

T = TypeVar("T")
Table = dict[str, Any]
"""A TOML table or JSON object as it was written, before it is structured."""
Metric = bool | int | float | None

# tomllib's time and memory grow with the square of a dotted key's parts.
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_LONG_KEY = re.compile(rf"\.(?:{_KEY_PART}\.){{{limits.NESTING}}}")

_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"), default=str)

converter = cattrs.Converter(forbid_extra_keys=True)


def _exactly(wanted: str, *types: type) -> Callable[[Any, Any], Any]:
    # cattrs would coerce: "no" to True, and 3 to "3".
    def check(value: Any, _: Any) -> Any:
        if type(value) not in types or (type(value) is float and not math.isfinite(value)):
            raise ValueError(f"must be {wanted}, not {value!r:.60}")
        return value

    return check


def _one_of(value: Any, choices: Iterable[Any]) -> Any:
    for choice in choices:
        if choice == value and isinstance(choice, type(value)):
            return choice
    raise ValueError(f"must be one of {', '.join(map(str, choices))}, not {value!r:.60}")


def _generic(origin: object) -> Callable[[Any], bool]:
    return lambda kind: get_origin(kind) is origin


def _guarded(check: Callable[[Any, Any], Any], hook: Callable[[Any, Any], Any]) -> Any:
    return lambda value, kind: hook(check(value, kind), kind)


_a_list = _exactly("a list", list, tuple)
_a_table = _exactly("a table", dict)
converter.register_structure_hook(str, _exactly("text", str))
converter.register_structure_hook(bool, _exactly("true or false", bool))
converter.register_structure_hook(int, _exactly("a whole number", int))
converter.register_structure_hook(float, _exactly("a number", int, float))
converter.register_structure_hook(
    Metric, _exactly("true, false, a number or null", bool, int, float, type(None))
)
converter.register_structure_hook(StrEnum, _one_of)
converter.register_structure_hook_func(
    _generic(Literal), lambda value, kind: _one_of(value, get_args(kind))
)
converter.register_structure_hook_factory(
    _generic(tuple),
    lambda kind: _guarded(_a_list, cattrs.cols.homogenous_tuple_structure_factory(kind, converter)),
)
converter.register_structure_hook_factory(
    _generic(dict),
    lambda kind: _guarded(_a_table, converter.gen_structure_mapping(kind)),
)


def key_of(field: "attrs.Attribute[Any]") -> str:
    return str(field.metadata.get(KEY, field.name))


def _from_table(kind: Any) -> Any:
    renamed: Table = {
        field.name: cattrs.override(rename=key_of(field))
        for field in attrs.fields(get_origin(kind) or kind)
        if KEY in field.metadata
    }
    return _guarded(_a_table, cattrs.gen.make_dict_structure_fn(kind, converter, **renamed))


converter.register_structure_hook_factory(attrs.has, _from_table)
_a_switch_or_list = _exactly("true, false or a list", bool, list, tuple)
converter.register_structure_hook(
    bool | tuple[str, ...],
    lambda value, kind: (
        value
        if isinstance(_a_switch_or_list(value, kind), bool)
        else converter.structure(value, tuple[str, ...])
    ),
)


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def encode(text: str) -> bytes:
    """JSON text as UTF-8 that strict parsers accept."""
    try:
        return text.encode()
    except UnicodeEncodeError:
        return SURROGATE.sub(lambda match: "\\" + escape(match), text).encode()


def dump(document: object) -> bytes:
    """A document as the JSON bytes that are stored."""
    plain = converter.unstructure(document)
    return encode(json.dumps(plain, ensure_ascii=False, indent=2, allow_nan=False) + "\n")


def digest_of(value: object) -> str:
    """A digest of plain data that doesn't depend on the order of its keys."""
    return sha256(_CANONICAL.encode(value).encode())


def load(data: bytes, kind: type[T], where: str) -> T:
    """Read a stored JSON document, strictly."""
    return structure(parse_json(data, where), kind, where)


def parse_json(data: bytes, where: str, parse_int: Callable[[str], int] = int) -> Any:
    """Parse UTF-8 JSON. A repeated key is an error."""
    try:
        return json.loads(data.decode(), object_pairs_hook=_without_repeats, parse_int=parse_int)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"{where} is not valid JSON: {error}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> Table:
    table = dict(pairs)
    if len(table) != len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key `{shown(key[:64])}` is repeated")
    return table


def decode(data: bytes, where: str) -> str:
    """The text of a file that a user wrote."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidInput(
            f"{where} is not UTF-8 text (byte {error.start}).", "Save it with the UTF-8 encoding."
        ) from None


def parse_toml(data: bytes, where: str) -> Table:
    """Parse a TOML file that a user wrote. Raises `InvalidInput` with the line and a mend."""
    text = decode(data, where)
    if _LONG_KEY.search(text):
        raise _too_deep(where)
    try:
        table = tomllib.loads(text)
    except RecursionError:
        raise _too_deep(where) from None
    except ValueError as error:
        mend = "Correct that line."
        if "\\" in str(error) and "\\r" not in str(error):
            mend += " In a path, put `/` between folders."
        if odd := re.search("[\xa0\u3000\u201c\u201d\u2018\u2019]", text):
            line = text.count("\n", 0, odd.start()) + 1
            mend += f" Line {line} holds a {unicodedata.name(odd[0]).lower()}: type a plain one."
        raise InvalidInput(f"{where} is not valid TOML: {error}", mend) from None
    require_shallow(table, where)
    return table


def require_shallow(table: Table, where: str) -> None:
    """Refuse a table so deeply nested that copying or hashing it could exhaust the stack."""
    level: list[Any] = [table]
    for _ in range(limits.NESTING):
        inner = (v for held in level for v in (held.values() if isinstance(held, dict) else held))
        if not (level := [value for value in inner if isinstance(value, dict | list)]):
            return
    raise _too_deep(where)


def _too_deep(where: str) -> InvalidInput:
    return InvalidInput(
        f"{where} nests lists and tables over {limits.NESTING} deep.", "Flatten that value."
    )


def structure(table: Any, kind: type[T], where: str) -> T:
    """Build `kind` from parsed data. Raises `InvalidInput` that names up to ten bad keys."""
    try:
        return converter.structure(table, kind)
    except (cattrs.BaseValidationError, ForbiddenExtraKeysError, ValueError, KeyError) as error:
        problems = list(itertools.islice(_explain(error, ""), 10))
        raise InvalidInput(
            "\n".join(f"{where}: {problem}" for problem, _ in problems),
            " ".join(dict.fromkeys(mend for _, mend in problems)),
        ) from None


def nearest(name: str, valid: Iterable[str]) -> str:
    """A hint for a misspelt name: the closest valid one, or else all of them."""
    names = sorted(valid)
    close = difflib.get_close_matches(name, names, n=1)
    return f"Did you mean `{close[0]}`?" if close else f"Valid names: {', '.join(names)}."


def _explain(error: BaseException, place: str) -> Iterator[tuple[str, str]]:
    if isinstance(error, ClassValidationError):
        fields, others = error.group_exceptions()
        for inner, field in fields:
            key = key_of(attrs.fields_dict(error.cl)[field.name])
            yield from _explain(inner, f"{place}.{key}".lstrip("."))
        for inner in others:
            yield from _explain(inner, place)
    elif isinstance(error, IterableValidationError):
        items, others = error.group_exceptions()
        for inner, item in items:
            yield from _explain(inner, f"{place}[{item.index!r}]")
        for inner in others:
            yield from _explain(inner, place)
    elif isinstance(error, ForbiddenExtraKeysError):
        for key in sorted(error.extra_fields):
            valid = map(key_of, attrs.fields(error.cl))
            yield f"unknown key `{key}`" + (f" in `{place}`" if place else ""), nearest(key, valid)
    elif isinstance(error, KeyError):
        yield f"`{place or error.args[0]}` is missing", "Add it."
    else:
        yield (f"`{place}` " if place else "") + str(error.args[0]), "Correct the value."
