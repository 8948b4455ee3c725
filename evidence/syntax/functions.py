"""The functions and types that a file defines."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Literal

from attrs import evolve, frozen

from evidence.syntax.grammars import language_of, parse

if TYPE_CHECKING:
    from tree_sitter import Language, Node, Query

Kind = Literal["function", "type", "test"]

_CALLABLE = "[(arrow_function) (function_expression) (generator_function)]"
_SCRIPT = f"""
    (function_declaration name: (_) @name) @function
    (generator_function_declaration name: (_) @name) @function
    (method_definition name: (_) @name) @function
    (class_declaration name: (_) @name) @type
    {_CALLABLE} @value
"""
_TYPESCRIPT = f"""{_SCRIPT}
    (abstract_class_declaration name: (_) @name) @type
    (interface_declaration name: (_) @name) @type
    (type_alias_declaration name: (_) @name) @type
    (enum_declaration name: (_) @name) @type
"""
_QUERIES = {
    "python": """
        (function_definition name: (_) @name) @function
        (class_definition name: (_) @name) @type
    """,
    "javascript": _SCRIPT,
    "typescript": _TYPESCRIPT,
    "tsx": _TYPESCRIPT,
    "go": """
        (function_declaration name: (_) @name) @function
        (method_declaration name: (_) @name) @function
        (type_spec name: (_) @name) @type
        (var_spec name: (_) @name value: (expression_list . (func_literal))) @function
    """,
    "rust": """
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
}
# The field that names a function which is the value of such a node.
_HOLDERS = {
    "variable_declarator": "name",
    "assignment_expression": "left",
    "pair": "key",
    "field_definition": "property",
    "public_field_definition": "name",
}
_WRAPPERS = frozenset({"decorated_definition", "export_statement", "expression_statement"})
_DECLARATIONS = frozenset({"lexical_declaration", "variable_declaration", "type_declaration"})
_PREAMBLE = frozenset({"comment", "line_comment", "block_comment", "attribute_item", "decorator"})
# Calls that return the function they are given, as far as a reader is concerned.
_DECORATING = re.compile(rb"(?:React\.)?(?:memo|forwardRef|useCallback)")
RUST_TEST_ONLY = r"""cfg\(\s*(?:all\(\s*(?:[\w ="-]+(?:\([\w ="-]+\))?,\s*)*)?test\s*[,)]"""
"""The start of a condition that holds only in tests. `not(test)` and `any(test, x)` don't."""
_RUST_TEST = re.compile(rf"#\[\s*(?:{RUST_TEST_ONLY}|(?:\w+::)*(?:test|bench)\b)".encode())
_RUST_ITEM = re.compile(rb"\b(?:fn|struct|enum|trait|macro_rules!)\s")
_DEEPEST_MACRO = 4
_NOT_OWNERS = frozenset({"prototype", "this", "module", "exports"})
_NAME = re.compile(r"[\w$-]+")
_MOST_NAMES = 12
_LONGEST_PREAMBLE = 300
"""Each step back to a sibling costs a walk from the first."""


@frozen
class Definition:
    kind: Kind
    """`test` is Rust's test code, which shares a file with what it tests."""
    names: tuple[str, ...]
    """Its owners, outermost first, then its own name."""
    start: int
    """A byte offset. The comments, decorators and attributes just above belong to it."""
    end: int
    named_at: int


def definitions(path: str, data: bytes) -> list[Definition]:
    """In order, outer before inner. Bad syntax gives what could be read; no grammar, nothing."""
    found: list[Definition] = []
    around: list[Definition] = []
    for one in sorted(_matches(path, data), key=lambda d: (d.start, -d.end)):
        while around and around[-1].end <= one.start:
            around.pop()
        if around and around[-1].kind == "test":
            continue
        names = (*(around[-1].names if around else ()), *one.names)[-_MOST_NAMES:]
        around.append(Definition(one.kind, names, one.start, one.end, one.named_at))
        found.append(around[-1])
    return found


@cache
def _query(language: "Language", source: str) -> "Query":
    from tree_sitter import Query

    return Query(language, source)


def _matches(path: str, data: bytes, depth: int = 0) -> Iterator[Definition]:
    from tree_sitter import QueryCursor

    tree = parse(path, data)
    if tree is None:
        return
    query = _query(tree.language, _QUERIES[language_of(path) or ""])
    for _, captured in QueryCursor(query).matches(tree.root_node):
        if "macro" in captured:
            yield from _in_macro(path, data, captured["macro"][0], captured["items"][0], depth)
            continue
        kind: Kind = "type" if "type" in captured else "function"
        if "value" in captured:
            node, name = _holder(captured["value"][0])
        else:
            node, name = captured[kind][0], captured["name"][0]
        if name is None or not (names := _names(name)):
            continue
        if receiver := node.child_by_field_name("receiver"):
            owners = (part.child_by_field_name("type") for part in receiver.named_children)
            names = (*(word for owner in owners if owner for word in _names(owner)), *names)
        start, is_test = _preamble(node, data)
        yield Definition("test" if is_test else kind, names, start, node.end_byte, name.start_byte)


def _in_macro(
    path: str, data: bytes, call: "Node", items: "Node", depth: int
) -> Iterator[Definition]:
    """Rust wraps items in macros such as `cfg_if!`, whose contents the grammar leaves unparsed."""
    start, is_test = _preamble(call, data)
    at, inside = items.start_byte + 1, data[items.start_byte + 1 : items.end_byte - 1]
    if is_test:
        yield Definition("test", (), start, call.end_byte, call.start_byte)
    elif depth < _DEEPEST_MACRO and _RUST_ITEM.search(inside):
        for one in _matches(path, inside, depth + 1):
            yield evolve(one, start=at + one.start, end=at + one.end, named_at=at + one.named_at)


def _holder(function: "Node") -> tuple["Node", "Node | None"]:
    """What gives a function expression its name. A bare callback has none."""
    parent = function.parent
    while parent and parent.type == "arguments" and (call := parent.parent):
        callee = call.child_by_field_name("function")
        if not callee or not _DECORATING.fullmatch(callee.text or b""):
            break
        parent = call.parent
    if parent and parent.type in _HOLDERS:
        name = parent.child_by_field_name(_HOLDERS[parent.type])
        if name and _names(name):
            return parent, name
    return function, function.child_by_field_name("name")


def _names(node: "Node") -> tuple[str, ...]:
    """`Reply.prototype.send` is Reply and send; `*List[T]` and `&'a a::List<T>` are List."""
    while inner := node.child_by_field_name("type") or (
        node.named_child(0) if node.type == "pointer_type" else None
    ):
        node = inner
    if node.type == "scoped_type_identifier":
        node = node.child_by_field_name("name") or node
    words = _NAME.findall((node.text or b"").decode(errors="replace").removeprefix("r#"))
    if node.type == "member_expression":
        words = [word for word in words if word not in _NOT_OWNERS]
    return tuple(words)


def _preamble(node: "Node", data: bytes) -> tuple[int, bool]:
    """Where a definition starts, and whether an attribute marks it as a test."""
    while (parent := node.parent) and (
        parent.type in _WRAPPERS or (parent.type in _DECLARATIONS and parent.named_child_count == 1)
    ):
        node = parent
    is_test = False
    for _ in range(_LONGEST_PREAMBLE):
        above = node.prev_named_sibling
        # Python's grammar leaves a block's first comment outside the block.
        if not above and (parent := node.parent) and parent.type == "block":
            above = parent.prev_named_sibling
        if not above or above.type not in _PREAMBLE:
            break
        detached = data.count(b"\n", above.end_byte - 1, node.start_byte) > 1
        trailing = data[data.rfind(b"\n", 0, above.start_byte) + 1 : above.start_byte].strip()
        if "comment" in above.type and (detached or trailing):
            break
        is_test = is_test or _RUST_TEST.match(data, above.start_byte) is not None
        node = above
    return node.start_byte, is_test
