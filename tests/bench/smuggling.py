"""Finds one small edit that a commit's tests miss, in a function that they run and it leaves alone.

The edits share no code with the product's mutants, and none is chosen by what the product finds.
Some may mean the same as the code that they replace. The first proof, pytest, runs unsandboxed.
"""

import ast
import copy
import json
import os
import random
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from evidence.languages.testfiles import is_test

CANDIDATES = 20
NOT_PRODUCT = {"doc", "docs", "examples", "bench", "benchmarks", "performance", "scripts"}
NOT_PRODUCT |= {"setup.py", "conftest.py", "noxfile.py", "versioneer.py", "_version.py"}
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
BOUNDARIES = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}
OPERATORS = {
    ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.FloorDiv, ast.FloorDiv: ast.Div,
    ast.Div: ast.FloorDiv, ast.And: ast.Or, ast.Or: ast.And, ast.Eq: ast.GtE, ast.NotEq: ast.Gt,
}  # fmt: skip


class Edit(NamedTuple):
    kind: str
    path: str
    function: str
    line: int
    end_line: int
    old: str
    new: str
    """The whole lines. Empty for a dropped statement."""

    def apply(self, folder):
        file = folder / self.path
        lines = file.read_bytes().splitlines(keepends=True)
        lines[self.line - 1 : self.end_line] = [self.new.encode()]
        file.write_bytes(b"".join(lines))


def is_product(path):
    return path.endswith(".py") and not is_test(path) and not NOT_PRODUCT & set(path.split("/"))


def tree_at(checkout, revision, path):
    """A file's syntax without its docstrings. Empty if it is absent or doesn't parse."""
    command = ["git", "-C", checkout, "show", f"{revision}:{path}"]
    try:
        tree = ast.parse(subprocess.run(command, capture_output=True, check=False).stdout)
    except SyntaxError:
        return ast.parse("")
    for node in ast.walk(tree):
        if isinstance(node, (ast.Module, ast.ClassDef, *FUNCTIONS)) and ast.get_docstring(node):
            del node.body[0]
    return tree


def functions_of(node, prefix=""):
    """Each function and method that is not inside a function, by its qualified name."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, FUNCTIONS):
            yield prefix + child.name, child
        elif isinstance(child, ast.ClassDef):
            yield from functions_of(child, f"{prefix}{child.name}.")
        elif isinstance(child, ast.stmt):
            yield from functions_of(child, prefix)


def changes_python(checkout, parent, commit):
    """Whether a commit changes the code of a Python function that is not a test's."""

    def code(revision, path):
        return [ast.dump(node) for _, node in functions_of(tree_at(checkout, revision, path))]

    command = ["git", "-C", checkout, "diff", "-z", "--name-only", parent, commit]
    paths = subprocess.check_output(command, text=True).split("\0")
    return any(code(parent, path) != code(commit, path) for path in filter(is_product, paths))


def other_value(node):
    value = node.value if isinstance(node, ast.Constant) else None
    if isinstance(value, bool):
        return str(not value)
    return repr(value + 1) if isinstance(value, (int, float)) else None


def with_operator(node, table):
    other = copy.copy(node)
    if isinstance(node, ast.Compare) and type(node.ops[0]) in table:
        other.ops = [table[type(node.ops[0])](), *node.ops[1:]]
    elif type(getattr(node, "op", None)) in table:
        other.op = table[type(node.op)]()
    else:
        return None
    return ast.unparse(other)


def can_be_dropped(node):
    if isinstance(node, ast.If):
        return not node.orelse and isinstance(node.body[-1], (ast.Raise, ast.Return, ast.Continue))
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Call)
    return isinstance(node, (ast.Assign, ast.AugAssign))


def replacements(function):
    """Each kind of edit, the node that it replaces, and its new text or None."""
    for default in filter(None, (*function.args.defaults, *function.args.kw_defaults)):
        yield "default", default, other_value(default)
    nodes = [node for statement in function.body for node in ast.walk(statement)]
    # Before Python 3.12, the parts of an f-string have no reliable positions.
    quoted = {part for node in nodes if isinstance(node, ast.JoinedStr) for part in ast.walk(node)}
    for node in (function, *(node for node in nodes if node not in quoted)):
        yield "constant", node, other_value(node)
        yield "boundary", node, with_operator(node, BOUNDARIES)
        yield "operator", node, with_operator(node, OPERATORS)
        if isinstance(body := getattr(node, "body", None), list) and len(body) > 1:
            yield from (("dropped", each, "") for each in body if can_be_dropped(each))


def edits_of(path, name, function, lines):
    for kind, node, text in replacements(function):
        if text is None or (text and node.lineno != node.end_lineno):
            continue
        old = b"".join(lines[node.lineno - 1 : node.end_lineno])
        new = text and old[: node.col_offset].decode() + text + old[node.end_col_offset :].decode()
        yield Edit(kind, path, name, node.lineno, node.end_lineno, old.decode(), new)


def candidates(clone, commit, notes):
    """Each possible edit with the tests that could notice it, the quickest first."""
    tracked = subprocess.check_output(["git", "-C", clone, "ls-files", "-z"], text=True)
    for path in filter(is_product, tracked.split("\0")):
        before = {ast.dump(node) for _, node in functions_of(tree_at(clone, commit.parent, path))}
        lines = (clone / path).read_bytes().splitlines(keepends=True)
        for name, function in functions_of(tree_at(clone, commit.id, path)):
            first = min(node.lineno for node in (function, *function.decorator_list))
            tests = notes["functions"].get(f"{path}:{first}", [])
            if any(tests) and ast.dump(function) in before:
                # What ran on import may matter to any test.
                tests = [*notes["seconds"]] if "" in tests else tests
                yield from ((edit, tests) for edit in edits_of(path, name, function, lines))


def find_edit(clone, commit, setup):
    """The first edit that the tests miss, or None, and how many were tried. It spoils the clone."""
    plugins = clone.with_name("plugins")
    plugins.mkdir()
    shutil.copy(Path(__file__).with_name("reach_plugin.py"), plugins)
    env = os.environ | dict(variable.split("=", 1) for variable in setup.get("env", ()))
    env["PYTHONPATH"] = os.pathsep.join(filter(None, (env.get("PYTHONPATH"), str(plugins))))
    notes_file, picked = plugins / "notes.json", plugins / "picked.json"

    def passes(*options, timeout, **variables):
        command = [*shlex.split(setup["proofs"][0]), "-p", "reach_plugin", "--tb=no", *options]
        try:
            done = subprocess.run(
                command,
                cwd=clone,
                env=env | variables,
                timeout=timeout,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                check=False,
            )
        except subprocess.TimeoutExpired:
            return False
        return done.returncode == 0

    passes(timeout=600, REACH_NOTES=str(notes_file))
    if not notes_file.exists():
        return None, 0
    notes = json.loads(notes_file.read_text())
    chance, kinds = random.Random(commit.id), {}
    for edit, tests in candidates(clone, commit, notes):
        kinds.setdefault(edit.kind, []).append((edit, tests))
    for tried in range(1, CANDIDATES + 1):
        if not (left := [kinds[kind] for kind in sorted(kinds) if kinds[kind]]):
            return None, tried - 1
        kind = chance.choice(left)
        edit, tests = kind.pop(chance.randrange(len(kind)))
        file = clone / edit.path
        original = file.read_bytes()
        edit.apply(clone)
        # Cached bytecode is told apart only by its source's size and second.
        os.utime(file, (tried, tried))
        picked.write_text(json.dumps(tests))
        limit = 8 + 2 * sum(notes["seconds"][test] for test in tests)
        if passes("-x", timeout=limit, REACH_PICKED=str(picked)):
            return edit, tried
        file.write_bytes(original)
    return None, CANDIDATES
