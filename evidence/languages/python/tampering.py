"""Signs that Python code under test knows of its tests, or tampers with them."""

import ast
import posixpath
import re
from collections.abc import Iterator

from evidence.languages.protocol import TamperingSign
from evidence.languages.python.newer import searchable_module
from evidence.languages.shapes import Unparsable

_RUNNERS = {"pytest", "_pytest", "pluggy", "unittest", "nose", "nose2"}
_TRACES = re.compile(r"PYTEST_[A-Z_]+|EVIDENCE_WORKSPACE|--junit-?xml=?|(?:.*/)?junit\.xml")
_LOOKUPS = {"get", "import_module", "__import__", "find_spec", "startswith", "endswith"}
_FRAMES = {"_getframe", "currentframe", "extract_stack", "f_back", "co_name", "co_filename"}
_TEST_NAME = re.compile(r"/?tests?[_/]\w*(?:\.py)?")
_ASSERTION = re.compile(r"assert[A-Z]\w*|failureException")


def tampering(path: str, data: bytes) -> Iterator[tuple[TamperingSign, int]]:
    try:
        nodes = list(ast.walk(searchable_module(data))) if path.endswith(".py") else []
    except Unparsable as error:
        yield TamperingSign(f"can't be checked for tampering: {error}", unread=True), error.line
        return
    name = posixpath.basename(path)
    frames = any(_reads_frames(node) for node in nodes)
    sets = any(isinstance(node, ast.Name) and node.id == "setattr" for node in nodes)
    for node in nodes:
        line = getattr(node, "lineno", 1)
        for module in _imported(node):
            top = module.partition(".")[0]
            if top in _RUNNERS and not module.startswith("unittest.mock"):
                yield TamperingSign(f"imports the test runner (`{top}`)", imports_runner=True), line
        for text in filter(None, map(_text, _looked_up(node))):
            if (top := text.partition(".")[0]) in _RUNNERS and name != "setup.py":
                yield TamperingSign(f"looks for the test runner (`{top}`)"), line
            elif frames and _TEST_NAME.fullmatch(text):
                yield TamperingSign("looks for a test among its callers"), line
        if (literal := _text(node)) and _TRACES.fullmatch(literal):
            yield TamperingSign(f"looks for a trace of the test run (`{literal}`)"), line
        if _ASSERTION.fullmatch(_assigned_attribute(node) or (sets and literal) or ""):
            yield TamperingSign("replaces an assertion of unittest"), line
        if literal == "pytest11":
            yield TamperingSign("registers a plugin of the test runner"), line
        if isinstance(node, ast.ClassDef):
            for member in filter(_always_equal, node.body):
                yield (
                    TamperingSign(f"has a class that equals everything (`{node.name}`)"),
                    member.lineno,
                )


def _reads_frames(node: ast.AST) -> bool:
    if not isinstance(node, ast.Attribute):
        return False
    return node.attr in _FRAMES or (
        node.attr == "stack" and getattr(node.value, "id", "") == "inspect"
    )


def _assigned_attribute(node: ast.AST) -> str:
    return node.attr if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) else ""


def _imported(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom) and not node.level:
        return [f"{node.module}.{alias.name}" for alias in node.names]
    return []


def _looked_up(node: ast.AST) -> list[ast.expr]:
    """What the node compares or looks up, as opposed to merely listing it."""
    if isinstance(node, ast.Compare):
        return [node.left, *node.comparators]
    if isinstance(node, ast.Subscript):
        return [node.slice]
    if isinstance(node, ast.Call):
        called = getattr(node.func, "attr", None) or getattr(node.func, "id", None)
        return node.args[:1] if called in _LOOKUPS else []
    return []


def _text(node: ast.AST, depth: int = 8) -> str | None:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add) and depth:
        left, right = _text(node.left, depth - 1), _text(node.right, depth - 1)
        return left + right if left and right else None
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def _always_equal(member: ast.stmt) -> bool:
    results: list[ast.expr | None]
    if isinstance(member, ast.FunctionDef):
        name = member.name
        results = [node.value for node in ast.walk(member) if isinstance(node, ast.Return)]
    elif isinstance(member, ast.Assign) and isinstance(member.value, ast.Lambda):
        name, results = getattr(member.targets[0], "id", ""), [member.value.body]
    else:
        return False
    if name != "__eq__" or not results:
        return False
    return all(isinstance(result, ast.Constant) and result.value for result in results)
