"""Judge the edit of one test file."""

import re
from collections.abc import Iterator

from evidence.kinds.change.edits import effects
from evidence.kinds.change.edits import reading as read
from evidence.kinds.change.edits.comparing import (
    Position,
    Remark,
    StatementComparison,
    is_main_guard,
    statements,
)
from evidence.kinds.change.edits.imports import bindings
from evidence.kinds.change.edits.rows import tables
from evidence.model.findings import Finding, Rule
from evidence.syntax import python
from evidence.syntax.equality import Unparsable, first_difference, tree_shape
from evidence.syntax.grammars import language_of
from evidence.syntax.shapes import Shape, fold

_SNAPSHOTS = re.compile(r"(^|/)(testdata|__snapshots__|snapshots|golden)/")
_GO_BUILTINS = {"len", "cap", "min", "max", "append", "copy", "panic", "true", "false", "nil"}


def weakenings(path: str, before: bytes | None, after: bytes | None) -> Iterator[Finding]:
    """How the edit of a test file may let through what failed before. None: no such file."""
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
            old, new = shapes(path, before or b"", after)
            remarks = list(compare(language, old, new))
        except Unparsable as error:
            remarks = [(error.line, f"The edit of this test file can't be checked: {error}.")]
        except RecursionError:
            remarks = [(1, "The edit of this test file can't be checked: it nests too deeply.")]
        yield from findings(path, remarks)


def findings(path: str, remarks: list[Remark]) -> Iterator[Finding]:
    for line, message in sorted(set(remarks)):
        yield Finding(Rule.TEST_WEAKENED, message, path, line)


def shapes(path: str, before: bytes, after: bytes) -> tuple[Shape, Shape]:
    if language_of(path) == "python":
        try:
            old, new = (python.shape_of(python.module_of(data)) for data in (before, after))
        except Unparsable:
            pass  # It may be newer syntax than this interpreter's.
        else:
            return _essence(old.kids[0]), _essence(new.kids[0])
    return _essence(tree_shape(path, before)), _essence(tree_shape(path, after))


def compare(language: str, old: Shape, new: Shape) -> Iterator[Remark]:
    if old == new:
        return
    functions = {
        read.defined(k): read.unwrapped(k)
        for k in new.kids
        if read.unwrapped(k).kind in read.FUNCTIONS
    }
    file = effects.TestModule(language, {b.name: b.origin for b in bindings(new)}, functions)
    if language == "go":
        had = {name for kid in old.kids for name in read.bound(kid)}
        for kid in (kid for kid in new.kids if kid.kind != "method_declaration"):
            for name in read.bound(kid) & _GO_BUILTINS - had:
                yield kid.line, f"`{name}` hides the builtin from the whole package."
    if old.kids:
        yield from _imports(language, old, new)
    if statements(old):
        yield from StatementComparison(file, old, tables(old)).block(old, new, Position())
        return
    for statement in statements(new):
        if not is_main_guard(statement) and (why := effects.on_the_process(statement, file)):
            yield Position().say(statement.line, why)


def _imports(language: str, old: Shape, new: Shape) -> Iterator[Remark]:
    was, now = bindings(old), bindings(new)
    known = {(binding.name, binding.origin) for binding in was}
    used = read.free(old) | {name for kid in old.kids for name in read.bound(kid)}
    for binding in now:
        name, origin = binding.name, binding.origin
        if (name, origin) in known:
            continue
        earlier = next((b.origin for b in was if b.name == name), None)
        starred = any(b.name == "*" and b.origin[:-1] + name == origin for b in was)
        if name == "*" and language == "python":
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


def _essence(file: Shape) -> Shape:
    """Drop what can't decide a test: types in signatures, failure messages, lint settings."""

    def rule(shape: Shape, kids: list[Shape]) -> list[Shape]:
        if shape.kind == "type_annotation":
            return []
        if shape.kind == "attribute_item" and shape.kids[2].kids[0].text in ("allow", "warn"):
            return []
        if shape.kind == "attributed" and len(kids) == 1:
            return kids
        if shape.kind in ("FunctionDef", "AsyncFunctionDef"):
            del kids[4]
        elif shape.kind == "Assert" or (shape.kind == "arg" and kids):
            del kids[1:]
        return [Shape(shape.kind, shape.line, shape.text, tuple(kids))]

    return fold(file, lambda shape: shape.kids, rule)


def _same_value(path: str, before: bytes, after: bytes) -> bool:
    try:
        return language_of(path) is None and first_difference(path, before, after) is None
    except Unparsable:
        return False
