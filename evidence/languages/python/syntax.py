"""Python's syntax, read by `ast`, or by tree-sitter if it is newer than this interpreter."""

import ast
import re
import warnings
from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING

from evidence.languages.protocol import Dialect, Grammar
from evidence.languages.python.docstrings import without_layout
from evidence.languages.shapes import (
    Shape,
    Unparsable,
    branch,
    fold,
    is_token,
    leaf,
    line_of,
    text_of,
    without,
)

if TYPE_CHECKING:
    from tree_sitter import Node

_DIALECT = Dialect(
    "tree_sitter_python:language",
    """
        (function_definition name: (_) @name) @function
        (class_definition name: (_) @name) @type
    """,
)
_GROUPS = ("targets", "Tuple", "elts")
_PROSE = re.compile(r'("""(?s:.*?)"""|# .*)')
_Part = tuple[str, object, int]
_IGNORED = ("ctx", "kind", "type_comment", "type_ignores")


def module_of(data: bytes | str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(data)
    except SyntaxError as error:
        line = error.lineno or 1
        raise Unparsable(f"line {line} is not valid Python: {error.msg}", line) from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise Unparsable(f"Python can't parse it: {error or 'it nests too deeply'}") from None


def shape_of(node: ast.AST) -> Shape:
    """The shape of a node, whose kind is its class. A list is a child named after its field."""
    root: _Part = ("", node, getattr(node, "lineno", 1))
    return fold(root, _parts, _from_ast)


def _parts(part: _Part) -> list[_Part]:
    name, value, line = part
    if isinstance(value, list):
        return [(name, item, getattr(item, "lineno", line)) for item in value]
    if not isinstance(value, ast.AST) or isinstance(value, ast.Constant | ast.Name):
        return []
    return [
        (field, item, getattr(item, "lineno", line))
        for field, item in ast.iter_fields(value)
        if field not in _IGNORED
    ]


def _from_ast(part: _Part, kids: list[Shape]) -> list[Shape]:
    name, value, line = part
    match value:
        case list():
            return [Shape(name, line, "", tuple(kids))]
        case ast.Name():
            return [Shape("identifier", line, value.id)]
        case ast.Constant(value=str(text)):
            return [Shape("string", line, text)]
        case ast.Constant(value=constant):
            return [Shape("constant", line, _constant(constant))]
        case ast.Expr(value=ast.Constant(value=str(text))):
            return [Shape("docstring", line, _docstring(text))]
        case ast.Delete():
            targets = kids[0].walk(lambda shape: shape.kind in _GROUPS)
            kids = [target for target in targets if target.kind not in _GROUPS]
        case ast.JoinedStr() if all(kid.kind == "string" for kid in kids[0].kids):
            return [Shape("string", line, "".join(kid.text for kid in kids[0].kids))]
    if isinstance(value, ast.AST):
        return [Shape(type(value).__name__, line, "", tuple(kids))]
    return [Shape(name, line, "" if value is None else str(value))]


def _constant(value: object) -> str:
    return hex(value) if type(value) is int else repr(value)  # repr refuses a very long integer


def _docstring(text: str) -> str:
    return without_layout(text, lambda code: shape_of(module_of(code)))


def _layout(node: "Node", kids: list[Shape]) -> list[Shape]:
    kind = node.type
    match kind:
        case "comment" | "line_continuation" | "string_start" | "string_end" | ";":
            return []
        case "string_content":
            return leaf(node, text_of(node), "text")
        case "string" | "concatenated_string":
            if kind == "string":
                parts = [_unescaped(k, prefix_of(node)) if k.kind == "text" else k for k in kids]
            else:
                parts = [part for kid in kids for part in kid.kids]
            joined: list[Shape] = []
            for key, run in groupby(parts, lambda part: part.kind):
                if key == "text":
                    joined += leaf(node, "".join(part.text for part in run), key)
                else:
                    joined += run
            sort = prefix_of(node).strip("rfu") if kind == "string" else kids[0].text
            return [Shape("string", line_of(node), sort, tuple(joined))]
        case "interpolation" if any(is_token(kid, "=") for kid in kids):
            return leaf(node, text_of(node))
        case "format_specifier":
            return leaf(node, text_of(node))
        case "expression_statement" if [[p.kind for p in k.kids] for k in kids] == [["text"]]:
            return leaf(node, _docstring(kids[0].kids[0].text), "docstring")
        case "integer" | "float":
            try:
                return leaf(node, _constant(ast.literal_eval(text_of(node))))
            except SyntaxError:
                return leaf(node, text_of(node))
        case "parenthesized_expression":
            return without(kids, "(", ")")
        case "tuple" | "expression_list" | "tuple_pattern" | "pattern_list":
            items = without(kids, "(", ")", ",")
            if len(items) == 1 and not any(is_token(kid, ",") for kid in kids):
                return items
            return branch(node, items, "tuple")
        case "import_from_statement" | "with_clause":
            return branch(node, without(kids, "(", ")", ","))
        case "class_definition":
            return branch(node, (k for k in kids if k.kind != "argument_list" or k.kids[2:]))
        case "subscript" | "type_parameter" if sum(is_token(kid, ",") for kid in kids) == 1:
            return branch(node, kids)  # x[1,] is not x[1]
    return branch(node, without(kids, ","))


def _unescaped(content: Shape, prefix: str) -> Shape:
    text, line = content.text, content.line
    if "r" not in prefix:
        escaped = text.encode("latin-1", "backslashreplace")
        with warnings.catch_warnings(action="ignore"):
            try:
                text = escaped.decode("unicode_escape")
            except UnicodeDecodeError:
                raise Unparsable(f"line {line} has a bad escape", line) from None
    if "f" in prefix or "t" in prefix:
        text = text.replace("{{", "{").replace("}}", "}")
    return Shape("text", line, text)


def prefix_of(string: "Node") -> str:
    """The letters before a string's opening quote, in lower case."""
    return text_of(string.children[0]).lower().rstrip("'\"")


def _imports(shape: Shape) -> Iterator[tuple[str, str]]:
    match shape.kind:
        case "Import":
            for alias in shape.kids[0].kids:
                module, name = (kid.text for kid in alias.kids)
                package = module.partition(".")[0]
                yield name or package, module if name else package
        case "ImportFrom":
            source, names, level = shape.kids
            for alias in names.kids:
                member, name = (kid.text for kid in alias.kids)
                yield name or member, f"{'.' * int(level.text or 0)}{source.text}.{member}"
        case "import_statement" | "import_from_statement":
            yield from _tree_sitter_imports(shape)


def _tree_sitter_imports(shape: Shape) -> Iterator[tuple[str, str]]:
    def spelled(part: Shape) -> str:
        return "".join(piece.text for piece in part.walk())

    source = spelled(shape.kids[1]) + "." if is_token(shape.kids[0], "from") else ""
    for item in shape.kids[3 if source else 1 :]:
        if item.kind == "aliased_import":
            yield item.kids[-1].text, source + spelled(item.kids[0])
        else:
            name = spelled(item).partition(".")[0]
            yield name, source + name


GRAMMAR = Grammar(
    dialect=lambda _: _DIALECT,
    layout=_layout,
    own_parser=lambda data: shape_of(module_of(data)).kids[0],
    imports=_imports,
    prose=_PROSE,
)
