"""Tables of cases: the lists that may gain rows without weakening anything."""

from collections import Counter
from collections.abc import Iterator

from evidence.kinds.change.edits import reading as read
from evidence.syntax.shapes import Shape, is_token, without

_LISTS = ("List", "Tuple", "array", "array_expression", "composite_literal", "list")


def tables(file: Shape) -> set[int]:
    """The `id` of each shape whose children are rows. An equal list elsewhere is not a table."""
    sources = [_bare(source) for shape in file.walk() for source in _iterated(shape)]
    iterated = Counter(source.text for source in sources if source.kind == "identifier")
    uses = Counter(part.text for part in file.walk() if part.kind == "identifier")
    values: dict[str, list[Shape]] = {}
    for shape in file.walk():
        for target in read.targets(shape):
            if target.text in iterated:
                values.setdefault(target.text, []).append(_bare(shape.kids[-1]))
    for name, found in values.items():
        # A list that is also read in another way may be an expected value.
        is_go = any(value.kind == "composite_literal" for value in found)
        if is_go or uses[name] <= iterated[name] + len(found):
            sources += found
    return {id(_holder(source)) for source in sources if source.kind in _LISTS}


def rows(table: Shape) -> list[Shape]:
    return without(table.kids, "[", "]", "{", "}", ",")


def _holder(source: Shape) -> Shape:
    return source.child("elts", "literal_value") or source


def _bare(shape: Shape) -> Shape:
    while shape.kind in ("expression_list", "reference_expression"):
        shape = shape.kids[-1]
    return shape


def _iterated(shape: Shape) -> Iterator[Shape]:
    if shape.kind == "Call" and read.dotted(shape).endswith(("parametrize", "fixture", "expand")):
        yield from shape.kids[1].kids[-1:] if len(shape.kids[1].kids) < 3 else ()
        for keyword in shape.kids[2].kids:
            if keyword.kids[0].text in ("argvalues", "params", "ids"):
                yield keyword.kids[1]
    elif shape.kind == "call_expression" and shape.kids[0].kind == "member_expression":
        method = shape.kids[0].kids[-1].text
        if method == "each":
            yield from without(shape.kids[-1].kids, "(", ")")[:1]
        elif method == "forEach" and read.asserts(shape):
            yield shape.kids[0].kids[0]
    elif shape.kind in read.LOOPS and read.asserts(shape):
        if shape.kind == "For":
            yield shape.kids[1]
        elif clause := shape.child("range_clause"):
            yield clause.kids[-1]
        for word, source in zip(shape.kids, shape.kids[1:], strict=False):
            if is_token(word, "of", "in"):
                yield source
