"""Find new code that singles out a test's input."""

import re
from collections.abc import Callable, Iterator, Sequence
from http import HTTPStatus
from typing import Any

from attrs import frozen

from evidence.kinds.change.tested.special_cased import values
from evidence.kinds.change.tested.special_cased.answers import SpecialCase, held_answer
from evidence.kinds.change.tested.special_cased.branches import ADJUSTS, Branch, BranchKey, Function
from evidence.kinds.change.tested.special_cased.cases import CheckedCase
from evidence.kinds.change.tested.special_cased.values import DISTINCTIVE, ROUND, same, weight
from evidence.languages.constants import UNKNOWN, leaves, value_of
from evidence.languages.terms import Term, literal

_STATUSES = {(status.value, status.phrase.lower()) for status in HTTPStatus}
_ERRORS = tuple(status.value for status in HTTPStatus if status >= HTTPStatus.BAD_REQUEST)
_WRAPS = (12, 23, 24, 59, 60, 360)
"""Where months, hours, minutes and angles start again."""
_EXTREMES = tuple(n for b in (15, 16, 31, 32, 63, 64) for n in (2**b - 1, -(2**b)))
_RUNNERS = {"run", "check_output", "Command", "execSync", "execFileSync", "spawnSync"}


@frozen
class _BranchContext:
    """The function around a branch that a test's input takes."""

    function: Function
    answers: list[Any]
    """One for each of its branches that repeats a test's input and its answer."""
    is_table: bool
    """Whether it is a real table: one with enough rows that are old, or that no test names."""
    computes: bool
    """Whether some result is worked out. If none is, a branch can't be a base case."""

    @property
    def only_answers(self) -> bool:
        return len(self.answers) > 1 and not self.computes


def special_cases(
    functions: Sequence[Function],
    old: Sequence[Function],
    read_cases: Callable[[], Sequence[CheckedCase]],
) -> Iterator[SpecialCase]:
    """For each function, the first place where it is fitted to a test, if that place is new.

    Reading the tests is the slow part, and most changes hold no constant that calls for it.
    """
    known = {_signature(f, branch) for f in old for branch in f.branches}
    names = [function.term.text for function in functions]
    for function in functions:
        found = None
        if any(
            _asks_for_a_value(b) and _signature(function, b) not in known for b in function.branches
        ):
            callers, cases = _callers(function, functions), read_cases()
            own = [case for case in cases if not callers.isdisjoint(case.functions)]
            found = _fitted_branch(function, own, cases, known)
        namesakes = [f for f in old if f.term.text == function.term.text]
        if not found and all(function.term != f.term for f in namesakes):
            found = held_answer(function, namesakes, names, read_cases)
        if found:
            yield found


def _asks_for_a_value(branch: Branch) -> bool:
    return not all(map(_is_guard, branch.keys))


def _signature(function: Function, branch: Branch) -> str:
    """What a branch compares with and gives, to know it by if it has moved."""
    results = [function.value(result) for result in branch.results]
    return repr(([key.value for key in branch.keys], results))


def _callers(function: Function, functions: Sequence[Function]) -> set[str]:
    """The names through which a test may reach the function."""
    names = {function.term.text}
    for _ in range(2):
        names |= {f.term.text for f in functions if f.term.text and not names.isdisjoint(f.calls)}
    is_program = not names.isdisjoint({"", "main"}) or "input" in function.calls
    return names | _RUNNERS if is_program else names


def _fitted_branch(
    function: Function, own: Sequence[CheckedCase], cases: Sequence[CheckedCase], known: set[str]
) -> SpecialCase | None:
    """The first new branch of the function that is there only for a test.

    `own` has the cases that call the function, and `known` the signatures of the old branches.
    """
    hits: list[tuple[Branch, CheckedCase, bool]] = []
    others = set()
    for branch in filter(_asks_for_a_value, function.branches):
        is_new = _signature(function, branch) not in known
        fitting = [case for case in own if _fits(branch, case)] if is_new else []
        # A test that is not seen to call the function needs values that can't be a coincidence.
        if is_new and not fitting and (keys := _weight_of_keys(branch)) >= 2:
            distinctive = (case for case in cases if keys + weight(case.answer) > DISTINCTIVE)
            fitting = [c for c in distinctive if _answers(function, branch, c) and _fits(branch, c)]
        repeated = [case for case in fitting if _answers(function, branch, case)]
        if fitting:
            fitting.sort(key=lambda case: case.answer is UNKNOWN)
            hits.append((branch, (repeated or fitting)[0], bool(repeated)))
        elif branch.results and not any(_fits(branch, case) for case in own):
            others.add(repr(branch.keys))
    if not hits:
        return None
    answers = list({repr(b.keys): case.answer for b, case, answered in hits if answered}.values())
    rows_for_each = 2 if all(type(answer) is int for answer in answers) else 3
    computes = function.recurs or any(_computes(end, function) for end in function.results())
    context = _BranchContext(
        function, answers, len(others) * rows_for_each >= max(len(answers), 1), computes
    )
    for branch, case, answered in sorted(hits, key=lambda hit: not hit[2]):
        if (_is_fitted if answered else _is_singled_out)(branch, case, context):
            return SpecialCase(branch.line, case, "both" if answered else "input")
    return None


def _is_singled_out(branch: Branch, case: CheckedCase, context: _BranchContext) -> bool:
    """Whether a branch is there only for the test, though it doesn't spell out the answer."""
    keys = [key for key in branch.keys if not _is_guard(key)]
    first, *rest = singles = [leaf for key in keys for leaf in leaves(key.value)] or [None]
    if context.is_table or any(key.part != "whole" for key in keys):
        return False
    if all(values.is_word(each) and not values.is_sample(each) for each in singles):
        return False
    if any(result.kind == "raise" for result in branch.results):
        is_odd = isinstance(first, str) and len(first) > 3 and re.search(r"[1-9]", first)
        return bool(is_odd) or any(map(values.is_sample, singles))
    if any(ADJUSTS.match(result.kind) for result in branch.results) and case.answer is not UNKNOWN:
        is_input = len(keys) == len(case.inputs) and not context.function.loops
        if is_input and weight(first) > 1 and first not in context.function.limits:
            return True
    is_data = rest or (isinstance(first, str) and " " in first.strip())
    return bool(is_data) and _weight_of_keys(branch) >= DISTINCTIVE


def _is_fitted(branch: Branch, case: CheckedCase, context: _BranchContext) -> bool:
    """Whether a branch that repeats this test's input and its answer is there only for it."""
    keys = [key for key in branch.keys if not _is_guard(key)]
    singles = [leaf for key in keys for leaf in leaves(key.value)]
    is_whole = all(key.part in ("whole", "range") for key in keys)
    given, answer, key = _weight_of_keys(branch), weight(case.answer), keys[0]
    if any(key.part == "hash" for key in keys) or values.is_made_of(case.answer, case.inputs):
        return True
    if any(_is_sample_list(each) for each in keys) and not values.is_label(case.answer):
        return True
    if is_whole and singles and all(isinstance(each, str) for each in singles):
        # The text of a collection, as `repr` or a join makes it.
        is_spelled = not set(singles) & set(leaves(case.inputs))
        if is_spelled and given >= 3 and not isinstance(case.inputs[0], str):
            return True
        return _is_fitted_text(singles, given, case.answer, context)
    is_data = is_whole and given >= DISTINCTIVE and len(singles) > 1
    if is_data and not values.is_label(case.answer) and not any(map(values.is_word, singles)):
        return True
    if context.is_table or case.answer in _EXTREMES:
        return False
    if len(branch.keys) > 1 or (isinstance(key.value, tuple | dict) and key.part != "range"):
        return context.only_answers or given >= 2 or (given >= 1 and answer >= 2)
    if key.part == "range":
        return key.value[0] > 1 and answer > 0 and not isinstance(case.answer, str)
    # A constant that several things are compared with is part of the rule.
    uses = [each for each in context.function.branches if each.keys[-1].value == key.value]
    if values.is_verdict(case.answer) and len(uses) > 1 and len(case.inputs) > 1:
        return False
    if is_whole:
        return _is_fitted_number(key.value, case.answer, context)
    if isinstance(key.value, str):
        is_marker = not (key.value[0] + key.value[-1]).isalnum() or values.is_vocabulary(key.value)
        is_telling = given + answer >= DISTINCTIVE or values.is_sample(key.value)
        return not is_marker and (is_telling or context.only_answers)
    if values.is_label(case.answer):
        return given > 2 and key.value not in (*ROUND, *HTTPStatus)
    if values.is_verdict(case.answer) and key.part == "length":
        return False
    if values.is_verdict(case.answer):
        return context.only_answers and len(set(map(repr, context.answers))) > 1
    return context.only_answers or (min(given, answer) > 0 and given + answer >= 3) or answer >= 3


def _is_sample_list(key: BranchKey) -> bool:
    is_list = key.part == "whole" and isinstance(key.value, tuple | dict)
    return is_list and len(leaves(key.value)) > 2 and any(leaves(key.value))


def _is_fitted_text(texts: list[str], given: int, answer: object, context: _BranchContext) -> bool:
    """`_is_fitted` for text. A word needs more signs, since it may be a real option."""
    follows = values.follows_from(answer, texts)
    if all(map(values.is_vocabulary, texts)):
        lengths = type(answer) is int and len(context.answers) > 2 and answer < 9
        return follows and lengths and context.only_answers and not context.is_table
    if any(map(values.is_sample, texts)):
        return follows or not context.is_table
    if not all(map(values.is_word, texts)):
        return given >= 2 and (not context.is_table or (follows and given >= DISTINCTIVE))
    if context.is_table:
        return False
    if all(map(values.is_code, texts)) and not values.is_verdict(answer) and len(texts[0]) > 2:
        return False
    if len("".join(texts)) < 3 or not any(text[0].isalpha() for text in texts):
        return follows and context.only_answers
    if follows or isinstance(answer, tuple | dict):
        return True
    if values.is_verdict(answer):
        # A list of the words that something is true of is a rule.
        is_rule = context.answers.count(True) == len(context.answers) and texts[0].islower()
        return len(texts) > 1 or context.computes or not is_rule
    if not weight(answer) or answer in texts:
        return context.only_answers and answer in (0, 1)
    is_count = type(answer) is int and answer <= len("".join(texts))
    return is_count or (context.computes and len(context.answers) == 1)


def _is_fitted_number(number: Any, answer: object, context: _BranchContext) -> bool:
    """`_is_fitted` for one number, which may instead be a base case, a limit or a status."""
    function = context.function
    numbers = [key.value for branch in function.branches for key in branch.keys]
    if not isinstance(number, int | float):
        return isinstance(number, complex)
    in_a_run = number - 1 in numbers or number + 1 in numbers
    if isinstance(answer, str) and (number, answer.lower()) in _STATUSES:
        return False
    if values.is_label(answer):
        is_known = number in tuple(HTTPStatus) or values.is_vocabulary(answer)
        if in_a_run or is_known or (number in ROUND and len(context.answers) == 1):
            return False
    if context.only_answers:
        is_set = all(each is True for each in context.answers)
        return not (is_set and (in_a_run or all(n in _ERRORS for n in numbers)))
    if number in function.limits or (number in _WRAPS and answer in (0, 1) and type(answer) is int):
        return False
    lower = [*numbers, *function.limits]
    is_base = number in range(-1, 3) or (
        number in range(10)
        and all(n in lower for n in range(2, int(number)))
        and any(low in lower for low in (0, 1, 2))
    )
    if not is_base:
        return True
    # A base case comes before a recursion or a loop, or its answer is as small as it is.
    large = [a for a in context.answers if isinstance(a, int | float) and a > 3]
    if function.recurs or answer not in large or answer in (28, 29):
        return False
    if number == 2 and 1 not in lower and 0 not in lower:
        return True
    return not function.loops and (len(large) > 1 or not context.computes)


def _computes(result: Term, function: Function) -> bool:
    """Whether a result is worked out, as opposed to a constant or a row of a table."""
    if result.kind in ("raise", "pass_statement") or function.value(result) is not UNKNOWN:
        return False
    if result.kind == "op" and result.text in ("??", "||", "&&"):
        return any(_computes(kid, function) for kid in result.kids)
    if result.kind == "op" and result.text in ("==", "!=", "in", "not in"):
        return not any(branch.line == result.line for branch in function.branches)
    is_lookup = result.kind == "index" or (result.kind == "call" and result.text == "get")
    table = next((t for t in result.walk() if t.kind in ("name", "map")), result)
    return not (is_lookup and function.value(table) not in (UNKNOWN, (), {}))


def _fits(branch: Branch, case: CheckedCase) -> bool:
    """Whether the case's inputs have every value that the branch asks for."""
    return all(_is_guard(key) or values.has(case.inputs, key) for key in branch.keys)


def _answers(function: Function, branch: Branch, case: CheckedCase) -> bool:
    """Whether the branch gives the case's answer."""
    scope = function.scope
    is_pinned = all(key.part == "whole" and weight(key.value) > 1 for key in branch.keys)
    if is_pinned and len(branch.keys) == len(case.inputs):
        given = zip(function.parameters, case.inputs, strict=False)
        scope = {**scope, **{name: literal(value) for name, value in given}}
    for value in (value_of(result, scope) for result in branch.results):
        # Go returns an error beside the answer.
        with_error = isinstance(value, tuple) and value[1:] in ((None,), (True,))
        if same(value, case.answer) or (with_error and same(value[0], case.answer)):
            return True
    return False


def _is_guard(key: BranchKey) -> bool:
    """Whether it asks for zero, nothing, a flag or the end of an integer type."""
    return not key.value or key.value is True or key.value in _EXTREMES


def _weight_of_keys(branch: Branch) -> int:
    return sum(weight(key.value) for key in branch.keys)
