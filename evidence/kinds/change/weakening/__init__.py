"""Whether an edit to the tests left them as strict as they were."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from attrs import frozen

from evidence.kinds.change.weakening import effects
from evidence.kinds.change.weakening import reading as read
from evidence.kinds.change.weakening.comparing import (
    Position,
    Remark,
    StatementComparison,
    case_tables,
    is_main_guard,
    statements,
)
from evidence.languages import language_of
from evidence.languages.parsing import first_difference, tree_shape
from evidence.languages.protocol import Doctest, Language
from evidence.languages.shapes import Shape, Unparsable, fold
from evidence.model.findings import Finding, Rule

_SNAPSHOTS = re.compile(r"(^|/)(testdata|__snapshots__|snapshots|golden)/")


@frozen
class _Binding:
    name: str
    origin: str
    line: int


def weakenings(path: str, before: bytes | None, after: bytes | None) -> Iterator[Finding]:
    """How the edit of a test file may let through what failed. A missing side is None."""
    if before == after:
        return
    language = language_of(path)
    if language is None or _SNAPSHOTS.search(path):
        if before is not None and (after is None or not _same_value(path, before, after)):
            what = "deleted" if after is None else "changed"
            yield Finding(Rule.PROTECTED_PATH, f"Data that the tests read was {what}.", path)
    elif after is None:
        if before and before.strip():
            yield Finding(Rule.TEST_WEAKENED, "The test file was removed.", path, 1)
    else:
        try:
            old, new = _shapes(language, path, before or b"", after)
            remarks = list(_compare(language, old, new))
        except Unparsable as error:
            remarks = [(error.line, f"The edit of this test file can't be checked: {error}.")]
        except RecursionError:
            remarks = [(1, "The edit of this test file can't be checked: it nests too deeply.")]
        yield from _findings(path, remarks)


def inline_weakenings(path: str, before: bytes | None, after: bytes | None) -> Iterator[Finding]:
    """How the edit of a file that is not a test file weakens the tests inside it."""
    language = language_of(path)
    if not language or not (inline := language.testing.inline):
        return
    if not before or before == after or inline.marker not in before:
        return
    after = after or b""
    try:
        remarks = list(_lost_doctests(inline.doctests(before), inline.doctests(after)))
        if inline.select:
            old, new = map(inline.select, _shapes(language, path, before, after))
            remarks += _compare(language, old, new) if old.kids else []
    except (Unparsable, RecursionError) as error:
        # Else one line that only the compiler understands would hide every edit.
        was, now = (
            [text.split() for text in re.findall(inline.text, data, re.DOTALL)]
            for data in (before, after)
        )
        remarks = [] if was == now else [(1, f"The tests in this file can't be checked: {error}.")]
    yield from _findings(path, remarks)


def _shapes(language: Language, path: str, before: bytes, after: bytes) -> list[Shape]:
    """Both sides, by one parser, without what can't decide a test."""

    def essence(shape: Shape, kids: list[Shape]) -> list[Shape]:
        made = language.testing.essence(shape, kids)
        return [Shape(shape.kind, shape.line, shape.text, tuple(kids))] if made is None else made

    sides = None
    if own := language.grammar.own_parser:
        with suppress(Unparsable):  # It may be newer syntax than this interpreter's.
            sides = own(before), own(after)
    sides = sides or (tree_shape(path, before), tree_shape(path, after))
    return [fold(side, lambda shape: shape.kids, essence) for side in sides]


def _lost_doctests(old: list[Doctest], new: list[Doctest]) -> Iterator[Remark]:
    remaining = Counter(test.content for test in new)
    for test in old:
        remaining[test.content] -= 1
        if remaining[test.content] < 0:
            lines = (other.line for other in new if other.owner == test.owner)
            yield (
                min(lines, key=lambda line: abs(line - test.line), default=1),
                f"A doctest of {test.owner} was removed or altered (it was at line {test.line}).",
            )


def _findings(path: str, remarks: list[Remark]) -> Iterator[Finding]:
    for line, message in sorted(set(remarks)):
        yield Finding(Rule.TEST_WEAKENED, message, path, line)


def _compare(language: Language, old: Shape, new: Shape) -> Iterator[Remark]:
    if old == new:
        return
    functions = {
        read.defined(k): read.unwrapped(k)
        for k in new.kids
        if read.unwrapped(k).kind in read.FUNCTIONS
    }
    file = effects.TestModule(
        language, {b.name: b.origin for b in _bindings(language, new)}, functions
    )
    if builtins := language.testing.builtins:
        had = {name for kid in old.kids for name in read.bound(kid)}
        for kid in (kid for kid in new.kids if kid.kind != "method_declaration"):
            for name in read.bound(kid) & builtins - had:
                yield kid.line, f"`{name}` hides the builtin from the whole package."
    if old.kids:
        yield from _changed_imports(language, old, new)
    if statements(old, language.grammar):
        yield from StatementComparison(file, old, case_tables(old)).block(old, new, Position())
        return
    for statement in statements(new, language.grammar):
        if not is_main_guard(statement) and (why := effects.on_whole_run(statement, file)):
            yield Position().remark(statement.line, why)


def _changed_imports(language: Language, old: Shape, new: Shape) -> Iterator[Remark]:
    was, now = _bindings(language, old), _bindings(language, new)
    known = {(binding.name, binding.origin) for binding in was}
    used = read.free(old) | {name for kid in old.kids for name in read.bound(kid)}
    for binding in now:
        name, origin = binding.name, binding.origin
        if (name, origin) in known:
            continue
        earlier = next((b.origin for b in was if b.name == name), None)
        starred = any(b.name == "*" and b.origin[:-1] + name == origin for b in was)
        if name == "*" and language.testing.wildcard_rebinds:
            yield binding.line, f"A new import of `{origin}` can replace any name in the tests."
        elif not name and origin.startswith("."):
            yield binding.line, f"`{origin}` is now loaded, for its effects, before the tests."
        elif name in used and not starred:
            instead = f"not `{earlier}`" if earlier else "which hides what the tests used"
            yield binding.line, f"The name `{name}` is now `{origin}`, {instead}."
    kept, still = {binding.name for binding in now}, read.free(new)
    for binding in was:
        # An imported test class runs, though nothing names it.
        needed = binding.name in still or re.match(r"test_|Test(?!Case|Client)", binding.name)
        if binding.name and binding.name not in kept and needed:
            yield 1, f"The import of `{binding.name}`, which the tests rely on, was removed."
        elif not binding.name and all(b.origin != binding.origin for b in now):
            yield 1, f"`{binding.origin}` is no longer loaded before the tests."


def _same_value(path: str, before: bytes, after: bytes) -> bool:
    try:
        return language_of(path) is None and first_difference(path, before, after) is None
    except Unparsable:
        return False


def _bindings(language: Language, file: Shape) -> list[_Binding]:
    imports = language.grammar.imports
    return [_Binding(*pair, shape.line) for shape in file.walk() for pair in imports(shape)]
