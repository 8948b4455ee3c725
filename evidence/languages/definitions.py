"""The functions and types that a file defines."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Literal

from attrs import evolve, frozen

from evidence.languages import language_of
from evidence.languages.parsing import dialect_of, parse

if TYPE_CHECKING:
    from tree_sitter import Language, Node, Query

Kind = Literal["function", "type", "test"]
_WRAPPERS = frozenset({"decorated_definition", "export_statement", "expression_statement"})
_DECLARATIONS = frozenset({"lexical_declaration", "variable_declaration", "type_declaration"})
_PREAMBLE = frozenset({"comment", "line_comment", "block_comment", "attribute_item", "decorator"})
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
    """The file's definitions in order, outer before inner. With bad syntax, those that parse."""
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

    language, dialect, tree = language_of(path), dialect_of(path), parse(path, data)
    if language is None or dialect is None or tree is None:
        return
    grammar, attribute = language.grammar, language.testing.attribute
    query = _query(tree.language, dialect.definitions)
    for _, captured in QueryCursor(query).matches(tree.root_node):
        if "macro" in captured:
            # A macro such as Rust's `cfg_if!` wraps items, which the grammar leaves unparsed.
            call, items = captured["macro"][0], captured["items"][0]
            start, is_test = _preamble(call, data, attribute)
            at, inside = items.start_byte + 1, data[items.start_byte + 1 : items.end_byte - 1]
            if is_test:
                yield Definition("test", (), start, call.end_byte, call.start_byte)
            elif (
                depth < _DEEPEST_MACRO
                and grammar.macro_items
                and grammar.macro_items.search(inside)
            ):
                for d in _matches(path, inside, depth + 1):
                    yield evolve(d, start=at + d.start, end=at + d.end, named_at=at + d.named_at)
            continue
        kind: Kind = "type" if "type" in captured else "function"
        if "value" in captured:
            node, name = grammar.holder(captured["value"][0])
        else:
            node, name = captured[kind][0], captured["name"][0]
        if name is None or not (names := names_in(name)):
            continue
        if receiver := node.child_by_field_name("receiver"):
            owners = (part.child_by_field_name("type") for part in receiver.named_children)
            names = (*(word for owner in owners if owner for word in names_in(owner)), *names)
        start, is_test = _preamble(node, data, attribute)
        yield Definition("test" if is_test else kind, names, start, node.end_byte, name.start_byte)


def names_in(node: "Node") -> tuple[str, ...]:
    """The names in a node: Reply and send in `Reply.prototype.send`, List in `*List[T]`."""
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


def _preamble(node: "Node", data: bytes, attribute: re.Pattern[bytes] | None) -> tuple[int, bool]:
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
        is_test = is_test or bool(attribute and attribute.match(data, above.start_byte))
        node = above
    return node.start_byte, is_test
