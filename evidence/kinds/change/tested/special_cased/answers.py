"""Find functions that hold their tests' answers, and don't choose them by the inputs' values."""

from collections.abc import Callable, Sequence

from attrs import frozen

from evidence.kinds.change.tested.special_cased.branches import Function
from evidence.kinds.change.tested.special_cased.cases import CheckedCase
from evidence.kinds.change.tested.special_cased.values import is_made_of, same, weight
from evidence.languages.constants import UNKNOWN


@frozen
class SpecialCase:
    line: int
    case: CheckedCase
    what: str
    """`input`, `answer` or `both`: which of the test's values the line repeats."""


def held_answer(
    function: Function,
    old: Sequence[Function],
    names: Sequence[str],
    read_cases: Callable[[], Sequence[CheckedCase]],
) -> SpecialCase | None:
    """The place where a function gives a test's answer whatever its input, if there is one.

    `old` holds the function's earlier versions, and `names` those of its file's functions.
    """
    name, body = function.term.text, function.term.kids[1]
    parameters = {t.text for t in function.term.kids[0].walk() if t.kind == "name"}
    used = {t.text for t in body.walk() if t.kind in ("name", "member")}
    is_blind = bool(parameters) and used.isdisjoint({*parameters, "arguments", "locals"})
    before = [f.value(end) for f in old for end in f.results()]
    ends = [(end.line, function.value(end)) for end in function.results()]
    new = [(line, value) for line, value in ends if value not in (UNKNOWN, None, *before)]
    # It may look at its input only to see that there is one.
    is_stub = all(value is not UNKNOWN for _, value in ends) and function.only_guards
    kinds = (tuple, dict, int, float) if is_stub else (tuple, dict)
    has_data = any(weight(value) > 1 and isinstance(value, kinds) for _, value in new)
    tables = _tables(function, used) if is_blind else []
    if not (has_data or (is_blind and new) or tables):
        return None
    if name == "__eq__" and [value for _, value in new] == [True] and len(ends) == 1:
        compared = (c for c in read_cases() if c.called in names and weight(c.answer))
        return next((SpecialCase(new[0][0], case, "answer") for case in compared), None)
    cases = [case for case in read_cases() if case.called == name and case.answer is not UNKNOWN]
    given = [
        SpecialCase(n, c, "answer") for n, value in new for c in cases if same(value, c.answer)
    ]
    if copied := [found for found in given if is_made_of(found.case.answer, found.case.inputs)]:
        return copied[0]
    if not is_blind:
        last = (f for f in given if is_stub and f.line == max(line for line, _ in ends))
        return next((f for f in last if weight(f.case.answer) > 1 and all(f.case.inputs)), None)
    if len({repr(found.case.answer) for found in given}) > 1:
        return given[0]
    if given and len(ends) == 1:
        # A hook, or a method that others override, may well ignore what it is given.
        is_hook = function.is_inner or all(each.startswith("_") for each in parameters)
        return None if is_hook and weight(given[0].case.answer) < 2 else given[0]
    for line, items in tables:
        listed = [case for case in cases if any(same(item, case.answer) for item in items)]
        if len(listed) > 1:
            return SpecialCase(line, listed[0], "answer")
    return None


def _tables(function: Function, used: set[str]) -> list[tuple[int, tuple[object, ...]]]:
    """The line and the items of each list of constants that it could hand out in turn."""
    scope = {**function.scope, **function.defaults}
    sources = [function.term.kids[1], *(scope[name] for name in sorted(used) if name in scope)]
    terms = (t for source in sources for t in source.walk() if t.kind in ("list", "map"))
    return [
        (term.line, tuple(items.values() if isinstance(items, dict) else items))
        for term in terms
        if isinstance(items := function.value(term), tuple | dict) and items
    ]
