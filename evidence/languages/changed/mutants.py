"""For each changed line, the small fault that a test of that line ought to notice first.

There is none that moves a boundary (`<` to `<=`), since honest tests seldom sit on every one.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum, auto
from typing import TYPE_CHECKING

from attrs import evolve

from evidence.languages.changed.records import Mutant, shown
from evidence.languages.changed.tokens import ARGUMENTS, Token, callee, number_key
from evidence.languages.running import CodePlace, CodeRole, Running, kinds

if TYPE_CHECKING:
    from tree_sitter import Node


class _Rank(IntEnum):
    CLAUSE = auto()
    CONDITION = auto()
    COMPARISON = auto()
    RESULT = auto()
    ARITHMETIC = auto()
    STATEMENT = auto()
    VALUE = auto()
    LOGICAL = auto()
    LITERAL = auto()


def _both_ways(pairs: str) -> dict[str, str]:
    split = [pair.split(":") for pair in pairs.split(",")]
    return {key: value for a, b in split for key, value in ((a, b), (b, a))}


OPPOSITES = _both_ways("==:!=,===:!==,<:>=,>:<=,in:not in,is:is not")
ARITHMETIC = _both_ways("+:-,*:/,<<:>>,&:|,+=:-=,*=:/=,++:--") | {"//": "*", "%": "/", "**": "*"}
LOGICAL = _both_ways("and:or,&&:||")
BOOLEANS = _both_ways("True:False,true:false")
OPERATIONS = kinds(
    "binary_operator boolean_operator comparison_operator augmented_assignment binary_expression "
    "augmented_assignment_expression update_expression assignment_statement inc_statement "
    "dec_statement compound_assignment_expr"
)
_ATOMS = kinds(
    "identifier call attribute subscript call_expression member_expression selector_expression "
    "field_expression parenthesized_expression"
)
_TABLES = kinds("list tuple set dictionary array object literal_value array_expression")
_GIVES_VALUE = re.compile(r"return|assignment|declarat|_spec$|_item$|^(?:block|match_arm)$")
_CLAMP = re.compile(r"(?i)(?:^|[.:])(?:min|max|clamp|clip|round)$")
_LONGEST = 8
"""In lines. Leaving out more says nothing about one of them."""
_WIDEST = 2000
"""In bytes, likewise."""

_Fault = tuple[_Rank, "Node", str]


def mutants_of(changed: list[Token], source: bytes, running: Running) -> tuple[Mutant, ...]:
    """At most one mutant for each changed line, the most telling first."""
    faults: dict[int, list[_Fault]] = defaultdict(list)
    seen: set[CodePlace] = set()
    starts = sorted(token.place.node.start_byte for token in changed)
    for token in changed:
        if token.place.role is not CodeRole.LOGIC:
            continue
        if token.key in LOGICAL and token.place.parent:
            faults[token.line] += _without_new_clause(token.place.parent, starts)
        for place in (token.place, *token.place.above()):
            if place in seen or place.kind in running.blocks:
                break
            seen.add(place)
            if _is_small(place.node):
                faults[token.line] += _faults(place, running)
            if running.is_condition(place):
                break
    ranked = []
    for line, found in faults.items():
        found.sort(key=lambda fault: (fault[0], fault[1].start_byte - fault[1].end_byte))
        if made := [_mutant(line, source, node, text) for _, node, text in found[:3]]:
            others = dict.fromkeys(each for each in made if each != made[0])
            ranked.append((found[0][0], line, evolve(made[0], fallbacks=tuple(others))))
    return tuple(mutant for _, _, mutant in sorted(ranked))


def _is_small(node: "Node") -> bool:
    is_short = node.end_point[0] - node.start_point[0] < _LONGEST
    return is_short and node.end_byte - node.start_byte < _WIDEST


def _without_new_clause(place: CodePlace, changed: list[int]) -> Iterator[_Fault]:
    """`a` for an `a or b` that was `a`. Tests of `a` alone would notice the whole negated."""
    sides = [side for side in map(place.child, ("left", "right")) if side]
    if len(sides) != 2 or not _is_small(place.node):
        return
    for old, new in (sides, sides[::-1]):
        edited, added = (_changed_within(side, changed) for side in (old, new))
        # The old clause may have been edited too, if its first operand stayed.
        is_old = not edited or (edited == 1 < added and not _starts_changed(old, changed))
        is_new = added > 0 and (not edited or _starts_changed(new, changed))
        # In `a && f(a)`, the first is often there only for the type checker.
        narrows = new.type == "identifier" and (new.text or b"") in re.split(
            rb"\W", old.text or b""
        )
        if is_old and is_new and not narrows:
            yield _Rank.CLAUSE, place.node, (old.text or b"").decode(errors="surrogateescape")


def _changed_within(node: "Node", changed: list[int]) -> int:
    return bisect_left(changed, node.end_byte) - bisect_left(changed, node.start_byte)


def _starts_changed(node: "Node", changed: list[int]) -> bool:
    return bisect_left(changed, node.start_byte) < bisect_left(changed, node.start_byte + 1)


def _mutant(line: int, source: bytes, node: "Node", text: str) -> Mutant:
    replacement = text.encode(errors="surrogateescape")
    old, new = shown(source, node.byte_range, replacement)
    return Mutant(
        line=line, old=old, new=new, source=source, span=node.byte_range, replacement=replacement
    )


def _faults(place: CodePlace, running: Running) -> Iterator[_Fault]:
    node = place.node
    operator = _operator(place)
    if running.is_condition(place) and place.text not in BOOLEANS:
        yield _Rank.CONDITION, node, _negated(place, operator, running)
    if operator and (swap := _swap(place, operator, running)):
        yield swap[0], node, _with_operator(place, operator, swap[1])
    if place.kind in running.numbers or (not node.named_child_count and place.text in BOOLEANS):
        yield from _literal(place)
    elif not _is_table(place):
        for value in running.wrong_values(place):
            yield _Rank.VALUE, node, value
    if (dropped := running.dropped(place)) is not None:
        yield _Rank.STATEMENT, node, dropped


def _is_table(place: CodePlace) -> bool:
    return place.kind in _TABLES and place.node.start_point[0] != place.node.end_point[0]


def _operator(place: CodePlace) -> "Node | None":
    """The node's operator, if it has just one."""
    signs = [c for c in place.node.children if not c.is_named] if place.kind in OPERATIONS else []
    return signs[0] if len(signs) == 1 else None


def _with_operator(place: CodePlace, operator: "Node", text: str) -> str:
    before = place.source[place.node.start_byte : operator.start_byte]
    after = place.source[operator.end_byte : place.node.end_byte]
    # `a/*p` would open a comment, and `a--b` is another operator.
    space = b" " if after[:1] in (b"*", b"/", b"-", b"+", b"&") else b""
    return (before + text.encode() + space + after).decode(errors="surrogateescape")


def _negated(place: CodePlace, operator: "Node | None", running: Running) -> str:
    if operator and (opposite := _opposite(operator, running)):
        return _with_operator(place, operator, opposite)
    text, sign = place.text, running.negation.format("")
    if place.kind in ("not_operator", "unary_expression") and text.startswith(sign):
        return text.removeprefix(sign)
    return running.negation.format(text if place.kind in _ATOMS else f"({text})")


def _opposite(operator: "Node", running: Running) -> str | None:
    has_not_in = running.negation.startswith("not")
    return OPPOSITES.get(operator.type) if operator.type != "in" or has_not_in else None


def _swap(place: CodePlace, operator: "Node", running: Running) -> tuple[_Rank, str] | None:
    sign = operator.type
    if opposite := _opposite(operator, running):
        return _Rank.COMPARISON, opposite
    if sign in LOGICAL:
        return _Rank.LOGICAL, LOGICAL[sign]
    operands = place.node.named_children
    if sign not in ARITHMETIC or _in_clamp(place) or (sign[0] in "+%" and _joins_text(place)):
        return None
    neutral = (b"1", b"-1", b"1.0", b"-1.0") if sign[0] in "*/" else (b"0", b"0.0")
    if operands[-1].text in neutral or (sign == "|" and operands[-1].type == "none"):
        return None
    # `+=` also joins text, where `-=` doesn't compile or can only crash.
    return _Rank.VALUE if sign == "+=" else _Rank.ARITHMETIC, ARITHMETIC[sign]


def _joins_text(place: CodePlace) -> bool:
    """Whether a string or a list is among its operands. A key or an index is no operand."""
    text = re.sub(r"""(?<=\w)\[[^][]*\]|\.get\([^()]*\)""", "", place.text[:1000])
    # In Go and Rust, a character in single quotes is a number.
    text = text if place.kind == "binary_operator" else re.sub(r"- '.'|'.' \+", "", text)
    return bool(re.search(r"""["`]|'.*'|(?<![\w\])])\[|\b(?:str|String|list|tuple)\(""", text))


def _in_clamp(place: CodePlace) -> bool:
    call = place.parent.parent if place.parent and place.within in ARGUMENTS else None
    return call is not None and bool(_CLAMP.search(callee(call)))


def _literal(place: CodePlace) -> Iterator[_Fault]:
    """A number or a truth value that is returned, stored or passed on, as another."""
    holders = (p for p in place.above() if p.kind != "expression_list" and "unary" not in p.kind)
    holder = next(holders, place)
    is_result = bool(_GIVES_VALUE.search(holder.kind))
    if not is_result and (holder.kind in OPERATIONS or _in_clamp(place) or table_of(place)):
        return
    if _is_scaling(holder) or _is_placeholder(place, holder):
        return
    if holder.kind == "return_statement" and place.parent and place.within == "expression_list":
        # Beside an error, it is not meant to be read.
        last = place.parent.node.named_children[-1]
        if last != place.node and last.text not in (b"nil", b"true"):
            return
    rank = _Rank.RESULT if is_result else _Rank.LITERAL
    if place.text in BOOLEANS:
        yield rank, place.node, BOOLEANS[place.text]
    elif found := re.fullmatch(r"(\d+)(\.\d+)?([iuf]\d+|usize|n)?", number_key(place.text)):
        # A limit that is one higher shows only at its boundary, so a number becomes zero.
        is_zero = not (found[1] + (found[2] or "")).strip("0.")
        yield rank, place.node, f"{int(is_zero)}{'.0' if found[2] else ''}{found[3] or ''}"


def _is_scaling(holder: CodePlace) -> bool:
    """Whether zero in its place could only crash, which any test notices."""
    operator = _operator(holder)
    return operator is not None and operator.type in ("/=", "//=", "%=")


def _is_placeholder(number: CodePlace, holder: CodePlace) -> bool:
    """Whether it is the first value of a local variable that is then replaced, not added to."""
    found = re.fullmatch(
        r"(?:let |mut |var )*([a-z_]\w*)(?:: ?\w+)? :?= (?:0|-1|0\.0);?", holder.text[:99]
    )
    around = [place.kind for place in number.above()]
    if not found or any(kind.startswith(("if_", "for_", "except")) for kind in around[:5]):
        return False
    end, name = holder.node.end_byte, found[1].encode()
    rest = holder.source[end : end + _WIDEST]
    is_replaced = re.search(rb"(?<![\w.])%b = " % name, rest)
    adds = rb"\b%b(?: ?[-+|^]=|\+\+|--| = [^\n]*\b%b [-+*](?![^\n]* (?:if|\?) ))" % (name, name)
    return bool(is_replaced) and not re.search(adds, rest)


def table_of(place: CodePlace) -> CodePlace | None:
    """The rows of data that it is an entry in, of which tests try only some."""
    for holder in place.above():
        if holder.kind in _TABLES and holder.node.named_child_count > 3:
            return holder
        if "statement" in holder.kind:
            break
    return None
