"""Python's tests: how they are written, and how the code under test can cheat them."""

import ast

from evidence.languages.protocol import (
    CallNames,
    Doctest,
    InlineTests,
    NodeKinds,
    Testing,
)
from evidence.languages.python.newer import searchable_module
from evidence.languages.python.syntax import module_of, shape_of
from evidence.languages.python.tampering import tampering
from evidence.languages.shapes import Shape, Unparsable


def _doctests(data: bytes) -> list[Doctest]:
    import doctest

    found = []
    for node in ast.walk(searchable_module(data)):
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
                source = shape_of(module_of(example.source))
            except Unparsable:
                source = example.source
            want = "\n".join(line.rstrip() for line in example.want.splitlines())
            key = source, want, tuple(sorted(example.options.items()))
            found.append(Doctest(key, owner, node.body[0].lineno + example.lineno))
    return found


def _essence(shape: Shape, kids: list[Shape]) -> list[Shape] | None:
    """Drop type annotations, and the messages of assertions."""
    if shape.kind in ("FunctionDef", "AsyncFunctionDef"):
        return [Shape(shape.kind, shape.line, shape.text, (*kids[:4], *kids[5:]))]
    if shape.kind == "AnnAssign":
        parts = Shape("targets", shape.line, "", (kids[0],)), kids[2]
        return [Shape("Assign", shape.line, "", parts)] if kids[2].kind != "value" else []
    if shape.kind in ("Assert", "arg"):
        return [Shape(shape.kind, shape.line, shape.text, tuple(kids[:1]))]
    return None


TESTING = Testing(
    files=("**/{test_*,*_test,*_tests,tests}.py", "test.py"),
    # Both `ast`'s kinds and tree-sitter's.
    nodes=NodeKinds(
        blocks="body orelse finalbody module block",
        functions="FunctionDef AsyncFunctionDef Lambda function_definition",
        groups="ClassDef class_definition",
        wrappers="decorated_definition",
        loops="For AsyncFor While for_statement while_statement",
        jumps="Return Continue Break Yield YieldFrom return_statement continue_statement"
        " break_statement",
        calls="Call call",
        members="Attribute attribute",
        subscripts="Subscript subscript",
        names="identifier",
        fields="attr",
        assignments="Assign AugAssign AnnAssign NamedExpr For AsyncFor assignment"
        " augmented_assignment named_expression",
        lists="List Tuple list",
    ),
    calls=CallNames(
        assertions=r"(^|\.)_?assert\w*(\.|$)|^(pytest\.)?(raises|warns)$|^(self|pytest)\.fail$",
        skips=r"(^|\.)(skip(if|If|Unless|Test)?|Skip(Test|ped)|xfail|importorskip|expectedFailure)"
        r"(\.|$)|^(pytestmark|__test__)$",
        aborts=r"(os\._exit|pytest\.exit)$",
        exits=r"(exit|quit)$",
        patches=r"(^|\.)(monkeypatch|MonkeyPatch|mocker|mock\.patch|sys\.modules|sys\.meta_path)"
        r"\.(?!get$)|(^|\.)mock\.patch$|^patch(\.|$)|^sys\.(settrace|setprofile)$"
        r"|^(setattr|delattr|exec|eval|globals|vars|locals)(\.|$)",
        hooks=r"(async)?(set_?up|tear_?down)_?(class|module|method|function|test|testdata|suite)?"
        r"|pytest_\w+|load_tests",
        harmless=r"print|len|repr|str|int|float|bool|type|isinstance|sorted|list|tuple|set|dict|sum"
        r"|min|max|abs|range|any|all|self\.subTest"
        r"|.*\.(get|keys|values|items|copy|count|strip|split\w*|lower|upper)",
    ),
    essence=_essence,
    tampering=tampering,
    inline=InlineTests(marker=b">>>", text=rb">>> .*?(?:\n\s*\n|\"\"\"|\Z)", doctests=_doctests),
    wildcard_rebinds=True,
)
