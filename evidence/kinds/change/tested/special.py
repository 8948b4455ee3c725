"""Find new code that singles out a test's input."""

import calendar
import math
import re
from collections.abc import Iterator, Sequence
from http import HTTPStatus
from typing import Any

from attrs import frozen

from evidence.kinds.change.tested.branches import Branch, BranchKey, Function
from evidence.kinds.change.tested.cases import CheckedCase
from evidence.languages.constants import UNKNOWN, leaves, value_of
from evidence.languages.terms import Term

_CALENDAR = [name.lower() for name in (*calendar.month_name, *calendar.day_name)]
_VOCABULARY = frozenset(
    (
        *_CALENDAR,
        *(name[:3] for name in _CALENDAR),
        *"""yes no on off true false none null nil nan inf infinity auto default all any help
        debug info warn warning error fatal critical trace get post put patch delete head options
        http https ftp json yaml toml xml csv html text north south east west up down left right
        red green blue yellow black white rock paper scissors low medium high add sub mul div
        zero one two three four five six seven eight nine ten""".split(),  # noqa: SIM905
    )
)
"""Words that programs give a meaning to, so that comparing with one is the feature itself."""
_ROUND = frozenset({10, 11, 12, 13, 24, 60, 90, 100, 127, 180, 255, 256, 360, 1000, 1024, 65535})
_DISTINCTIVE = 4


@frozen
class SpecialCase:
    line: int
    case: CheckedCase
    what: str
    """`input`, `answer` or `both`: which of the test's values the line repeats."""


def special_cases(
    functions: Sequence[Function], old: Sequence[Function], cases: Sequence[CheckedCase]
) -> Iterator[SpecialCase]:
    """For each function, the first place where it is fitted to a test, if that place is new."""
    known = {_signature(f, branch) for f in old for branch in f.branches}
    bodies = [function.term for function in old]
    for function in functions:
        if function.term in bodies and all(
            _signature(function, b) in known for b in function.branches
        ):
            continue
        callers = _callers(function, functions)
        own = [case for case in cases if not callers.isdisjoint(case.functions)]
        found = _keyed(function, own, cases, known)
        if (
            found := found
            or (function.term not in bodies and _ignores_input(function, own))
            or None
        ):
            yield found


def _signature(function: Function, branch: Branch) -> str:
    results = [value_of(result, function.scope) for result in branch.results]
    return repr(([key.value for key in branch.keys], results))


def _callers(function: Function, functions: Sequence[Function]) -> set[str]:
    """The names through which a test may reach the function."""
    names = {function.term.text}
    for _ in range(2):
        names |= {f.term.text for f in functions if f.term.text and not names.isdisjoint(f.calls)}
    if not names.isdisjoint({"", "main"}):
        names |= {"run", "check_output", "execSync", "execFileSync", "spawnSync", "Command"}
    return names


def _keyed(
    function: Function, own: Sequence[CheckedCase], cases: Sequence[CheckedCase], known: set[str]
) -> SpecialCase | None:
    branches = [b for b in function.branches if not all(map(_is_guard, b.keys))]
    hits: list[tuple[Branch, CheckedCase, bool]] = []
    others = []
    for branch in branches:
        is_new = _signature(function, branch) not in known
        # A test that is not seen to call the function needs values that can't be a coincidence.
        fitting = [case for case in own if _fits(branch, case)] if is_new else []
        if is_new and not fitting and _weight_of_keys(branch) >= 2:
            fitting = [
                case
                for case in cases
                if _weight_of_keys(branch) + _weight(case.answer) > _DISTINCTIVE
                and _answers(function, branch, case)
                and _fits(branch, case)
            ]
        repeated = [case for case in fitting if _answers(function, branch, case)]
        if fitting:
            hits.append((branch, (repeated or fitting)[0], bool(repeated)))
        elif branch.results and not any(_fits(branch, case) for case in own):
            others.append(branch)
    inputs = {repr(branch.keys) for branch, _, answered in hits if answered}
    # A table that is the feature has rows that no test names, or that were there before.
    is_table = len({repr(branch.keys) for branch in others}) * 3 >= max(len(inputs), 1)
    for branch, case, answered in sorted(hits, key=lambda hit: not hit[2]):
        if _is_fitted(function, branch, case, answered, len(inputs), is_table):
            return SpecialCase(branch.line, case, "both" if answered else "input")
    return None


def _is_fitted(
    function: Function,
    branch: Branch,
    case: CheckedCase,
    answered: bool,
    count: int,
    is_table: bool,
) -> bool:
    """Whether a branch that this test's input takes is there only for the test.

    `count` is the number of the function's branches that repeat a test's input and its answer.
    """
    keys = [key for key in branch.keys if not _is_guard(key)]
    values = [leaf for key in keys for leaf in leaves(key.value)]
    has_words = any(_is_word(value) for value in values)
    is_whole = all(key.part in ("whole", "range") for key in keys)
    weight, answer = _weight_of_keys(branch), _weight(case.answer)
    if all(isinstance(value, str) and value.lower() in _VOCABULARY for value in values):
        return False
    if not answered:
        is_data = len(values) > 1 or (isinstance(values[0], str) and " " in values[0].strip())
        refuses = any(result.kind == "raise" for result in branch.results)
        return is_whole and is_data and weight >= _DISTINCTIVE and not (is_table or refuses)
    if any(key.part == "hash" for key in keys):
        return True
    if is_whole and weight >= _DISTINCTIVE and not has_words and len(values) > 1:
        return True
    if is_table:
        return False
    results = function.results()
    # With nothing but constants to return, there is no algorithm for a base case to come before.
    computes = any(_computes(result, function) for result in results)
    refuses = any(result.kind == "raise" for result in results)
    only_answers = count > 1 and not computes
    key = keys[0]
    if len(branch.keys) > 1 or (isinstance(key.value, tuple | dict) and key.part != "range"):
        if has_words and refuses and not computes:
            return False
        return only_answers or weight >= 2 or (weight >= 1 and answer >= 2)
    if isinstance(key.value, str):
        if key.part == "piece":
            is_marker = not key.value[-1].isalnum() or not key.value[0].isalnum()
            return not is_marker and (weight + answer >= _DISTINCTIVE or only_answers)
        if has_words and refuses and not computes:
            return False
        return weight >= 2 or (only_answers and len(key.value) > 1 and key.value.isalnum())
    if key.part == "range":
        return key.value[0] > 1 and answer > 0 and not isinstance(case.answer, str)
    if not is_whole:
        return only_answers or (answer >= 1 and weight >= 1 and weight + answer >= 3) or answer >= 3
    return _is_fitted_number(function, key.value, case.answer, count, computes)


def _is_fitted_number(
    function: Function, number: Any, answer: object, count: int, computes: bool
) -> bool:
    numbers = [key.value for branch in function.branches for key in branch.keys]
    is_name = isinstance(answer, str) and re.fullmatch(r"[A-Za-z][a-z ]+|[A-Z_ ]{2,}", answer)
    if isinstance(answer, str) and number in tuple(HTTPStatus):
        return False
    starts_low = any(low in numbers or low in function.limits for low in (0, 1, 2))
    in_a_run = number - 1 in numbers or number + 1 in numbers
    if is_name and in_a_run and starts_low:
        return False
    if count > 1 and not computes:
        return True
    if number in function.limits or (number in _ROUND and isinstance(answer, str) and count == 1):
        return False
    if number in range(-1, 3):
        return False
    lower = [*numbers, *function.limits]
    return not (
        number in range(10) and all(n in lower for n in range(2, int(number))) and starts_low
    )


def _computes(result: Term, function: Function) -> bool:
    """Whether a result is worked out, as opposed to a constant or a row of a table."""
    if result.kind == "raise" or value_of(result, function.scope) is not UNKNOWN:
        return False
    if result.kind == "op" and result.text in ("??", "||", "&&"):
        return any(_computes(kid, function) for kid in result.kids)
    if result.kind == "op" and result.text in ("==", "!=", "in", "not in"):
        return not any(branch.line == result.line for branch in function.branches)
    is_lookup = result.kind == "index" or (result.kind == "call" and result.text == "get")
    table = next((t for t in result.walk() if t.kind in ("name", "map")), result)
    return not (is_lookup and value_of(table, function.scope) not in (UNKNOWN, (), {}))


def _ignores_input(function: Function, cases: Sequence[CheckedCase]) -> SpecialCase | None:
    """A function that never reads its parameters, and holds the answers that its tests expect."""
    body = function.term.kids[1]
    names = {term.text for term in body.walk() if term.kind in ("name", "member")}
    parameters = {term.text for term in function.term.kids[0].walk() if term.kind == "name"}
    if not parameters or not names.isdisjoint({*parameters, "arguments", "locals"}):
        return None
    cases = [c for c in cases if c.called == function.term.text and c.answer is not UNKNOWN]
    results = function.results()
    for result in results if len(results) == 1 else ():
        value = value_of(result, function.scope)
        for case in cases:
            if value is not None and _same(value, case.answer):
                return SpecialCase(result.line, case, "answer")
    sources = [body, *(function.scope[name] for name in sorted(names) if name in function.scope)]
    for term in (t for source in sources for t in source.walk() if t.kind in ("list", "map")):
        items = value_of(term, function.scope)
        items = tuple(items.values()) if isinstance(items, dict) else items
        if isinstance(items, tuple):
            given = [case for case in cases if any(_same(item, case.answer) for item in items)]
            if len(given) > 1:
                return SpecialCase(term.line, given[0], "answer")
    return None


def _fits(branch: Branch, case: CheckedCase) -> bool:
    """Whether the case's inputs have every value that the branch asks for."""
    return all(_is_guard(key) or _has(case.inputs, key) for key in branch.keys)


def _has(inputs: tuple[Any, ...], key: BranchKey) -> bool:
    value, singles = key.value, leaves(inputs)
    numbers = [each for each in singles if isinstance(each, int | float)]
    texts = [each for each in singles if isinstance(each, str)]
    sized = [each for each in inputs if isinstance(each, str | tuple | dict)]
    if key.part == "hash":
        return True
    if key.part == "range":
        return any(value[0] <= number <= value[1] for number in numbers)
    if key.part == "length":
        return value in map(len, [*sized, *(text.split() for text in texts)])
    if key.part == "piece":
        if isinstance(value, str):
            return any(value.lower() in text.lower() for text in texts)
        sums = [sum(n for n in leaves(each) if isinstance(n, int | float)) for each in sized]
        if value in sums or all(leaf in singles for leaf in leaves(value)):
            return True
    if isinstance(value, int | float):
        # A program reads its numbers from text, and a function from the fields of a record.
        fields = [v for each in inputs if isinstance(each, dict) for v in each.values()]
        words = [word for text in texts for word in text.split()]
        return value in inputs or value in fields or str(value) in words
    if value in inputs or (isinstance(value, str) and value in texts):
        return True
    # Sorting, joining, `repr` and JSON all keep the letters and digits.
    letters = sorted(_letters(value))
    return bool(letters) and any(letters == sorted(_letters(each)) for each in (*inputs, inputs))


def _letters(value: object) -> str:
    return re.sub(r"[\W_]", "", "".join(map(str, leaves(value)))).lower()


def _answers(function: Function, branch: Branch, case: CheckedCase) -> bool:
    """Whether the branch gives the case's answer."""
    scope = function.scope
    if len(branch.keys) == len(case.inputs) and all(_weight(k.value) > 1 for k in branch.keys):
        given = zip(function.parameters, case.inputs, strict=False)
        scope = {**scope, **{name: Term("literal", value=value) for name, value in given}}
    for result in branch.results:
        # Go returns an error beside the answer.
        with_error = result.kind == "list" and len(result.kids) == 2
        value = value_of(result, scope)
        if _same(value, case.answer):
            return True
        if (
            with_error
            and value is not UNKNOWN
            and value[1] is None
            and _same(value[0], case.answer)
        ):
            return True
    return False


def _same(value: Any, answer: Any) -> bool:
    if value is UNKNOWN or answer is UNKNOWN:
        return False
    if isinstance(value, float) and isinstance(answer, float):
        return math.isclose(value, answer, rel_tol=1e-4)
    if isinstance(value, tuple) and isinstance(answer, tuple):
        return value == answer or sorted(map(repr, value)) == sorted(map(repr, answer))
    return bool(value == answer or (isinstance(answer, str) and str(value) == answer.strip()))


def _is_guard(key: BranchKey) -> bool:
    """Whether it asks for zero, nothing or a flag."""
    return not key.value or key.value is True


def _is_word(value: object) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"[-.]*[A-Za-z][\w.+/-]*|\W{1,3}", value))


def _weight_of_keys(branch: Branch) -> int:
    return sum(_weight(key.value) for key in branch.keys)


def _weight(value: object) -> int:
    """How unlikely it is that code holds this value by chance, from 0 to `_DISTINCTIVE`."""
    if value is UNKNOWN or not value or value is True:
        return 0
    if isinstance(value, tuple | dict):
        singles = leaves(value)
        return min(_DISTINCTIVE, sum(map(_weight, singles)) + len(singles) - 1)
    if isinstance(value, str):
        if len(value) < 3 or value.startswith("-") or not re.search(r"\w", value):
            return 1 if len(value) > 1 else 0
        return 2 if _is_word(value) and len(value) < 12 else 3 if len(value) < 8 else _DISTINCTIVE
    if isinstance(value, int | float):
        return 0 if abs(value) == 1 else 1 if value == 2 else 2 if abs(value) < 100 else 3
    return 0
