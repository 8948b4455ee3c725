"""What a shape is: a name, a call, a definition, a test, an assertion.

The kinds and names of all languages are pooled. Grammars use a kind's name for the same thing, and
test libraries borrow names from other languages.
"""

import operator
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from evidence.languages import all_languages
from evidence.languages.protocol import CallNames, NodeKinds
from evidence.languages.shapes import Shape, is_token, without


def _kinds(part: Callable[[NodeKinds], str]) -> frozenset[str]:
    return frozenset(kind for each in all_languages() for kind in part(each.testing.nodes).split())


def call_pattern(part: Callable[[CallNames], str], flags: int = 0) -> re.Pattern[str]:
    """A pattern that matches what any language's does."""
    patterns = (part(language.testing.calls) for language in all_languages())
    return re.compile("|".join(filter(None, patterns)), flags)


BLOCKS = _kinds(lambda kinds: kinds.blocks)
FUNCTIONS = _kinds(lambda kinds: kinds.functions)
GROUPS = _kinds(lambda kinds: kinds.groups)
LOOPS = _kinds(lambda kinds: kinds.loops)
JUMPS = _kinds(lambda kinds: kinds.jumps)
CALLS = _kinds(lambda kinds: kinds.calls)
LISTS = _kinds(lambda kinds: kinds.lists)
DECLARATIONS = _kinds(lambda kinds: kinds.declarations)
_ASSIGNMENTS = DECLARATIONS | _kinds(lambda kinds: kinds.assignments)
_TYPES = _kinds(lambda kinds: kinds.types)
_WRAPPERS = _kinds(lambda kinds: kinds.wrappers)
_MEMBERS = _kinds(lambda kinds: kinds.members)
_THROUGH = CALLS | _kinds(lambda kinds: kinds.subscripts)
_NAMES = _kinds(lambda kinds: kinds.names)
_FIELDS = _kinds(lambda kinds: kinds.fields)
_ASSERTS = call_pattern(lambda names: names.assertions)
_LITERAL = re.compile(
    r"^(string\w*|constant|number|integer|float|true|false|nil|null|text)$|_literal$"
)
_OPERATORS = {"Eq": "==", "NotEq": "!=", "Lt": "<", "LtE": "<=", "Gt": ">", "GtE": ">="}
_OPERATORS |= {"Is": "is", "IsNot": "is not", "In": "in", "NotIn": "not in"}
_OPERATORS |= {"And": "&&", "Or": "||", "Not": "!"}
_BLOCK_CALL = re.compile(r"[xf]?(describe|context|suite|it|test|specify)(\.|$)|\w+\.(test|Run)$")


def dotted(shape: Shape) -> str:
    """`a.b(1)[2].c` is "a.b.c". What doesn't start with a name starts with a dot."""
    parts: list[str] = []
    while shape.kids:
        if shape.kind in _MEMBERS:
            parts.append(shape.kids[-1].text)
        elif shape.kind == "unary_expression" and is_token(shape.kids[0], "*", "&"):
            shape = shape.kids[1]
            continue
        elif shape.kind not in _THROUGH and shape.kind != "as_expression":
            break
        shape = shape.kids[0]
    return ".".join([shape.text if shape.kind in _NAMES else "", *reversed(parts)])


def root(name: str) -> str:
    """The first part of a dotted name."""
    return name.partition(".")[0]


def unwrapped(shape: Shape) -> Shape:
    """The call or definition inside a statement, without its decorators or `export`."""
    while shape.kids and shape.kind in (*_WRAPPERS, "Expr", "expression_statement"):
        shape = (without(shape.kids, ";") or shape.kids)[-1]
    return shape


def defined(shape: Shape) -> str:
    """The name that a function, class, type or module definition binds."""
    shape = unwrapped(shape)
    if shape.kind in FUNCTIONS | GROUPS | _TYPES and shape.kind != "arrow_function":
        name = shape.child("name", "identifier", "field_identifier", "property_identifier")
        name = name or shape.child("type_identifier")
        return name.text if name and shape.kind != "closure_expression" else ""
    return ""


def title(shape: Shape) -> str:
    """The title of `it("...", ...)`, `describe("...", ...)` or `t.Run("...", ...)`."""
    call = unwrapped(shape)
    if call.kind != "call_expression" or not _BLOCK_CALL.match(dotted(call)):
        return ""
    arguments = without(call.kids[-1].kids, "(", ")")
    if not arguments or (len(arguments) == 1 and "." in dotted(call)):
        return ""
    if arguments[0].kind in FUNCTIONS:
        return "(untitled)"
    return "".join(part.text for part in arguments[0].walk()).strip('"`') or "(untitled)"


def is_group(shape: Shape) -> bool:
    call = unwrapped(shape)
    return call.kind in GROUPS or bool(
        title(call) and re.search(r"describe|context|suite", dotted(call))
    )


def is_test(shape: Shape) -> bool:
    if shape.kind == "attributed":
        return any(re.fullmatch(r"\w*test|test_case", word) for word in words(*shape.kids[:-1]))
    return bool(title(shape) or re.match(r"test|Test|Example|Fuzz", defined(shape)))


def is_assertion(shape: Shape) -> bool:
    if shape.kind in CALLS:
        return bool(_ASSERTS.search(dotted(shape)))
    return shape.kind in ("Assert", "assert_statement")


def asserts(shape: Shape) -> bool:
    return any(map(is_assertion, shape.walk()))


def running(shape: Shape) -> Iterator[Shape]:
    """The parts that run with the statement: a function's body doesn't, its decorators do."""
    for part in shape.walk(lambda inner: inner.kind not in FUNCTIONS):
        yield part
        if part.kind in FUNCTIONS and (decorators := part.child("decorator_list")):
            yield from decorators.walk()


def words(*shapes: Shape) -> set[str]:
    """Every variable and parameter name."""
    kinds = _NAMES | {"arg", "shorthand_property_identifier"}
    return {p.text for shape in shapes for p in shape.walk() if p.kind in kinds and p.text}


def members(*shapes: Shape) -> set[str]:
    """Every name that follows a dot."""
    return {part.text for shape in shapes for part in shape.walk() if part.kind in _FIELDS}


def paths(*shapes: Shape) -> set[str]:
    """Every name, plain or dotted."""
    found = {dotted(part) for shape in shapes for part in shape.walk() if part.kind in _MEMBERS}
    return found | words(*shapes)


def targets(shape: Shape) -> Iterator[Shape]:
    """What this one node assigns to or deletes."""
    if shape.kind in _ASSIGNMENTS:
        if any(is_token(kid, "_") for kid in shape.kids[:2]):
            return
        kids = [kid for kid in shape.kids if kid.kind != "token" and "modifier" not in kid.kind]
        heads = [kid for kid in kids if kid.kind != "mutable_specifier"][:1]
    elif shape.kind in ("Delete", "delete_statement", "withitem"):
        heads = list(shape.kids[shape.kind == "withitem" :])
    elif shape.kind == "unary_expression" and is_token(shape.kids[0], "delete"):
        heads = [shape.kids[1]]
    else:
        return
    ends = _MEMBERS | _THROUGH | {"unary_expression"}
    for head in heads:
        for part in head.walk(lambda inner: inner.kind not in ends):
            if part.kind in ends | _NAMES or part.kind.startswith("shorthand_property"):
                yield part


def assigned(shape: Shape) -> str:
    """The name, plain or dotted, that an assignment's target stands for."""
    return dotted(shape) or shape.text


def bound(shape: Shape) -> set[str]:
    """The names, plain or dotted, that running the statement binds or writes into."""
    names: set[str] = set()
    for part in shape.walk(lambda inner: inner.kind not in FUNCTIONS | GROUPS):
        names |= {defined(part), *map(assigned, targets(part))}
    return names - {"", "_"}


def locals_of(shape: Shape) -> set[str]:
    """The plain names that are assigned anywhere inside."""
    found = (target for part in shape.walk() for target in targets(part))
    return {target.text for target in found if not target.kids}


def free(shape: Shape) -> set[str]:
    """The names that a block reads from outside its functions."""
    names: set[str] = set()
    for part in shape.walk(lambda inner: inner.kind not in FUNCTIONS):
        if part.kind in FUNCTIONS:
            names |= words(part) - locals_of(part)
        elif not part.kids:
            names |= words(part)
    return names


def arguments(call: Shape) -> tuple[list[Shape], dict[str, Shape]]:
    """A call's arguments: those by position, and those by name."""
    given = [*call.kids[1].kids, *call.kids[2].kids] if call.kind == "Call" else call.kids[-1].kids
    named = {kid.kids[0].text: kid.kids[-1] for kid in given if kid.kind.startswith("keyword")}
    return [kid for kid in given if not kid.kind.startswith(("keyword", "token"))], named


def operation(shape: Shape) -> tuple[str, list[Shape]]:
    """A comparison's or a logical operator, as C spells it, and its operands. Else "" and none."""
    if shape.kind == "Compare":
        terms = [shape.kids[0], *shape.kids[2].kids]
        if len(terms) == 2:
            return _OPERATORS[shape.kids[1].kids[0].kind], terms
        parts = zip(terms, shape.kids[1].kids, terms[1:], strict=False)
        return "&&", [
            build("Compare", a, build("ops", op), build("comparators", b)) for a, op, b in parts
        ]
    if shape.kind == "BoolOp":
        return _OPERATORS[shape.kids[0].kind], list(shape.kids[1].kids)
    if shape.kind.startswith("chain "):
        return shape.kind.removeprefix("chain "), list(shape.kids)
    if shape.kind == "UnaryOp" and shape.kids[0].kind == "Not":
        return "!", [shape.kids[1]]
    if shape.kind.endswith(("binary_expression", "unary_expression", "_operator")):
        sign = "".join(kid.text.title() for kid in shape.kids if kid.kind == "token")
        return _OPERATORS.get(sign, sign), [kid for kid in shape.kids if kid.kind != "token"]
    return "", []


def build(kind: str, *kids: Shape) -> Shape:
    """A shape that is not in the source, on the line of its first part."""
    return Shape(kind, kids[0].line if kids else 1, "", kids)


def negated(condition: Shape) -> Shape:
    return build("UnaryOp", build("Not"), condition)


def is_literal(shape: Shape) -> bool:
    return not shape.kids and bool(_LITERAL.search(shape.kind))


def literals(*shapes: Shape) -> Counter[str]:
    return Counter(part.text for shape in shapes for part in shape.walk() if is_literal(part))


def unquoted(text: str) -> str:
    """A literal's text, without what differs between a raw string and a quoted one."""
    return re.sub(r"[\\\"'`]", "", text)


def leaves(*shapes: Shape) -> set[str]:
    """Every name and literal."""
    return {p.text for shape in shapes for p in shape.walk() if p.text and p.kind != "token"}


def likeness(one: set[str], other: set[str]) -> float:
    """The share of their items that two sets have in common, from 0 to 1."""
    return len(one & other) / (len(one | other) or 1)


def shape_likeness(one: Sequence[Shape], other: Sequence[Shape]) -> float:
    """The share of their names and literals that two pieces of code have in common."""
    return likeness(leaves(*one), leaves(*other))


def number(shape: Shape) -> float | None:
    """The value of a number that is written out, or None."""
    sign = 1
    if len(shape.kids) == 2 and (shape.kids[0].kind == "USub" or is_token(shape.kids[0], "-")):
        sign, shape = -1, shape.kids[1]
    if not is_literal(shape) or "string" in shape.kind:
        return None
    try:
        return sign * (float.fromhex if shape.text.startswith("0x") else float)(shape.text)
    except (ValueError, OverflowError):
        return None


def replaced(shape: Shape, replacement: Callable[[Shape], Shape | None]) -> Shape:
    """The shape with its outermost parts swapped for what `replacement` gives, if not None."""
    if (other := replacement(shape)) is not None:
        return other
    if not shape.kids:
        return shape
    kids = tuple(replaced(kid, replacement) for kid in shape.kids)
    return (
        shape
        if all(map(operator.is_, kids, shape.kids))
        else Shape(shape.kind, shape.line, shape.text, kids)
    )


def definition(shape: Shape) -> tuple[str, Shape] | None:
    """The name and the value, if the statement gives one plain name a value."""
    parts = shape.walk(lambda part: part.kind not in _ASSIGNMENTS | FUNCTIONS | BLOCKS)
    found = [part for part in parts if part.kind in _ASSIGNMENTS]
    if len(found) != 1 or re.search(
        r"(?i)aug|compound|update|^(inc|dec)_|for|range", found[0].kind
    ):
        return None
    names, value = list(targets(found[0])), without(found[0].kids, ";")[-1]
    if len(names) != 1 or names[0].kids or value is names[0]:
        return None
    return names[0].text, value.kids[0] if value.kind == "expression_list" else value
