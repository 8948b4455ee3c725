"""Rust's syntax. Layout is what rustfmt is free to change."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING

from evidence.languages.parsing import parse
from evidence.languages.protocol import Dialect, Grammar
from evidence.languages.shapes import Shape, branch, fold, is_token, leaf, line_of, text_of, without

if TYPE_CHECKING:
    from tree_sitter import Node

_DIALECT = Dialect(
    "tree_sitter_rust:language",
    """
        (function_item name: (_) @name) @function
        (macro_definition name: (_) @name) @function
        (impl_item type: (_) @name) @type
        (struct_item name: (_) @name) @type
        (enum_item name: (_) @name) @type
        (trait_item name: (_) @name) @type
        (mod_item name: (_) @name body: (_)) @type
        (source_file (macro_invocation (token_tree) @items) @macro)
        (source_file (expression_statement (macro_invocation (token_tree) @items) @macro))
        (declaration_list (macro_invocation (token_tree) @items) @macro)
    """,
)
_JUMPS = ("return_expression", "break_expression", "continue_expression")
# Each level parses its arguments again. Deeper macros are compared token by token.
_MACRO_DEPTH = 6
_LISTS = ("source_file", "declaration_list", "block")


def _layout(node: "Node", kids: list[Shape], macros: int = 0) -> list[Shape]:
    kind = node.type
    match kind:
        case "line_comment" | "block_comment" | "empty_statement":
            return []
        case "string_literal" | "raw_string_literal":
            return leaf(node, text_of(node), "string")
        case "parenthesized_expression":
            return without(kids, "(", ")")
        case "tuple_expression" | "tuple_pattern" | "tuple_type" if len(without(kids, ",")) == 3:
            return branch(node, kids)  # (a,) is not (a)
        case "token_tree" | "token_tree_pattern" | "token_repetition" | "token_repetition_pattern":
            return branch(node, _tokens(kids))
        case "macro_invocation" if macros < _MACRO_DEPTH:
            kids[-1:] = _arguments(node.children[-1], macros + 1) or kids[-1:]
        case "expression_statement" if len(kids) == 1 or kids[0].kind in _JUMPS:
            return kids[:1]
        case "closure_expression" | "match_arm":
            kids = without(kids, ",")
            kids[-1] = _unbraced(kids[-1])
        case "or_pattern" if is_token(kids[0], "|"):
            return kids[1:]
        case "extern_modifier":
            kids = [kid for kid in kids if kid.text != '"C"']
        case "use_declaration":
            paths = sorted(set(_paths(kids[-2], "")))
            kids[-2:] = [Shape("path", line_of(node), path) for path in paths]
    return branch(node, _items(kids) if kind in _LISTS else without(kids, ","))


def _unbraced(body: Shape) -> Shape:
    while body.kind == "block" and len(body.kids) == 3:
        if body.kids[1].kind in ("expression_statement", "let_declaration"):
            break
        body = body.kids[1]
    return body


def _arguments(node: "Node", macros: int) -> list[Shape]:
    """A macro's arguments as expressions, if they parse as such, which is how rustfmt sees them."""
    inner = (node.text or b"")[1:-1]
    tree = parse("arguments.rs", b"const _:_=[" + inner + b"\n];")
    assert tree is not None
    array = tree.root_node.children[0].child_by_field_name("value")
    if tree.root_node.has_error or array is None:
        return []
    shape = fold(array, lambda part: part.children, partial(_layout, macros=macros))
    down = line_of(node) - 1
    moved = fold(
        shape,
        lambda part: part.kids,
        lambda part, kids: [Shape(part.kind, part.line + down, part.text, tuple(kids))],
    )
    return [moved]


def _tokens(kids: list[Shape]) -> list[Shape]:
    lone = is_token(kids[0], "(") and sum(is_token(kid, ",") for kid in kids) == 1
    if len(kids) > 2 and is_token(kids[-2], ",") and not lone:
        del kids[-2]
    return kids


def _paths(shape: Shape, prefix: str) -> Iterator[str]:
    if shape.kind == "use_list":
        for kid in without(shape.kids, "{", "}"):
            yield from _paths(kid, prefix)
    elif shape.kind == "scoped_use_list":
        yield from _paths(shape.kids[-1], prefix + "".join(map(_spelled, shape.kids[:-1])))
    else:
        yield (prefix + _spelled(shape)).removesuffix("::self")


def _spelled(shape: Shape) -> str:
    return "".join(" as " if is_token(part, "as") else part.text for part in shape.walk())


def _items(kids: list[Shape]) -> list[Shape]:
    """Join each item to its attributes, then sort each run of imports."""
    items: list[Shape] = []
    attributes: list[Shape] = []
    for kid in kids:
        if kid.kind == "attribute_item":
            attributes += _derives(kid)
        elif attributes:
            items.append(Shape("attributed", kid.line, "", (*attributes, kid)))
            attributes = []
        else:
            items.append(kid)
    ordered: list[Shape] = []
    for movable, run in groupby(items + attributes, _is_movable):
        ordered += sorted(run, key=lambda item: item.digest if movable else b"")
    return ordered


def _derives(attribute: Shape) -> list[Shape]:
    words = [part for part in attribute.walk() if part.text and part.kind != "token"]
    if not words or words[0].text != "derive":
        return [attribute]
    return [Shape("derive", word.line, word.text) for word in words[1:]]


def _is_movable(item: Shape) -> bool:
    if item.kind == "attributed":
        if any(part.text == "macro_use" for part in item.walk()):
            return False
        item = item.kids[-1]
    declares = item.kind == "mod_item" and not item.child("declaration_list")
    return declares or item.kind in ("use_declaration", "extern_crate_declaration")


def _imports(shape: Shape) -> Iterator[tuple[str, str]]:
    if shape.kind == "use_declaration":
        for path in (kid.text for kid in shape.kids if kid.kind == "path"):
            origin, _, name = path.partition(" as ")
            yield name or origin.rpartition("::")[2], origin


GRAMMAR = Grammar(
    dialect=lambda _: _DIALECT,
    layout=_layout,
    imports=_imports,
    macro_items=re.compile(rb"\b(?:fn|struct|enum|trait|macro_rules!)\s"),
)
