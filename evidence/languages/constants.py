"""Work out the value of a term that is a constant, without running any of the project's code.

Lists, tuples and sets all become tuples, and maps become dicts.
"""

import math
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from evidence.languages.terms import Term

UNKNOWN: Any = object()
Scope = Mapping[str, Term]
_LARGEST = 10_000
"""Bounds repetitions and ranges, so that `"a" * 10**9` costs nothing."""
_STEPS = 20_000

_BINARY: dict[str, Callable[[Any, Any], object]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "^": operator.xor,
    "|": operator.or_,
    "**": operator.pow,
    "<<": operator.lshift,
}
_FUNCTIONS: dict[str, Callable[..., object]] = {
    "len": len,
    "sum": sum,
    "chr": chr,
    "ord": ord,
    "int": int,
    "float": float,
    "sorted": lambda items: tuple(sorted(items)),
    "range": lambda *ends: tuple(range(*ends)[:_LARGEST]),
    "zip": lambda *lists: tuple(zip(*lists, strict=False)),
    "enumerate": lambda of: tuple(of.items() if isinstance(of, dict) else enumerate(of)),
    "entries": lambda table: tuple(table.items()),
    "dict": dict,
    "Map": dict,
    "param": lambda *values: values,
}
_METHODS: dict[str, Callable[..., object]] = {
    "items": lambda table: tuple(table.items()),
    "split": lambda text, *by: tuple(text.split(*by)),
    "join": lambda a, b: a.join(b) if isinstance(a, str) else b.join(map(str, a)),
}
_CONVERSION = re.compile(
    r"list|tuple|set|frozenset|Set|str|repr|String|stringify|dumps|approx|Some|Ok|from|freeze|copy"
    r"|deepcopy|array|Decimal|StringIO|dedent|Counter|OrderedDict|u?int\d+|float\d+|string"
    r"|to_string|to_owned|to_vec|into|iter|into_iter|clone|cloned|copied|collect|as_str|as_slice"
    r"|encode|decode|strip|trim|slice"
)
"""These give back what they are given, as far as comparing with a test's values goes."""


def value_of(term: Term, scope: Scope) -> Any:
    """The term's value, with names looked up in `scope`. UNKNOWN if it is not a constant."""
    try:
        return _value(term, scope, iter(range(_STEPS)), frozenset())
    except (LookupError, TypeError, ValueError, ArithmeticError, AttributeError, StopIteration):
        return UNKNOWN


def _value(term: Term, scope: Scope, steps: Iterator[int], open_names: frozenset[str]) -> Any:
    def of(part: Term) -> Any:
        return _value(part, scope, steps, open_names)

    next(steps)
    kids = term.kids
    match term.kind:
        case "literal":
            return term.value
        case "name" if term.text not in open_names:
            return _value(scope[term.text], scope, steps, open_names | {term.text})
        case "list" | "pair":
            return tuple([of(kid) for kid in kids])
        case "map":
            return dict([of(kid) for kid in kids])
        case "keyword":
            return of(kids[0])
        case "member" if kids[0].text in ("self", "cls", "this", "Self"):
            return of(Term("name", term.text))
        case "member" if term.text.lower() == "pi":
            return math.pi
        case "member":
            return of(kids[0])[int(term.text) if term.text.isdigit() else term.text]
        case "index" if len(kids) == 2:
            return of(kids[0])[of(kids[1])]
        case "op" if len(kids) == 1 and term.text == "-":
            return -of(kids[0])
        case "op" if len(kids) == 2:
            return _arithmetic(term.text, of(kids[0]), of(kids[1]))
        case "call":
            arguments = [kid for kid in kids[1:] if kid.kind != "keyword"]
            if term.text == "dict" and not arguments:
                return {kid.text: of(kid) for kid in kids[1:]}
            if term.text in _FUNCTIONS and arguments:
                return _FUNCTIONS[term.text](*[of(each) for each in arguments])
            if term.text in _METHODS:
                return _METHODS[term.text](*[of(each) for each in (kids[0].kids[0], *arguments)])
            if _CONVERSION.fullmatch(term.text):
                return of((arguments or kids[0].kids)[0])
    raise LookupError


def _arithmetic(sign: str, left: Any, right: Any) -> object:
    if any(_size(side) > _LARGEST for side in (left, right)):
        raise OverflowError
    if (sign in ("**", "<<") and right > 256) or (sign == "%" and isinstance(left, str)):
        raise OverflowError
    for items, times in ((left, right), (right, left)):
        if sign == "*" and isinstance(items, str | tuple) and _size(items) * times > _LARGEST:
            raise OverflowError
    return _BINARY[sign](left, right)


def _size(value: object) -> int:
    if isinstance(value, tuple):
        return 1 + sum(map(_size, value))
    if isinstance(value, int):
        return value.bit_length()
    return len(value) if isinstance(value, str) else 1


def leaves(value: object) -> list[Any]:
    """The numbers, strings and other single values that a value is made of, in order."""
    parts = tuple(value.items()) if isinstance(value, dict) else value
    return (
        [leaf for part in parts for leaf in leaves(part)] if isinstance(parts, tuple) else [value]
    )
