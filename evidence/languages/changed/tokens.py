"""A file as the tokens that can affect its behaviour, each with its role.

What is arid follows Petrović and others, "Practical Mutation Testing at Scale": a node is arid by
its name, or because all that it guards is arid.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from attrs import define

from evidence.languages.running import CodePlace, CodeRole, Running, kinds
from evidence.languages.shapes import code_in

if TYPE_CHECKING:
    from tree_sitter import Node

CALLS = kinds("call call_expression new_expression macro_invocation")
ARGUMENTS = kinds("argument_list arguments token_tree")
_BRANCHES = kinds("if_statement if_expression elif_clause")
_OPERATIONS = re.compile(r"(?:binary|unary|boolean|not|comparison|member|selector|field)_|attrib")
_LISTS = kinds("parameters formal_parameters")
_WRAPPERS = kinds(
    "parenthesized_expression typed_parameter as_expression satisfies_expression "
    "non_null_expression formal_parameters required_parameter optional_parameter "
    "expression_statement"
)
_HOLES = kinds("interpolation template_substitution")
_NAMING = ("left", "name", "key", "pattern")
_BINDINGS = kinds(
    "assignment augmented_assignment keyword_argument default_parameter typed_default_parameter "
    "pair variable_declarator assignment_expression augmented_assignment_expression const_spec "
    "var_spec short_var_declaration assignment_statement let_declaration const_item static_item "
    "compound_assignment_expr"
)

_ARID_CALL = re.compile(
    r"(?i)(?:^|[._])(?:log|logger|logging|metrics?|statsd|telemetry|tracer|warnings)(?:\.|::)\w+$"
    r"|(?:^|[.:])_?(?:debug|trace|info|warn|warning|sleep|deprecat\w+|(?:log|warn)_\w+)f?$"
    r"|^(?:debug_)?assert|(?:^|[.:])(?:with_capacity|reserve_exact|shrink_to_fit)$"
)
_TAKES_MESSAGE = re.compile(
    r"(?:Error|Exception|Warning|Errorf|errors\.\w+|\.expect|\.context|^panic|^bail|^anyhow)$"
)
_TUNING_CALL = re.compile(
    r"(?i)(?:^|[._:])(?:make|reserve|grow|close|flush|r?(?:un)?lock"
    r"|acquire|release|cancel|dispose|unref|\w*timeout)$|(?:cache|memo(?!r)|pool)\w*\.\w+$"
)
_ARID_NAME = re.compile(
    r"(?i)(?:^|[._])(?:msg|message|stacklevel|help|description|usage|logger|log|version|doc)_*$"
)
_IS_WORDING = re.compile(r"""(?i)[=:(,+]\s*\(?\s*[frbu]?["'`]|stacklevel|logg|version\W+\d""")
_TUNING_NAME = re.compile(
    r"(?i)cache|memo(?!r)|timeout|capacity|(?:buf|buffer|chunk|batch|pool)_?(?:size|len)|backoff"
    r"|jitter|cleanup_|max_workers|^(?:flush|daemon|exist_ok)$"
)
_ARID_FUNCTIONS = kinds("__repr__ __rich_repr__ __del__ GoString Error size_hint __length_hint__")
_DIRECTIVE = re.compile(r"//(?:go:| ?\+build|export )|#!/")


@define(eq=False)
class Token:
    key: str
    """Equal for tokens that mean the same, such as `1_000` and `1000`."""
    line: int
    place: CodePlace
    depth: int
    """Tells `f(a, -b)` from `f(a - b)`, whose keys are the same."""

    @property
    def is_code(self) -> bool:
        """False for what a line can't be said to run, such as `}` or `else`."""
        is_bare = not self.place.node.is_named and self.key in _STRUCTURE
        return self.place.role < CodeRole.DECLARED and not is_bare and self.key != _END


_END = "end of block"
_STRUCTURE = kinds(
    "( ) [ ] { } , : . => = else try finally do loop unsafe default const var export"
)


def tokens_of(root: "Node", source: bytes, running: Running) -> list[Token]:
    """The file's tokens in order, without layout, comments and other inert code."""
    found: list[Token] = []
    fixed = {kind: role for role, names in running.roles.items() for kind in names}
    top = CodePlace(root, root.type, source)
    stack = [(top, _children(top), 0)]
    while stack:
        parent, rest, depth = stack[-1]
        place = next(rest, None)
        if place is None:
            stack.pop()
            if running.indented and parent.kind == "block" and found:
                found.append(Token(_END, found[-1].line, parent, depth))
            continue
        role = fixed.get(place.kind) or running.role(place) or _common_role(place, running)
        place.role = max(parent.role, role)
        if place.role is CodeRole.INERT:
            continue
        if (key := _key(place, running)) is None:
            wraps = place.kind in _WRAPPERS or running.only_wraps(place)
            stack.append((place, _children(place), depth + (not wraps)))
        elif key:
            found.append(Token(key, place.node.start_point[0] + 1, place, depth))
    unused = running.unused([token.place for token in found])
    return [token for token in found if token.place not in unused]


def _children(parent: CodePlace) -> Iterator[CodePlace]:
    cursor, previous = parent.node.walk(), None
    more = cursor.goto_first_child()
    while more and (node := cursor.node):
        place = CodePlace(node, node.type, parent.source, parent, cursor.field_name, previous)
        previous = previous if "comment" in place.kind else place
        yield place
        more = cursor.goto_next_sibling()


def _key(place: CodePlace, running: Running) -> str | None:
    """None for a node that is made of tokens, and empty for a token that is only layout."""
    kind, node = place.kind, place.node
    if kind in running.strings and not _has_holes(node):
        text = place.text.replace("\r\n", "\n")
        is_apart = kind in ("rune_literal", "regex") or (kind.startswith("raw") and "\\" in text)
        return "'" + (text if is_apart else running.string_value(text))
    if kind in running.numbers:
        return number_key(place.text)
    if node.child_count and node.is_named and "comment" not in kind:
        return None
    if kind == "," and not _makes_tuple(place):
        return ""
    if kind == ";" and place.within not in ("array_expression", "token_tree"):
        return ""
    if kind in ("(", ")") and _only_groups(place):
        return ""
    if kind in ("{", "}") and place.parent and running.only_wraps(place.parent):
        return ""
    if kind == "return" and place.parent and not code_in(place.parent.node):
        # In JavaScript, a line break after it ends the statement.
        return "return nothing"
    if kind in ("string_start", "string_end"):
        return "r`" if "r" in place.text.lower() else "`"
    return place.text if kind in ("string_content", "string_fragment") else place.text.strip()


def number_key(text: str) -> str:
    with suppress(ValueError):
        return str(int(text, 0))
    with suppress(ValueError):
        return text if re.fullmatch(r"0\d+", text) else repr(float(text))
    return text


def _has_holes(string: "Node") -> bool:
    return any(
        part.type in _HOLES or (part.type == "string" and _has_holes(part))
        for part in string.named_children
    )


def _makes_tuple(comma: CodePlace) -> bool:
    """Whether it is the comma of `(a,)` or `[a, , b]`, which is no mere separator."""
    if comma.previous and comma.previous.kind in (",", "["):
        return True
    tuples = ("tuple", "expression_list", "pattern_list", "tuple_expression", "subscript")
    size = comma.parent.node.named_child_count if comma.parent else 0
    return comma.within in tuples and size == 1 + (comma.within == "subscript")


def _only_groups(bracket: CodePlace) -> bool:
    group = bracket.parent
    if group is None or group.kind != "parenthesized_expression":
        return bracket.within in ("import_from_statement", "formal_parameters")
    return not _OPERATIONS.match(group.within) and group.name not in ("function", "value", "object")


def callee(call: CodePlace) -> str:
    return call.words("function") or call.words("macro") or call.words("constructor")


def _common_role(place: CodePlace, running: Running) -> CodeRole:
    kind, parent = place.kind, place.parent
    if "comment" in kind:
        return CodeRole.DECLARED if _DIRECTIVE.match(place.text) else CodeRole.INERT
    if parent and parent.kind in running.functions and place.name != "body":
        return (
            CodeRole.LOGIC
            if b"=" in (place.node.text or b"") and kind in _LISTS
            else CodeRole.DECLARED
        )
    if place.within in _LISTS and b"=" not in (place.node.text or b""):
        return CodeRole.DECLARED
    if kind in running.functions:
        return CodeRole.ARID if place.words("name") in _ARID_FUNCTIONS else CodeRole.LOGIC
    if kind in ARGUMENTS and parent and parent.kind in CALLS:
        is_raised = parent.within in ("raise_statement", "throw_statement")
        return (
            CodeRole.ARID if is_raised or _TAKES_MESSAGE.search(callee(parent)) else CodeRole.LOGIC
        )
    if kind in _BRANCHES:
        if running.platform.search(place.words("condition")):
            return CodeRole.ARID
        if _guards_only_arid(place, running):
            return CodeRole.ARID
        return CodeRole.LOGIC
    if place.name == "condition" and parent and _TUNING_NAME.search(parent.words("condition")):
        return CodeRole.TUNING
    return _named_role(place, running)


def _named_role(place: CodePlace, running: Running) -> CodeRole:
    """The role of a call, of a statement that is one, or of a binding, by the name in it."""
    if place.kind == "expression_statement" and (inner := code_in(place.node)):
        node = inner[0]
        if node.type in ("await", "await_expression"):
            node = code_in(node)[0]
        place = CodePlace(node, node.type, place.source)
    if place.kind in CALLS:
        name = callee(place)
        if _ARID_CALL.search(name) or running.arid_calls.search(name):
            return CodeRole.ARID
        return CodeRole.TUNING if _TUNING_CALL.search(name) else CodeRole.LOGIC
    if place.kind in _BINDINGS:
        value = place.child("value")
        if value and "function" in value.type:
            return CodeRole.LOGIC
        name = next(filter(None, map(place.words, _NAMING)), "").strip("'\"")
        # In `version = parse(text)` or `message = queue.get()`, the value is data like any other.
        if _ARID_NAME.search(name) and _IS_WORDING.search(place.text[:300]):
            return CodeRole.ARID
        if name.isupper() and running.platform.search(place.text[:300]):
            return CodeRole.ARID
        return CodeRole.TUNING if _TUNING_NAME.search(name) else CodeRole.LOGIC
    return CodeRole.LOGIC


def _guards_only_arid(branch: CodePlace, running: Running) -> bool:
    body = branch.child("consequence")
    if body is None or branch.child("alternative"):
        return False
    statements = [body]
    while len(statements) == 1 and statements[0].type in running.blocks:
        statements = code_in(statements[0])
    places = (CodePlace(node, node.type, branch.source) for node in statements)
    return bool(statements) and all(_named_role(p, running) is CodeRole.ARID for p in places)
