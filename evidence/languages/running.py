"""How a language says which of its code runs, and how that code can be given a small fault."""

import re
from collections.abc import Callable, Iterator, Mapping
from enum import IntEnum
from typing import TYPE_CHECKING

from attrs import define, field, frozen

if TYPE_CHECKING:
    from tree_sitter import Node


class CodeRole(IntEnum):
    """How much is asked of the tests of a piece of code. Its parts never ask for more."""

    LOGIC = 0
    TUNING = 1
    """Caches, sizes and timeouts. Their mutants often behave the same, so none is made."""
    ARID = 2
    """Logging, messages and the like. It runs, but tests are not expected to check it."""
    DECLARED = 3
    """Imports and declarations. They can change behaviour, but have no line to run."""
    INERT = 4
    """Comments, tests, and types that nothing reads as the program runs."""


@define(eq=False)
class CodePlace:
    """A syntax node that knows its parent, which tree-sitter is slow to find."""

    node: "Node"
    kind: str
    source: bytes = field(repr=False)
    parent: "CodePlace | None" = field(default=None, repr=False)
    name: str | None = None
    """The field of the parent that it fills."""
    previous: "CodePlace | None" = field(default=None, repr=False)
    """The sibling before it, comments apart."""
    role: CodeRole = CodeRole.LOGIC

    @property
    def text(self) -> str:
        return self.source[self.node.start_byte : self.node.end_byte].decode(
            errors="surrogateescape"
        )

    @property
    def within(self) -> str:
        """The parent's kind."""
        return self.parent.kind if self.parent else ""

    def child(self, name: str) -> "Node | None":
        return self.node.child_by_field_name(name)

    def words(self, name: str) -> str:
        """The text of a field, or its last 200 bytes."""
        part = self.child(name)
        start, end = part.byte_range if part else (0, 0)
        return self.source[max(start, end - 200) : end].decode(errors="replace")

    def above(self) -> "Iterator[CodePlace]":
        """The nearest 40 ancestors, which keeps deeply nested code from costing more."""
        place = self.parent
        for _ in range(40):
            if place is None:
                return
            yield place
            place = place.parent


def is_alone(statement: CodePlace) -> bool:
    """Whether it is the only statement of its block or branch."""
    holder = statement.parent
    return holder is None or holder.kind == "if_statement" or holder.node.named_child_count == 1


def kinds(names: str) -> frozenset[str]:
    """A set of the names that are given, separated by spaces."""
    return frozenset(names.split())


@frozen(kw_only=True)
class Running:
    """What runs in a language's files. The sets hold tree-sitter's kinds of node."""

    roles: Mapping[CodeRole, frozenset[str]]
    role: Callable[[CodePlace], CodeRole | None]
    """The role of a node whose kind alone doesn't tell."""
    only_wraps: Callable[[CodePlace], bool] = lambda _: False
    """Whether the node means just what is in it, as a cast or optional braces do."""
    unused: Callable[[list[CodePlace]], set[CodePlace]] = lambda _: set()
    """Of all the tokens of a file, those that only serve inert code."""
    arid_calls: re.Pattern[str]
    """Searched for in the name that is called, besides the names common to all languages."""
    platform: re.Pattern[str]
    """Matches in a condition that asks for the platform or a version."""
    functions: frozenset[str]
    blocks: frozenset[str]
    indented: bool = False
    """Whether a block ends without a token."""
    numbers: frozenset[str]
    strings: frozenset[str]
    string_value: Callable[[str], str] = lambda text: re.sub(r"\\(['\"`])", r"\1", text[1:-1])
    is_condition: Callable[[CodePlace], bool]
    negation: str = "!{}"
    dropped: Callable[[CodePlace], str | None]
    """What stands for a statement that has an effect, once it is left out."""
    wrong_values: Callable[[CodePlace], list[str]]
    """For a value that is returned or stored: others of its type, the surest to compile first."""
