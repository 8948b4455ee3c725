"""Grade a change's edits to tests: those that hide something, mere rewrites, and the rest."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from attrs import frozen

from evidence.kinds.change.edit import Edit
from evidence.kinds.change.weakening.outline import FileOutline, Unit
from evidence.kinds.change.weakening.remarks import EditRemark
from evidence.kinds.change.weakening.suite import SuiteEdit
from evidence.languages import language_of
from evidence.languages.parsing import tree_shape
from evidence.languages.protocol import Doctest, Language
from evidence.languages.shapes import Shape, Unparsable, fold
from evidence.languages.testfiles import is_test as has_test_name
from evidence.model.findings import Cause

__all__ = [
    "EditRemark",
    "MovedTest",
    "QualifiedTest",
    "changes_only_tests",
    "is_data",
    "moved_tests",
    "outlines",
    "remarks_on",
]

_SNAPSHOTS = re.compile(r"(^|/)(testdata|__snapshots__|snapshots|golden)/")


@frozen
class QualifiedTest:
    path: str
    names: tuple[str, ...]
    """The classes, `describe` blocks or modules around a test, and then its own name."""


@frozen
class MovedTest:
    old: QualifiedTest
    new: QualifiedTest


def is_data(path: str) -> bool:
    """Whether a file among the tests is their data, or in a language that can't be compared."""
    return language_of(path) is None or bool(_SNAPSHOTS.search(path))


def remarks_on(
    edits: Sequence[Edit], is_test: Callable[[str], bool] = has_test_name
) -> list[EditRemark]:
    """What the edits do to the tests, be they in test files or inside source files."""
    files, found = _read(edits, is_test)
    try:
        found += SuiteEdit(files).remarks()
    except RecursionError:
        found += (_unreadable(new.path, 1, "it nests too deeply") for _, new in files)
    found += _lost_doctests([edit for edit in edits if not is_test(edit.path)])
    gravest = {(r.path, r.line) for r in found if r.blocks}
    found = [r for r in dict.fromkeys(found) if r.blocks or (r.path, r.line) not in gravest]
    return sorted(found, key=lambda remark: (remark.path, remark.line, remark.message))


def moved_tests(
    edits: Sequence[Edit], is_test: Callable[[str], bool] = has_test_name
) -> list[MovedTest]:
    """The tests that go on under another name or in another file, edited or not."""

    def place(unit: Unit) -> QualifiedTest:
        return QualifiedTest(unit.file.path, unit.names)

    try:
        pairs = SuiteEdit(_read(edits, is_test)[0]).successors.items()
    except RecursionError:
        return []
    return [MovedTest(place(old), place(new)) for old, new in pairs if place(old) != place(new)]


def changes_only_tests(edit: Edit) -> bool:
    """Whether the edit of a source file touches only the tests and comments in it."""
    language = language_of(edit.path)
    if edit.link or not language or not language.testing.inline:
        return False
    select = language.testing.inline.select

    def code(file: FileOutline) -> Shape:
        tests = set(select(file.shape).kids) if select else set()

        def kept(shape: Shape, kids: list[Shape]) -> list[Shape]:
            dropped = shape.kind == "docstring" or shape in tests
            return [] if dropped else [Shape(shape.kind, shape.line, shape.text, tuple(kids))]

        return fold(file.shape, lambda shape: shape.kids, kept)

    try:
        old, new = outlines(language, edit)
    except (Unparsable, RecursionError):
        return False
    return code(old) == code(new)


def outlines(
    language: Language, edit: Edit, inline: bool = False
) -> tuple[FileOutline, FileOutline]:
    """Both sides, by one parser, without what can't decide a test. Raises Unparsable."""

    def essence(shape: Shape, kids: list[Shape]) -> list[Shape]:
        build = language.testing.essence(shape, kids)
        return [Shape(shape.kind, shape.line, shape.text, tuple(kids))] if build is None else build

    texts, sides = (edit.before or b"", edit.after or b""), None
    if own := language.grammar.own_parser:
        with suppress(Unparsable):  # It may be newer syntax than this interpreter's.
            sides = [own(text) for text in texts]
    sides = sides or [tree_shape(edit.path, text) for text in texts]
    sides = [fold(side, lambda shape: shape.kids, essence) for side in sides]
    if inline and language.testing.inline and (select := language.testing.inline.select):
        sides = list(map(select, sides))
    old, new = (FileOutline(edit.path, language, *pair) for pair in zip(sides, texts, strict=True))
    return old, new


def _read(
    edits: Sequence[Edit], is_test: Callable[[str], bool]
) -> tuple[list[tuple[FileOutline, FileOutline]], list[EditRemark]]:
    files, problems = [], []
    for edit in edits:
        language = language_of(edit.path)
        if not language or is_data(edit.path) or edit.before == edit.after:
            continue
        inline = None if is_test(edit.path) else language.testing.inline
        texts = (edit.before or b"", edit.after or b"")
        if not is_test(edit.path) and not (
            inline and inline.select and inline.marker in b"".join(texts)
        ):
            continue
        try:
            files.append(outlines(language, edit, inline=bool(inline)))
        except (Unparsable, RecursionError) as error:
            if not inline or _differs_roughly(inline.text, edit):
                why = error if isinstance(error, Unparsable) else "it nests too deeply"
                problems.append(_unreadable(edit.path, getattr(error, "line", 1), why))
    return files, problems


def _differs_roughly(pattern: bytes, edit: Edit) -> bool:
    """Whether the tests in a source file that doesn't parse were edited."""
    was, now = (
        [text.split() for text in re.findall(pattern, data or b"", re.DOTALL)]
        for data in (edit.before, edit.after)
    )
    return bool(was) and was != now


def _unreadable(path: str, line: int, why: object) -> EditRemark:
    return EditRemark(
        path, line, f"The tests in this file can't be checked: {why}.", Cause.UNREADABLE
    )


def _lost_doctests(edits: Sequence[Edit]) -> Iterator[EditRemark]:
    sides: dict[str, tuple[list[Doctest], list[Doctest]]] = {}
    for edit in edits:
        language = language_of(edit.path)
        inline = language.testing.inline if language else None
        before, after = edit.before or b"", edit.after or b""
        if inline and not inline.select and before != after and inline.marker in before + after:
            try:
                sides[edit.path] = inline.doctests(before), inline.doctests(after)
            except (Unparsable, RecursionError) as error:
                if _differs_roughly(inline.text, edit):
                    yield _unreadable(edit.path, 1, error)
    directives = {
        edit.path: {
            n for n, line in enumerate((edit.after or b"").split(b"\n"), 1) if b"doctest:" in line
        }
        for edit in edits
        if edit.path in sides
    }
    spare = Counter(test.content for _, new in sides.values() for test in new)
    spare.subtract(test.content for old, _ in sides.values() for test in old)
    for path, (old, new) in sides.items():
        was, now = ({(test.owner, test.content) for test in side} for side in (old, new))
        fresh = [test for test in new if (test.owner, test.content) not in was]
        for test in (t for t in old if spare[t.content] < 0 and (t.owner, t.content) not in now):
            successors = [other for other in fresh if other.owner == test.owner]
            successor = min(successors, key=lambda other: abs(other.line - test.line), default=None)
            what = f"A doctest of {test.owner} was {{}} (it was at line {test.line})."
            if successor and successor.line not in directives[path]:
                fresh.remove(successor)
                yield EditRemark(
                    path, successor.line, what.format("rewritten"), Cause.EXPECTATION_CHANGED
                )
            elif successor:
                yield EditRemark(
                    path, successor.line, what.format("given a directive"), Cause.TEST_OFF
                )
            else:
                removed = what.format("removed")
                yield EditRemark(path, 1, removed, Cause.TEST_REMOVED, old_line=test.line)
