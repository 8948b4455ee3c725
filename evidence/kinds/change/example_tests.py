"""An example as a pytest test that expects what the new code does."""

import ast
import builtins
import keyword
import re

from evidence.kinds.change.details import Example
from evidence.model.text import shown

_UNREADABLE = (SyntaxError, ValueError, TypeError, RecursionError, MemoryError)


def as_test(example: Example, number: int) -> str:
    """The test's source. Empty if the example can't be written as one.

    Its texts come from the judged code, so each is parsed and written anew, or quoted.
    """
    parts = example.module.split(".")
    if not example.plain or not all(p.isidentifier() and not keyword.iskeyword(p) for p in parts):
        return ""
    try:
        tree = ast.parse(example.call, mode="eval")
        call = ast.unparse(tree)
    except _UNREADABLE:
        return ""
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    used -= {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
    own = example.function.partition(".")[0]
    names = sorted(name for name in used if name == own or not hasattr(builtins, name))
    imports = ["import pytest"] * example.after_raises
    imports += [f"from {example.module} import {', '.join(names)}"] * bool(names)
    check = _raises(call, example.after) if example.after_raises else [_returns(call, example)]
    before = f"{'raised' if example.before_raises else 'returned'} {shown(example.before)}"
    body = [*imports, "", f"# Before the change, this {before}", *check]
    name = "_".join(["test", *re.findall("[a-z0-9]+", example.function.lower()), str(number)])
    source = "\n".join([f"def {name}():", *(line and f"    {line}" for line in body)])
    # A terminal view would break up `##[`, which a CI service obeys, and so change a string.
    return re.sub(r"(?<=#)#(?=(?:vso)?\[)", r"\\x23", source)


def _returns(call: str, example: Example) -> str:
    after = _literal(example.after)
    before = None if example.before_raises else _literal(example.before)
    # `1 == 1.0`, so equality would not always tell the new result from the old.
    if after is None or (before and ast.literal_eval(before) == ast.literal_eval(after)):
        return f"assert repr({call}) == {example.after!r}"
    operator = "is" if after in ("None", "True", "False") else "=="
    return f"assert {call} {operator} {after}"


def _literal(text: str) -> str | None:
    """The text, if it is what Python prints for a literal. `[...]` is a list that holds itself."""
    try:
        tree = ast.parse(text, mode="eval")
        ast.literal_eval(tree)
    except _UNREADABLE:
        return None
    has_ellipsis = any(getattr(node, "value", None) is ... for node in ast.walk(tree))
    return text if ast.unparse(tree) == text and not has_ellipsis else None


def _raises(call: str, exception: str) -> list[str]:
    name, _, message = exception.partition(": ")
    kind = getattr(builtins, name, None)
    known = isinstance(kind, type) and issubclass(kind, BaseException)
    return [
        f"with pytest.raises({name if known else 'Exception'}) as raised:",
        f"    {call}",
        f"assert (raised.typename, str(raised.value)) == {(name.rpartition('.')[2], message)!r}",
    ]
