"""Read Python that is newer than this interpreter, for checks that search its `ast`.

Tree-sitter finds the newer constructs, and they are respelled in older syntax on the same lines.
The result holds every expression of the file, but is not the same program: don't compare by it.
"""

import ast
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from evidence.languages.parsing import check_size, normalized, parse
from evidence.languages.python.syntax import module_of, prefix_of
from evidence.languages.shapes import Unparsable, line_of, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_Replacement = tuple[int, int, bytes]


def searchable_module(data: bytes) -> ast.Module:
    """The module, even if its syntax is newer. Raises Unparsable if it can't be read."""
    try:
        return module_of(data)
    except Unparsable:
        check_size(data)
    data = normalized(data)
    tree = parse("newer.py", data)
    assert tree is not None
    replacements: list[_Replacement] = []
    signatures: list[ast.stmt] = []
    pending = [tree.root_node]
    while pending:
        node = pending.pop()
        parameters = _type_parameters(node)
        if parameters:
            replacements.append(
                (*parameters.byte_range, b" \\\n" * text_of(parameters).count("\n"))
            )
            signatures += _as_signature(parameters)
        replacements += _respelled(node, data)
        pending += node.children
    pieces, at = [], 0
    for start, end, text in sorted(replacements):
        if start >= at:
            pieces += [data[at:start], text]
            at = end
    module = module_of(b"".join([*pieces, data[at:]]))
    module.body += signatures
    return module


def _type_parameters(node: "Node") -> "Node | None":
    if node.type == "type_alias_statement" and (left := node.child_by_field_name("left")):
        return next((p for p in left.children[0].children if p.type == "type_parameter"), None)
    return node.child_by_field_name("type_parameters")


def _as_signature(parameters: "Node") -> list[ast.stmt]:
    """Type parameters as a function's, since their bounds and defaults are expressions."""
    text = re.sub(r"([\[,=]\s*)\*+", r"\1", text_of(parameters))[1:-1]
    return module_of("\n" * (line_of(parameters) - 1) + f"def _({text}): pass").body


def _respelled(node: "Node", data: bytes) -> Iterator[_Replacement]:
    match node.type:
        case "type_alias_statement":
            yield node.start_byte, node.children[1].start_byte, b""
        case "except_clause" if any(child.type == "," for child in node.children):
            values = node.children_by_field_name("value")
            for value in values[:1]:
                yield value.start_byte, value.start_byte, b"("
                yield values[-1].end_byte, values[-1].end_byte, b")"
        case "concatenated_string" if any(map(_interpolates, node.children)):
            for part in [child for child in node.children if child.type == "string"][:-1]:
                yield part.end_byte, part.end_byte, b"+"
        case "string" if _interpolates(node):
            # As a tuple of its texts and its expressions.
            at, opening = node.start_byte, b"("
            for part in _string_parts(node):
                gap = b"\n" * data.count(b"\n", at, part.start_byte)
                if part.type == "string_content":
                    text = ascii(text_of(part)).encode() + b"\n" * text_of(part).count("\n")
                    yield at, part.end_byte, opening + gap + b"(" + text
                else:
                    yield at, part.start_byte, opening + gap + b"("
                at, opening = part.end_byte, b"),"
            yield at, node.end_byte, opening + b"\n" * data.count(b"\n", at, node.end_byte) + b")"


def _interpolates(node: "Node") -> bool:
    return node.type == "string" and bool({"f", "t"} & set(prefix_of(node)))


def _string_parts(string: "Node") -> Iterator["Node"]:
    pending = string.children[::-1]
    while pending:
        node = pending.pop()
        if node.type == "string_content":
            yield node
        elif node.type in ("interpolation", "format_expression", "format_specifier"):
            if expression := node.child_by_field_name("expression"):
                yield expression
            pending += (child for child in node.children[::-1] if child.type.startswith("format"))
