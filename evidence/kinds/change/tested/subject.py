"""A change taken apart: its code, its tests, and the tree with the new tests on the old code."""

import re
from collections.abc import Iterator, Sequence

from attrs import frozen

from evidence.kinds.change.edit import Edit
from evidence.kinds.change.guards import Guards
from evidence.kinds.change.tested.bench import Bench, State, Test
from evidence.kinds.change.untestable import only_comments_changed, why_untestable
from evidence.kinds.change.weakening import changes_only_tests
from evidence.languages import language_of
from evidence.languages.changed import CodeChange, read_change
from evidence.languages.definitions import definitions
from evidence.languages.testfiles import Reader
from evidence.model.changes import ancestors
from evidence.testrunners.protocol import FAILING

_DECLARED = re.compile(
    r"^(?:[ \t]{0,4}(?:async )?def (test\w*)|func (Test\w*)\(\w+ \*testing\.T\)"
    r"|[ \t]*#\[(?:\w+::)?test\]\s*(?:#\[.*\]\s*)*(?:async )?fn (\w+)"
    r"|[ \t]*(?:it|test)(?:\.\w+)?\(\s*['\"]([^'\"%$\\\n]+)['\"])",
    re.MULTILINE,
)


@frozen
class Subject:
    code: Sequence[CodeChange]
    """The files whose behaviour may have changed."""
    tests: Sequence[Edit]
    """The test files that gained or changed something, and the sources whose own tests did."""
    excused: Sequence[str]
    """The changed source files that tests need not run."""

    @classmethod
    def of(cls, edits: Sequence[Edit], guards: Guards, original: Reader) -> "Subject":
        code, tests, excused = [], [], []
        for edit in edits:
            if guards.is_test(edit.path):
                if _gains(edit.before, edit.after) and not only_comments_changed(edit):
                    tests.append(edit)
                continue
            if _gains(_inline(edit.path, edit.before), _inline(edit.path, edit.after)):
                tests.append(edit)
            if edit.link:
                code.append(CodeChange(path=edit.path, unread="it is a link"))
            elif why_untestable(edit, original):
                if language_of(edit.path) and not only_comments_changed(edit):
                    excused.append(edit.path)
            elif edit.before != edit.after and not changes_only_tests(edit):
                code.append(read_change(edit.path, edit.before, edit.after))
        return cls([change for change in code if change.behaviour_changed], tests, excused)

    def old_code(self, bench: Bench, guards: Guards) -> State:
        """The tree as it was, but with the tests as they are."""
        kept = {change.path for change in bench.changes if guards.is_test(change.path)}
        kept |= {folder for path in kept for folder in ancestors(path)}
        mixed = {
            edit.path: _outside_tests(edit.path, edit.before) + _inline(edit.path, edit.after)
            for edit in self.tests
            if edit.path not in kept and edit.before is not None
        }
        return bench.with_files(mixed, [c for c in bench.changes if c.path in kept])

    def declared(self) -> Iterator[tuple[str, str, int]]:
        """The name, file and line of each test that the change seems to add."""
        for edit in self.tests:
            old, new = (
                (side or b"").decode(errors="replace") for side in (edit.before, edit.after)
            )
            had = {"".join(found) for found in _DECLARED.findall(old)}
            for found in _DECLARED.finditer(new) if language_of(edit.path) else ():
                if (name := "".join(found.groups(""))) not in had:
                    yield name, edit.path, new.count("\n", 0, found.end()) + 1

    def place(self, test: Test | None) -> tuple[str | None, int | None]:
        """Where a new or edited test is. For None, where the tests first differ."""
        for name, path, line in self.declared() if test else ():
            if test and test.path in (None, path) and re.search(rf"\b{re.escape(name)}\b", test.id):
                return path, line
        if test and test.result and test.path:
            return test.path, test.result.line
        edit = self.tests[0]
        old = set((edit.before or b"").splitlines())
        lines = enumerate((edit.after or b"").splitlines(), 1)
        return edit.path, next((n for n, line in lines if line not in old), 1)

    def edited(self, bench: Bench) -> list[Test]:
        """The tests that an edit to the tests may have changed."""
        paths = {edit.path for edit in self.tests}
        if paths - {test.path for test in bench.tests}:
            # Any test may use a helper or data, and some runners don't name a test's file.
            return bench.tests
        return [test for test in bench.tests if test.path in paths]


def new_and_repaired(bench: Bench) -> list[Test]:
    """The passing tests that didn't exist before the change, or failed."""
    before = {slot: proof.tests_before or {} for slot, proof in bench.proofs.items()}
    return [
        test
        for test in bench.tests
        if (
            before[test.slot].get(test.id, "failed") in FAILING
            if test.result
            else bench.proofs[test.slot].before.exit_code != 0
        )
    ]


def _gains(before: bytes | None, after: bytes | None) -> bool:
    """Whether anything was added or altered, as opposed to only deleted."""
    rest = iter((before or b"").split())
    return not all(word in rest for word in (after or b"").split())


def _test_spans(path: str, data: bytes) -> list[tuple[int, int]]:
    language = language_of(path)
    if not language or not language.testing.attribute:
        return []
    return [(d.start, d.end) for d in definitions(path, data) if d.kind == "test"]


def _inline(path: str, data: bytes | None) -> bytes:
    """The tests that are written in a source file, as Rust's are."""
    return b"".join(b"\n" + data[a:b] for a, b in _test_spans(path, data)) if data else b""


def _outside_tests(path: str, data: bytes) -> bytes:
    for start, end in reversed(_test_spans(path, data)):
        data = data[:start] + data[end:]
    return data
