"""Parse source and data files, and tell whether a change to one was more than formatting."""

import json
import re
import tomllib
from codecs import BOM_UTF8
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from functools import cache, partial
from pathlib import PurePosixPath
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from evidence.languages import language_of
from evidence.languages.protocol import Dialect
from evidence.languages.shapes import Shape, Unparsable, first_mismatch, fold, line_of

if TYPE_CHECKING:
    import tree_sitter

SIZE_LIMIT = 2 << 20
"""In bytes. A shape can take some hundred times the room of its source."""
_DATA_FORMATS = {".json": "JSON", ".toml": "TOML", ".yaml": "YAML", ".yml": "YAML"}


def dialect_of(path: str) -> Dialect | None:
    language = language_of(path)
    return language.grammar.dialect(PurePosixPath(path).suffix.lower()) if language else None


def parse(path: str, data: bytes) -> "tree_sitter.Tree | None":
    """The file's tree, or None if there is no grammar. Bad syntax sets `root_node.has_error`."""
    from tree_sitter import Parser

    dialect = dialect_of(path)
    return Parser(_grammar(dialect.loader)).parse(data) if dialect else None


@cache
def _grammar(loader: str) -> "tree_sitter.Language":
    from tree_sitter import Language

    return Language(resolve_name(loader)())


def check_size(data: bytes) -> None:
    """Raise Unparsable if the file is too large to be given a shape."""
    if len(data) > SIZE_LIMIT:
        raise Unparsable(f"it is larger than the limit of {SIZE_LIMIT >> 20} MiB")


def normalized(data: bytes) -> bytes:
    """A file without a byte order mark, and with LF for CRLF."""
    return data.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")


def tree_shape(path: str, data: bytes) -> Shape:
    """The file's shape, by tree-sitter. Raises Unparsable if it has none."""
    check_size(data)
    language = language_of(path)
    tree = parse(path, normalized(data) + b"\n")
    if language is None or tree is None:
        raise Unparsable(f"there is no grammar for {PurePosixPath(path).suffix or 'such'} files")
    node = tree.root_node
    if node.has_error:
        while bad := [child for child in node.children if child.has_error]:
            node = bad[0]
        raise Unparsable(f"line {line_of(node)} doesn't parse", line_of(node))
    if not node.child_count:
        return Shape(node.type, 1)
    try:
        return fold(node, language.grammar.parts, language.grammar.layout)
    except RecursionError:
        raise Unparsable("it nests too deeply") from None


def first_difference(path: str, before: bytes, after: bytes) -> int | None:
    """The line of `after` where the syntax trees first differ, or None if they are the same.

    Raises Unparsable if there is no grammar, if a side is too large, or if `before` doesn't parse.
    """
    check_size(before)
    check_size(after)
    read, old = _read(path, before)
    try:
        new = read(after)
    except Unparsable as error:
        return error.line
    if _shebang(before) != _shebang(after):
        return 1
    if old == new:
        return None
    if data_format(path) in ("JSON", "TOML"):
        return _first_other_line(before, after)
    return first_mismatch(old, new).line


def _read(path: str, data: bytes) -> tuple[Callable[[bytes], Shape], Shape]:
    """The best parser that can read the file, and the shape that it gives."""
    if (language := language_of(path)) and (own := language.grammar.own_parser):
        with suppress(Unparsable):
            return own, own(data)
    form = data_format(path)
    read = partial(_data_shape, form) if form else partial(tree_shape, path)
    return read, read(data)


def _shebang(data: bytes) -> list[bytes]:
    is_shebang = data.startswith(b"#!") and not data.startswith(b"#![")
    return data[2:].partition(b"\n")[0].split() if is_shebang else []


def _first_other_line(before: bytes, after: bytes) -> int:
    """The first line that differs in more than layout. Parsed values carry no line numbers."""
    layout = b" \t\r\n,'\""
    old, at, line = before.translate(None, layout), 0, 1
    for line, text in enumerate(after.splitlines(), 1):
        bare = text.translate(None, layout)
        if not old.startswith(bare, at):
            return line
        at += len(bare)
    return line


def data_format(path: str) -> str | None:
    """`JSON`, `TOML` or `YAML`, if the file's name says so."""
    name = PurePosixPath(path.lower())
    # The likes of `.eslintrc` are mostly JSON. One that isn't won't parse, and so isn't compared.
    return "JSON" if re.fullmatch(r"\.\w+rc", name.name) else _DATA_FORMATS.get(name.suffix)


def _data_shape(form: str, data: bytes) -> Shape:
    """The shape of a file's value. Key order counts, since Node reads `exports` in order."""
    if form == "YAML":
        return _yaml(data)
    try:
        text = data.decode("utf-8-sig")
        is_toml = form == "TOML"
        value: object = tomllib.loads(text) if is_toml else json.loads(text, parse_float=Decimal)
    except (ValueError, ArithmeticError, RecursionError) as error:
        why = f"it is not valid {form}: {error}"
        raise Unparsable(why, getattr(error, "lineno", 1)) from None
    return fold(value, _parts, _shape)


def _yaml(data: bytes) -> Shape:
    """The parser's events. Readers disagree on a bare `on`, and aliases can be huge."""
    import yaml

    def describe(event: yaml.Event) -> str:
        parts = [getattr(event, name, None) for name in ("anchor", "tag", "value", "version")]
        return repr([*parts, isinstance(event, yaml.ScalarEvent) and not event.style])

    try:
        events = yaml.parse(data, yaml.SafeLoader)
        kids = tuple(Shape(type(e).__name__, _line(e.start_mark), describe(e)) for e in events)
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
