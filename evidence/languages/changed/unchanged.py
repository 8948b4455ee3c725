"""Lines that a diff shows as new, though their code was only moved or spelled another way."""

import ast
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from string import Formatter

_BLOCK = 4
"""Fewer equal lines in a row than this may be chance."""


def moved_lines(files: Mapping[str, tuple[bytes, bytes]]) -> dict[str, set[int]]:
    """For each file, given before and after, the lines of blocks that another file lost."""
    sides = {path: (dict(_blocks(old)), dict(_blocks(new))) for path, (old, new) in files.items()}
    lost = {block for old, new in sides.values() for block in old.keys() - new.keys()}
    return {
        path: {line for block in (new.keys() - old.keys()) & lost for line in new[block]}
        for path, (old, new) in sides.items()
    }


def _blocks(data: bytes) -> Iterator[tuple[tuple[bytes, ...], list[int]]]:
    lines = [(n, line.strip()) for n, line in enumerate(data.split(b"\n"), 1) if line.strip()]
    for start in range(len(lines) - _BLOCK + 1):
        block = lines[start : start + _BLOCK]
        yield tuple(text for _, text in block), [n for n, _ in block]


def respelled_lines(before: bytes, after: bytes) -> set[int]:
    """The lines of Python statements in which `str.format` became an equal f-string."""
    if b".format(" not in before:
        return set()
    try:
        with warnings.catch_warnings(action="ignore"):
            old, new = (list(_simple_statements(ast.parse(side))) for side in (before, after))
        had, has = (Counter(ast.dump(each) for each in side) for side in (old, new))
        gone = (each for each in old if has[ast.dump(each)] < had[ast.dump(each)])
        spellings = {ast.dump(_AsFString().visit(each)) for each in list(gone)} - had.keys()
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return set()
    return {
        line
        for each in new
        if ast.dump(each) in spellings
        for line in range(each.lineno, (each.end_lineno or each.lineno) + 1)
    }


def _simple_statements(tree: ast.AST) -> Iterator[ast.stmt]:
    kinds = (ast.Raise, ast.Return, ast.Assign, ast.AugAssign, ast.Expr)
    return (node for node in ast.walk(tree) if isinstance(node, kinds))


class _AsFString(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        match node.func:
            case ast.Attribute(ast.Constant(str(template)), "format"):
                pass
            case _:
                return node
        given = {str(n): value for n, value in enumerate(node.args)}
        given |= {each.arg or "**": each.value for each in node.keywords}
        parts: list[ast.expr] = []
        position = 0
        for text, name, spec, conversion in Formatter().parse(template):
            parts += [ast.Constant(text)] if text else []
            if name is None:
                continue
            if (value := given.get(name or str(position))) is None:
                return node
            position += 1
            layout = ast.JoinedStr([ast.Constant(spec)]) if spec else None
            parts.append(ast.FormattedValue(value, ord(conversion) if conversion else -1, layout))
        return ast.JoinedStr(parts)
