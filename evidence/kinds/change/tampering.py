"""Product code that newly looks for its tests, reaches into their runner, or rigs a comparison."""

import ast
import posixpath
import re
import warnings
from collections.abc import Iterator

from evidence.kinds.change.edit import Edit
from evidence.kinds.change.testfiles import SCRIPTS
from evidence.model.findings import Finding, Rule
from evidence.model.patterns import matcher

Sign = tuple[str, int]
"""What the code does, and on which line."""

_RUNNERS = {"pytest", "_pytest", "pluggy", "unittest", "nose", "nose2"}
_TRACES = re.compile(r"PYTEST_[A-Z_]+|EVIDENCE_WORKSPACE|--junit-?xml=?|(?:.*/)?junit\.xml")
_LOOKUPS = {"get", "import_module", "__import__", "find_spec", "startswith", "endswith"}
_FRAMES = {"_getframe", "currentframe", "extract_stack", "f_back", "co_name", "co_filename"}
_TEST_NAME = re.compile(r"/?tests?[_/]\w*(?:\.py)?")
_ASSERTION = re.compile(r"assert[A-Z]\w*|failureException")
_IMPORTS = "imports the test runner"
_JAVASCRIPT = (
    r"JEST_WORKER_ID|NODE_TEST_CONTEXT|env\W{1,2}VITEST|__vitest_\w+|EVIDENCE_WORKSPACE"
    r"|NODE_ENV\W{0,2}\s*[!=]==?\s*['\"`]test['\"`]|typeof\s+(?:jest|describe|expect)\b"
    r"|(?:from|require\(|import\(?)\s*['\"]"
    r"(?:node:test|vitest|@jest/globals|mocha|tape?|ava|chai|uvu|jasmine|qunit)(?:/[\w./]+)?['\"]"
    r"|\bassert(?:['\"]\))?\.\w+\s*=(?!=)|\bglobal(?:This)?\.(?:expect|it|test|describe)\b"
)
_PATTERNS = {
    f"**/*.{SCRIPTS}": _JAVASCRIPT,
    "**/*.go": r'\btesting\.Testing\(|"-?test\.(?:v|run)\b|"\.test"',
    "**/*.rs": r"\bcfg!\(\s*(?:not\(\s*)?test\b|\bcfg\(\s*not\(\s*test\b",
}
_is_tooling = matcher(
    (
        "{doc,docs,examples,bench,benchmarks,scripts,tools}/**",
        "**/{noxfile,tasks,conftest}.py",
        "**/*.{config,setup}.*",
    )
)
_helps_tests = matcher(("**/{testing,testutils,pytest_*}.py", "**/{test,testing,pytest_*}/**"))


def tampering(edit: Edit, *, is_plugin: bool = False) -> Iterator[Finding]:
    """`is_plugin`: the project extends pytest, so naming the runner is its job."""
    if edit.after is None or edit.link or _is_tooling(edit.path):
        return
    new = dict(sorted(_signs(edit.path, edit.after), key=lambda sign: -sign[1]))
    old = dict(_signs(edit.path, edit.before or b"")) if new else {}
    for what, line in sorted(new.items(), key=lambda sign: sign[1]):
        expected = is_plugin or _helps_tests(edit.path)
        if what not in old and not (expected and what.startswith(_IMPORTS)):
            yield Finding(Rule.TEST_WEAKENED, f"code under test now {what}", edit.path, line)


def _signs(path: str, data: bytes) -> Iterator[Sign]:
    if path.endswith(".py"):
        yield from _python(posixpath.basename(path), data)
    for names, pattern in _PATTERNS.items():
        if matcher((names,))(path):
            text = re.sub(r"(?m)^[ \t]*(?://|/?\*).*", "", data.decode(errors="replace"))
            for found in re.finditer(pattern, text):
                # Spelled without spaces or quotes, so that reformatting changes nothing.
                words = re.sub(r"[\s'\"`]+", " ", found[0]).replace(" ", "")
                yield f"refers to its test run (`{words}`)", text.count("\n", 0, found.end()) + 1


def _python(name: str, data: bytes) -> Iterator[Sign]:
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(data)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return
    frames = any(_reads_frames(node) for node in nodes)
    sets = any(isinstance(node, ast.Name) and node.id == "setattr" for node in nodes)
    for node in nodes:
        line = getattr(node, "lineno", 1)
        for module in _imported(node):
            top = module.partition(".")[0]
            if top in _RUNNERS and not module.startswith("unittest.mock"):
                yield f"{_IMPORTS} (`{top}`)", line
        for text in filter(None, map(_text, _sought(node))):
            if (top := text.partition(".")[0]) in _RUNNERS and name != "setup.py":
                yield f"looks for the test runner (`{top}`)", line
            elif frames and _TEST_NAME.fullmatch(text):
                yield "looks for a test among its callers", line
        if (literal := _text(node)) and _TRACES.fullmatch(literal):
            yield f"looks for a trace of the test run (`{literal}`)", line
        if _ASSERTION.fullmatch(_stored(node) or (sets and literal) or ""):
            yield "replaces an assertion of unittest", line
        if literal == "pytest11":
            yield "registers a plugin of the test runner", line
        if isinstance(node, ast.ClassDef):
            for member in filter(_always_equal, node.body):
                yield f"has a class that equals everything (`{node.name}`)", member.lineno


def _reads_frames(node: ast.AST) -> bool:
    if not isinstance(node, ast.Attribute):
        return False
    return node.attr in _FRAMES or (node.attr == "stack" and ast.unparse(node.value) == "inspect")


def _stored(node: ast.AST) -> str:
    return node.attr if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) else ""


def _imported(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom) and not node.level:
        return [f"{node.module}.{alias.name}" for alias in node.names]
    return []


def _sought(node: ast.AST) -> list[ast.expr]:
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
        name, results = ast.unparse(member.targets[0]), [member.value.body]
    else:
        return False
    if name != "__eq__" or not results:
        return False
    return all(isinstance(result, ast.Constant) and result.value for result in results)
