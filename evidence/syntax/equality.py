"""Is a file the same program after a change as before it?"""

from codecs import BOM_UTF8
from pathlib import PurePosixPath

from evidence.syntax import go, javascript, python, rust, values
from evidence.syntax.grammars import language_of, parse
from evidence.syntax.shapes import Rule, Shape, Unparsable, fold, line_of, parting

__all__ = ["Unparsable", "first_difference", "tree_shape"]

_RULES: dict[str | None, Rule] = {"python": python.rule, "go": go.rule, "rust": rust.rule}


def first_difference(path: str, before: bytes, after: bytes) -> int | None:
    """The line of `after` where the syntax trees first differ, or None if they are the same.

    Raises Unparsable if there is no grammar, or if `before` doesn't parse.
    """
    suffix = values.format_of(path)
    by_ast = language_of(path) == "python"

    def read(data: bytes) -> Shape:
        if suffix:
            return values.shape_of(suffix, data)
        return python.shape_of(python.module_of(data)) if by_ast else tree_shape(path, data)

    try:
        old = read(before)
    except Unparsable:
        if not by_ast:
            raise
        by_ast = False
        old = read(before)
    try:
        new = read(after)
    except Unparsable as error:
        return error.line
    if _shebang(before) != _shebang(after):
        return 1
    if old == new:
        return None
    if suffix in (".json", ".toml"):
        return _first_other_line(before, after)
    return parting(old, new).line


def tree_shape(path: str, data: bytes) -> Shape:
    """The file's shape, by tree-sitter."""
    tree = parse(path, data.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n") + b"\n")
    if tree is None:
        raise Unparsable(f"there is no grammar for {PurePosixPath(path).suffix or 'such'} files")
    node = tree.root_node
    if node.has_error:
        while bad := [child for child in node.children if child.has_error]:
            node = bad[0]
        raise Unparsable(f"line {line_of(node)} doesn't parse", line_of(node))
    try:
        rule = _RULES.get(language_of(path), javascript.rule)
        return fold(node, lambda part: part.children, rule)
    except RecursionError:
        raise Unparsable("it nests too deeply") from None


def _shebang(data: bytes) -> list[bytes]:
    is_shebang = data.startswith(b"#!") and not data.startswith(b"#![")
    return data[2:].partition(b"\n")[0].split() if is_shebang else []


def _first_other_line(before: bytes, after: bytes) -> int:
    """Parsed values have no positions: find the first character that is not layout."""
    layout = b" \t\r\n,'\""
    old, at, line = before.translate(None, layout), 0, 1
    for line, text in enumerate(after.splitlines(), 1):
        bare = text.translate(None, layout)
        if not old.startswith(bare, at):
            return line
        at += len(bare)
    return line
