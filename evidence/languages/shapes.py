"""One tree form for every language. Code that differs only in layout has equal shapes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from hashlib import blake2b
from typing import TYPE_CHECKING, TypeVar

from attrs import field, frozen

if TYPE_CHECKING:
    from tree_sitter import Node

T = TypeVar("T")


class Unparsable(Exception):
    """There is no syntax tree to compare. The text says why."""

    def __init__(self, why: str, line: int = 1) -> None:
        super().__init__(why)
        self.line = line


@frozen(unsafe_hash=True)
class Shape:
    """A node of a syntax tree. Two are equal if their subtrees are, whatever their lines."""

    kind: str = field(eq=False)
    line: int = field(eq=False)
    text: str = field(default="", eq=False)
    kids: "tuple[Shape, ...]" = field(default=(), eq=False, repr=False)
    digest: bytes = field(init=False, repr=False)
    """A hash of the whole subtree, so that comparing two shapes never recurses."""

    @digest.default
    def _digest(self) -> bytes:
        own = ascii((self.kind, self.text)).encode()
        return blake2b(own + b"".join(kid.digest for kid in self.kids), digest_size=20).digest()

    def walk(self, enter: "Callable[[Shape], bool]" = lambda _: True) -> "Iterator[Shape]":
        """This shape and all below it, in order. It descends only where `enter` is true."""
        pending = [self]
        while pending:
            shape = pending.pop()
            yield shape
            if enter(shape):
                pending.extend(reversed(shape.kids))

    def child(self, *kinds: str) -> "Shape | None":
        return next((kid for kid in self.kids if kid.kind in kinds), None)


LayoutRule = Callable[["Node", list[Shape]], list[Shape]]
"""Turns a node, and the shapes of its children, into the shapes that stand for it.

It must not ask for `node.parent`, which tree-sitter finds by descending from the root.
"""


def fold(
    root: T, children: Callable[[T], Sequence[T]], rule: Callable[[T, list[Shape]], list[Shape]]
) -> Shape:
    """Build a shape from the leaves up, without recursion, since generated code nests deeply."""
    stack: list[tuple[T, Iterator[T], list[Shape]]] = [(root, iter(children(root)), [])]
    while True:
        node, rest, kids = stack[-1]
        for child in rest:
            stack.append((child, iter(children(child)), []))
            break
        else:
            stack.pop()
            made = rule(node, kids)
            if not stack:
                return made[0]
            stack[-1][2].extend(made)


def line_of(node: "Node") -> int:
    return node.start_point[0] + 1


def text_of(node: "Node") -> str:
    return (node.text or b"").decode(errors="surrogateescape")


def code_in(node: "Node | None") -> "list[Node]":
    """A node's named children, without comments."""
    return [child for child in node.named_children if "comment" not in child.type] if node else []


def leaf(node: "Node", text: str, kind: str = "") -> list[Shape]:
    return [Shape(kind or node.type, line_of(node), text)]


def branch(node: "Node", kids: Iterable[Shape], kind: str = "") -> list[Shape]:
    """The shape of a node with these children. Keywords and punctuation get the kind `token`."""
    if node.child_count == 0:
        return leaf(node, text_of(node), kind if node.is_named else "token")
    return [Shape(kind or node.type, line_of(node), "", tuple(kids))]


def is_token(shape: Shape, *texts: str) -> bool:
    return shape.kind == "token" and shape.text in texts


def without(kids: Iterable[Shape], *tokens: str) -> list[Shape]:
    return [kid for kid in kids if not is_token(kid, *tokens)]


def first_mismatch(before: Shape, after: Shape) -> Shape:
    """The smallest part of `after` at which two unequal shapes first differ."""
    while (before.kind, before.text) == (after.kind, after.text):
        pair = next((p for p in zip(before.kids, after.kids, strict=False) if p[0] != p[1]), None)
        if pair is None:
            return after.kids[min(len(before.kids), len(after.kids) - 1)] if after.kids else after
        before, after = pair
    return after
