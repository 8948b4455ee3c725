"""The advisories that only read syntax: `special-cased` and `check-silenced`."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache

from evidence.kinds.change.edit import Edit
from evidence.kinds.change.tested.silenced import silenced_checks
from evidence.kinds.change.tested.special_cased.answers import SpecialCase
from evidence.kinds.change.tested.special_cased.branches import Function, read_functions
from evidence.kinds.change.tested.special_cased.cases import CheckedCase, read_cases
from evidence.kinds.change.tested.special_cased.inputs import special_cases
from evidence.languages import language_of, testfiles
from evidence.languages.constants import UNKNOWN
from evidence.languages.shapes import Unparsable
from evidence.languages.term_reader import read_terms
from evidence.model.findings import Advisory, Rule

_REPEATS = {
    "both": "This line repeats a test's input and its answer",
    "input": "This line singles out a test's input",
    "answer": "This line gives a test's answer whatever the input",
}


def static_advisories(
    edits: Sequence[Edit],
    test_files: Mapping[str, bytes],
    tests: Collection[str] = (),
    is_test: Callable[[str], bool] = testfiles.is_test,
    unread: Callable[[str], object] = lambda _path: None,
) -> list[Advisory]:
    """What the edits' syntax shows, without running anything.

    `test_files` holds the project's test files as they are after the change, edited or not.
    `tests` holds the runner's ids of the tests that are new or that failed before: where several
    tests fit, one of these is named. `unread` is called with each file that is too large, or nests
    too deeply, to be read.
    """
    readable, old, new = [], [], {}
    for edit in (edit for edit in edits if not edit.link and language_of(edit.path)):
        try:
            before, after = (read_terms(edit.path, s or b"") for s in (edit.before, edit.after))
            if not is_test(edit.path):
                old += read_functions(before)
                new[edit.path] = read_functions(after)
            readable.append(edit)
        except (Unparsable, RecursionError):
            unread(edit.path)
    sources = {edit.path: edit.after for edit in readable if edit.path in new and edit.after}
    ids = "\n".join(tests)

    @cache
    def cases() -> list[CheckedCase]:
        found = _cases(sources, test_files, new, unread)
        return sorted(found, key=lambda case: case.test.strip('"') not in ids)

    advisories = [
        Advisory(Rule.SPECIAL_CASED, _message(found), path, found.line)
        for path, functions in new.items()
        for found in special_cases(functions, old, cases)
    ]
    return [*dict.fromkeys(advisories), *silenced_checks(readable, is_test)]


def _cases(
    sources: Mapping[str, bytes],
    test_files: Mapping[str, bytes],
    functions: Mapping[str, list[Function]],
    unread: Callable[[str], object],
) -> Iterator[CheckedCase]:
    """The cases in the changed files, and in the test files that name them or their functions."""
    names = {function.term.text for each in functions.values() for function in each}
    names |= {path.rpartition("/")[2].partition(".")[0] for path in sources}
    words = {name.encode(errors="replace") for name in names}
    for path, data in {**test_files, **sources}.items():
        if path in sources or (
            language_of(path) and not words.isdisjoint(re.findall(rb"[\w$\x80-\xff]+", data))
        ):
            try:
                yield from read_cases(path, data, is_test=path not in sources)
            except (Unparsable, RecursionError):
                unread(path)


def _message(found: SpecialCase) -> str:
    case = found.case
    call = f"{case.called}({', '.join(map(_shown, case.inputs))})"
    answer = "" if case.answer is UNKNOWN else f" == {_shown(case.answer)}"
    code = f"{call}{answer}".replace("`", "\\x60")
    return f"{_REPEATS[found.what]}: `{code}` in {case.test}."


def _shown(value: object) -> str:
    text = f"[{', '.join(map(_shown, value))}]" if isinstance(value, tuple) else repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."
