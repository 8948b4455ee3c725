"""Rust's tests: how they are written, and how the code under test can cheat them."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import PurePosixPath

from attrs import evolve

from evidence.languages.protocol import CallNames, InlineTests, NodeKinds, Testing, find_references
from evidence.languages.shapes import Shape, is_token

_TEST_ONLY = r"""cfg\(\s*(?:all\(\s*(?:[\w ="-]+(?:\([\w ="-]+\))?,\s*)*)?test\s*[,)]"""
"""The start of a condition that holds only in tests. `not(test)` and `any(test, x)` don't."""
_TEST_FILE = re.compile(rf"^#!\[{_TEST_ONLY}", re.MULTILINE)
_TEST_MODULE = re.compile(
    rf"^#\[{_TEST_ONLY}[^]\n]*\]\s*(?:#\[(?!path)[^]\n]*\]\s*){{0,8}}"
    r"(?:pub(?:\([\w :]+\))? )?mod (\w+);",
    re.MULTILINE,
)


def _test_only_paths(path: str, text: str) -> Iterator[str]:
    """The files and folders that this file marks as compiled only for tests."""
    file = PurePosixPath(path)
    folder = file.parent if file.stem in ("lib", "main", "mod") else file.with_suffix("")
    if _TEST_FILE.search(text):
        yield path
    for name in _TEST_MODULE.findall(text):
        yield from (f"{folder / name}.rs", f"{folder / name}/")


def _test_items(file: Shape) -> Shape:
    def is_for_tests(shape: Shape) -> bool:
        attributes = shape.kids[:-1] if shape.kind == "attributed" else ()
        words = {p.text for kid in attributes for p in kid.walk() if p.kind == "identifier"}
        if attributes and shape.kids[-1].kind == "mod_item" and "not" not in words:
            inside = shape.kids[-1].kids[-1].kids
            words |= {"test"} if any(map(is_for_tests, inside)) else set()
        return "not" not in words and any(re.fullmatch(r"\w*test|test_case", w) for w in words)

    found = filter(is_for_tests, file.walk(lambda shape: not is_for_tests(shape)))
    return Shape(file.kind, 1, "", tuple(found))


def _essence(shape: Shape, kids: list[Shape]) -> list[Shape] | None:
    """Drop the attributes that only set lints, the message of `expect`, and a variable's type."""
    if shape.kind == "call_expression" and kids[0].kids and kids[0].kids[-1].text == "expect":
        method = (*kids[0].kids[:-1], Shape("field_identifier", shape.line, "unwrap"))
        brackets = evolve(kids[1], kids=(kids[1].kids[0], kids[1].kids[-1]))
        return [evolve(shape, kids=(evolve(kids[0], kids=method), brackets))]
    if shape.kind == "let_declaration":
        colon = next((at for at, kid in enumerate(kids) if is_token(kid, ":")), None)
        return [evolve(shape, kids=(*kids[:colon], *kids[colon + 2 :]))] if colon else None
    if shape.kind == "attribute_item" and shape.kids[2].kids[0].text in ("allow", "warn"):
        return []
    return kids if shape.kind == "attributed" and len(kids) == 1 else None


TESTING = Testing(
    files=("**/{tests,*_test,*_tests}.rs",),
    nodes=NodeKinds(
        blocks="source_file block declaration_list",
        functions="function_item closure_expression",
        groups="mod_item",
        types="struct_item enum_item trait_item macro_definition",
        wrappers="attributed",
        loops="for_expression while_expression loop_expression",
        jumps="return_expression continue_expression break_expression",
        calls="call_expression macro_invocation",
        members="field_expression scoped_identifier",
        subscripts="index_expression",
        names="identifier type_identifier self",
        fields="field_identifier",
        declarations="let_declaration const_item static_item",
        assignments="assignment_expression compound_assignment_expr",
        lists="array_expression",
    ),
    calls=CallNames(
        assertions=r"(^|\.)(debug_)?assert\w*(\.|$)|^panic$",
        skips=r"^(ignore|should_panic|cfg|cfg_attr)$",
        aborts=r"(std\.)?process\.exit$",
        harmless=r"println|eprintln|dbg|format|vec|.*\.(clone|len|to_string)",
    ),
    essence=_essence,
    tampering=partial(find_references, r"\bcfg!\(\s*(?:not\(\s*)?test\b|\bcfg\(\s*not\(\s*test\b"),
    inline=InlineTests(
        marker=b"test", text=rb"#\[(?:cfg\(test\)|[\w:]*test\b).*", select=_test_items
    ),
    attribute=re.compile(rf"#\[\s*(?:{_TEST_ONLY}|(?:\w+::)*(?:test|bench)\b)".encode()),
    test_only_paths=_test_only_paths,
)
