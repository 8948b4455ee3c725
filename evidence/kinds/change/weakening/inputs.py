"""Whether an edited test still gives the code under test the inputs that it did."""

import re
from collections import Counter
from collections.abc import Sequence

from evidence.kinds.change.weakening import reading as read
from evidence.languages.shapes import Shape

_SUFFIX = re.compile(r"(?<=\d)_?[iuf](8|16|32|64|128|size)$")


def replaces_input(old: Sequence[Shape], new: Sequence[Shape]) -> bool:
    """Whether a call is made as before, but with another value in place of a literal one."""
    was, now = _calls(old), _calls(new)
    for call in (call for call in was if call not in now):
        successors = [
            other
            for other in now
            if other not in was
            and _function(other) == _function(call)
            and list(map(len, read.arguments(other))) == list(map(len, read.arguments(call)))
        ]
        if successors and not any(_keeps_inputs(call, successor) for successor in successors):
            return True
    return False


def _function(call: Shape) -> str:
    """Its name. Go's `MustParse` takes what `Parse` does."""
    return re.sub(r"\bMust(?=[A-Z])", "", read.dotted(call))


def _calls(shapes: Sequence[Shape]) -> list[Shape]:
    calls = (part for shape in shapes for part in shape.walk() if part.kind in read.CALLS)
    return [call for call in calls if not read.asserts(call)]


def _keeps_inputs(old: Shape, new: Shape) -> bool:
    (was, old_named), (now, new_named) = read.arguments(old), read.arguments(new)
    pairs = [*zip(was, now, strict=True), *((v, new_named.get(k, v)) for k, v in old_named.items())]
    for before, after in pairs:
        if read.words(after) - read.words(before):
            continue  # The value may now come from a name.
        had, has = _values(before), _values(after)
        reordered = had != has and len(had) == len(has) and before.kind in read.LISTS
        if reordered or not Counter(had) <= Counter(has):
            return False
    return True


def _values(shape: Shape) -> list[str]:
    """The literals, without what differs between two spellings of one value."""
    found = []
    for part in filter(read.is_literal, shape.walk()):
        number = read.number(Shape(part.kind, part.line, _SUFFIX.sub("", part.text)))
        found.append(read.unquoted(part.text) if number is None else str(number))
    return found


def runs_fewer_times(old: Shape, new: Shape) -> bool:
    """Whether a counting loop, over `range(n)` or while `i < n`, stops sooner."""
    was, now = _end(old), _end(new)
    return was is not None and now is not None and now < was


def _end(loop: Shape) -> float | None:
    if loop.kind not in read.LOOPS:
        return None
    for part in loop.walk(lambda inner: inner.kind not in read.BLOCKS):
        sign, operands = read.operation(part)
        if sign in ("<", "<=") and (end := read.number(operands[-1])) is not None:
            return end + (sign == "<=")
        if part.kind in read.CALLS and read.dotted(part) == "range":
            return next(map(read.number, read.arguments(part)[0][:2][-1:]), None)
        if part.kind == "range_expression" and (end := read.number(part.kids[-1])) is not None:
            return end + any(kid.text == "..=" for kid in part.kids)
    return None
