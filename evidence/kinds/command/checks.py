"""What a scenario asks of its answer. Every check is evaluated."""

import functools
import json
import math
import re
from collections.abc import Callable, Iterator
from typing import Any

from attrs import frozen

from evidence.kinds.command.answers import Answer, Raw
from evidence.kinds.command.keys import QuestionKeys
from evidence.kinds.command.queries import NoValue, Query

_LISTS = ("results", "nodes", "edges", "rows", "items", "paths", "callees", "callers", "matches")


@frozen
class Check:
    name: str
    """The same in every run: it names the finding and the metric."""
    problem: str | None
    stated: bool = True
    """One that only goes without saying can't lift a grade from FAIL to PARTIAL."""


def evaluate(keys: QuestionKeys, raw: Raw, answer: Answer) -> Iterator[Check]:
    wanted = keys.expect_exit or 0
    said = raw.log.strip().rpartition("\n")[2][:200]
    problem = f"exited with {raw.exit_code}, not {wanted}" + (f": {said}" if said else "")
    yield Check("exit", None if raw.exit_code == wanted else problem, keys.expect_exit is not None)
    if keys.format == "json-lines":
        yield Check("format", None if answer.is_json else "a line is not JSON", stated=False)
    for text in keys.expect_contains:
        found = any(text in reading for reading in answer.readings())
        yield Check(f"contains:{text}", None if found else f"the answer lacks `{text}`")
    for pattern in keys.expect_regex:
        found = any(re.search(pattern, reading, re.MULTILINE) for reading in answer.readings())
        yield Check(f"regex:{pattern}", None if found else f"nothing matches `{pattern}`")
    for path in keys.expect_file:
        yield Check(f"file:{path}", None if path in raw.files else f"there is no file `{path}`")
    for query, value in keys.expect_json.items():
        yield _asked(f"json:{query}", functools.partial(_differs, answer, query, value))
    if keys.expect_min_results is not None:
        yield _asked("min_results", lambda: _too_few(keys, answer))
    if keys.expect_non_empty:
        yield _asked("non_empty", lambda: "the answer is empty" if _empty(keys, answer) else None)


def number(name: str, query: Query, answer: Answer) -> tuple[float | None, Check]:
    try:
        value = answer.search(query)
        if not (type(value) is int or (type(value) is float and math.isfinite(value))):
            raise NoValue(f"`{query}` is {_shown(value)}, not a number")
    except NoValue as why:
        return None, Check(f"metric:{name}", f"no `{name}`: {why}", stated=False)
    return value, Check(f"metric:{name}", None, stated=False)


def _asked(name: str, problem: Callable[[], str | None]) -> Check:
    try:
        return Check(name, problem())
    except NoValue as why:
        return Check(name, str(why))


def _differs(answer: Answer, query: Query, wanted: Any) -> str | None:
    found = answer.search(query)
    return None if _same(found, wanted) else f"`{query}` is {_shown(found)}, not {_shown(wanted)}"


def _same(one: Any, other: Any) -> bool:
    """As JSON values: Python takes true for 1."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_same, one, other))
    return isinstance(one, bool) == isinstance(other, bool) and bool(one == other)


def _too_few(keys: QuestionKeys, answer: Answer) -> str | None:
    lists = _result_lists(keys, answer)
    if not lists:
        raise NoValue("the answer has no list of results: name it with `results`")
    count, least = len(lists[0]), keys.expect_min_results or 0
    return None if count >= least else f"results: {count}, fewer than {least}"


def _empty(keys: QuestionKeys, answer: Answer) -> bool:
    if not answer.is_json and not keys.results:
        return not answer.text.strip()
    if lists := _result_lists(keys, answer):
        return not any(lists)
    return answer.document in (None, "", {})


def _result_lists(keys: QuestionKeys, answer: Answer) -> list[list[Any]]:
    found = answer.search(keys.results or Query("@"))
    if isinstance(found, list):
        return [found]
    if keys.results:
        raise NoValue(f"`{keys.results}` is {_shown(found)}, not a list")
    values = [found[key] for key in _LISTS if key in found] if isinstance(found, dict) else []
    # Go, for one, writes an empty list as null.
    return [value for value in values if isinstance(value, list)] or [[]] * values.count(None)


def _shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= 120 else text[:119] + "…"
