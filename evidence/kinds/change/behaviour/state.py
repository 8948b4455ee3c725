"""The attributes that the old and the new code fill in different ways.

Objects are recorded on the new code. One with such an attribute may be an object that the old code
could never have built, and what the old code does with it says nothing.
"""

import ast
from collections.abc import Collection, Iterator, Sequence

from evidence.kinds.change.behaviour.outline import (
    CONSTRUCTORS,
    FunctionKey,
    ModuleOutline,
    names_in,
    parameters,
    spellings,
    walk,
)

Setters = dict[str, set[FunctionKey]]
"""Attributes, each with a dot before its name, and the functions that set them."""


def rebuilt_attributes(old: ModuleOutline, new: ModuleOutline, changed: Collection[str]) -> Setters:
    """Those that are assigned in another way, or filled from one of the `changed` names."""
    had, has = _assignments(old), _assignments(new)
    found: Setters = {}
    for name, before in had.items():
        after = has.get(name, {})
        kept = set[str]().union(*before.values()) & set[str]().union(*after.values())
        for key in before.keys() | after.keys():
            # An assignment that only moved between methods gives the same objects.
            was, now = before.get(key, set()), after.get(key, set())
            if (was | now) - kept or (was != now and key[0].endswith(CONSTRUCTORS)):
                found.setdefault(name, set()).add(key)
    for side in (old, new) if changed else ():
        for name, key in _filled_from(side, changed):
            found.setdefault(name, set()).add(key)
    return found


def is_hidden_state(attribute: str, setter: FunctionKey) -> bool:
    """Whether this is a private attribute that the constructor of a private class sets."""
    return setter[0].endswith(CONSTRUCTORS) and setter[0][0] == attribute[1] == "_"


def _assignments(outline: ModuleOutline) -> dict[str, dict[FunctionKey, set[str]]]:
    """Each attribute that is assigned to, with the expressions that each function gives it."""
    found: dict[str, dict[FunctionKey, set[str]]] = {}
    for key, nodes in outline.functions.items():
        for node in walk(nodes):
            if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
                for part in walk(_targets(node)):
                    if isinstance(part, ast.Attribute) and isinstance(part.ctx, ast.Store):
                        values = found.setdefault(f".{part.attr}", {}).setdefault(key, set())
                        values.add(ast.dump(node.value))
    return found


def _filled_from(outline: ModuleOutline, names: Collection[str]) -> set[tuple[str, FunctionKey]]:
    """Follows these names through the file's values, variables and calls, into attributes."""
    shared = {spelling for name in names for spelling in spellings(name)}
    for name, statements in outline.values.items():
        if shared & names_in(statements):
            shared |= spellings(name)
    flows = {key: list(_flows(nodes)) for key, nodes in outline.functions.items()}
    found: set[tuple[str, FunctionKey]] = set()
    for origin in flows:
        reached: list[tuple[FunctionKey, set[str]]] = [(origin, set())]
        for key, local in reached:
            for read, written, called in flows[key]:
                if read.isdisjoint(shared) and read.isdisjoint(local):
                    continue
                local.update(name for name in written if name[0] != ".")
                found.update((name, origin) for name in written if name[0] == ".")
                reached += [
                    (other, set(parameters(nodes[0])) - {"self", "cls"})
                    for other, nodes in outline.functions.items()
                    if called in spellings(other[0]) and all(other != seen for seen, _ in reached)
                ]
    return found


def _flows(nodes: Sequence[ast.AST]) -> Iterator[tuple[set[str], set[str], str]]:
    """In the order of the source: the names that are read, those they fill, and what is called."""
    kinds = ast.Assign | ast.AnnAssign | ast.AugAssign | ast.For | ast.Call
    for node in sorted((n for n in walk(nodes) if isinstance(n, kinds)), key=lambda n: n.lineno):
        if isinstance(node, ast.Call):
            # As in `self.rules.append(rule)`.
            filled = _holders([node.func.value]) if isinstance(node.func, ast.Attribute) else set()
            yield (
                names_in([*node.args, *node.keywords]),
                filled,
                min(_holders([node.func]), default=""),
            )
        elif value := node.iter if isinstance(node, ast.For) else node.value:
            yield names_in([value]), _holders(_targets(node)), ""


def _targets(node: ast.Assign | ast.AnnAssign | ast.AugAssign | ast.For) -> Sequence[ast.expr]:
    return node.targets if isinstance(node, ast.Assign) else [node.target]


def _holders(targets: Sequence[ast.expr]) -> set[str]:
    """The variables and attributes that hold what is put in these places."""
    found: set[str] = set()
    for target in targets:
        if isinstance(target, ast.Tuple | ast.List):
            found |= _holders(target.elts)
        elif isinstance(target, ast.Subscript | ast.Starred):
            found |= _holders([target.value])
        elif isinstance(target, ast.Attribute):
            found.add(f".{target.attr}")
        elif isinstance(target, ast.Name) and target.id not in ("self", "cls"):
            found.add(target.id)
    return found
