"""Tests that live in source files: Rust's test modules, and Python's doctests."""

import ast
import doctest
import re
from collections import Counter
from collections.abc import Iterator

from evidence.kinds.change.edits import reading as read
from evidence.kinds.change.edits.comparing import Remark
from evidence.kinds.change.edits.files import compare, findings, shapes
from evidence.model.findings import Finding
from evidence.syntax import python
from evidence.syntax.grammars import language_of
from evidence.syntax.shapes import Shape, Unparsable


def inline_weakenings(path: str, before: bytes | None, after: bytes | None) -> Iterator[Finding]:
    """How the edit of a file that is not a test file weakens the tests inside it."""
    if not before or before == after:
        return
    language = language_of(path)
    try:
        if language == "rust" and b"test" in before:
            old, new = map(_rust_tests, shapes(path, before, after or b""))
            yield from findings(path, list(compare(language, old, new)) if old.kids else [])
        elif language == "python" and b">>>" in before:
            yield from findings(path, list(_doctests(before, after or b"")))
    except (Unparsable, RecursionError) as error:
        # Else one line that only the compiler understands would hide every edit.
        if _tail(before) != _tail(after or b""):
            yield from findings(path, [(1, f"The tests in this file can't be checked: {error}.")])


def _tail(source: bytes) -> list[bytes]:
    """The text of the tests, as nearly as it can be told without a syntax tree."""
    marks = rb"#\[(?:cfg\(test\)|[\w:]*test\b).*|>>> .*?(?:\n\s*\n|\"\"\"|\Z)"
    return [b" ".join(text.split()) for text in re.findall(marks, source, re.DOTALL)]


def _rust_tests(file: Shape) -> Shape:
    def is_for_tests(shape: Shape) -> bool:
        if shape.kind != "attributed":
            return False
        return read.is_test(shape) and "not" not in read.words(*shape.kids[:-1])

    found = filter(is_for_tests, file.walk(lambda shape: not is_for_tests(shape)))
    return Shape(file.kind, 1, "", tuple(found))


_Example = tuple[Shape | str, str, tuple[tuple[int, bool], ...]]


def _doctests(before: bytes, after: bytes) -> Iterator[Remark]:
    old, new = _examples(before), _examples(after)
    remaining = Counter(example for example, _, _ in new)
    for example, owner, line in old:
        remaining[example] -= 1
        if remaining[example] < 0:
            here = min(
                (at for _, name, at in new if name == owner),
                key=lambda at: abs(at - line),
                default=1,
            )
            yield here, f"A doctest of {owner} was removed or altered (it was at line {line})."


def _examples(data: bytes) -> list[tuple[_Example, str, int]]:
    found: list[tuple[_Example, str, int]] = []
    for node in ast.walk(python.module_of(data)):
        if not isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            continue
        try:
            examples = doctest.DocTestParser().get_examples(
                ast.get_docstring(node, clean=False) or ""
            )
        except ValueError:
            continue  # doctest can't run these either
        owner = "the module" if isinstance(node, ast.Module) else f"`{node.name}`"
        for example in examples:
            source: Shape | str
            try:
                source = python.shape_of(python.module_of(example.source))
            except Unparsable:
                source = example.source
            want = "\n".join(line.rstrip() for line in example.want.splitlines())
            key = source, want, tuple(sorted(example.options.items()))
            found.append((key, owner, node.body[0].lineno + example.lineno))
    return found
