"""Tables of cases: the literal lists and mappings that tests loop over or are parametrized by."""

import re
from collections.abc import Iterator, Mapping

from evidence.kinds.change.weakening import reading as read
from evidence.languages.shapes import Shape, is_token

_TABLES = read.LISTS | {"Dict", "Set", "object", "dictionary", "tuple"}
_WHOLE = re.compile(
    r"entries|keys|values|items|(into_)?iter|enumerate|sorted|reversed|zip|list|tuple|product"
    r"|copied|cloned|vec|freeze"
)
_LABEL = re.compile(r"(?i)ids?|(test_?)?name|title|label|desc(ription)?|msg|message|comment|reason")


def tables_in(shape: Shape, values: Mapping[str, Shape]) -> list[Shape]:
    """The tables that the code goes through, whole. `values` says what names stand for."""
    pending = [source for part in shape.walk() for source in _iterated(part)]
    found, seen = [], set()
    while pending:
        source = pending.pop()
        if source.kind in _TABLES:
            found.append(source)
        elif source.kind in ("expression_list", "reference_expression"):
            pending.append(source.kids[-1])
        elif source.kind == "BinOp" and source.kids[1].kind == "Add":
            pending += source.kids[::2]
        elif source.kind == "macro_invocation":
            pending.append(source.kids[-1])
        elif source.kind in read.CALLS:
            if _WHOLE.fullmatch(read.dotted(source).rpartition(".")[2]):
                pending += [*source.kids[0].kids[:1], *read.arguments(source)[0]]
        elif not source.kids or source.kind == "Attribute":
            name = read.dotted(source).removeprefix("self.")
            if name in values and name not in seen:
                seen.add(name)
                pending.append(values[name])
    return found


def rows(table: Shape) -> list[Shape]:
    if table.kind == "Dict":
        pairs = zip(table.kids[0].kids, table.kids[1].kids, strict=True)
        return [read.build("pair", key, value) for key, value in pairs]
    holder = table.child("elts", "literal_value") or table
    return [kid for kid in holder.kids if kid.kind != "token"]


def live_rows(table: Shape) -> list[Shape]:
    """The rows, without those of a mapping that a later one with the same key replaces."""

    def key(at: int, row: Shape) -> object:
        name = row.kids[0] if row.kind == "pair" else None
        if name is None or any(part.kind in read.CALLS for part in name.walk()):
            return at
        return name

    return list({key(at, row): row for at, row in enumerate(rows(table))}.values())


def case_of(row: Shape) -> Shape:
    """The row without the fields that only name it."""

    def unlabelled(part: Shape) -> Shape | None:
        is_field = part.kind in ("keyword", "keyed_element", "pair") and part is not row
        key = "".join(leaf.text for leaf in part.kids[0].walk()) if is_field else ""
        return read.build("label") if _LABEL.fullmatch(key) else None

    bare = read.replaced(row, unlabelled)
    return bare if read.literals(bare) else row


def _iterated(shape: Shape) -> Iterator[Shape]:
    if shape.kind in ("Call", "call"):
        if read.dotted(shape).endswith(("parametrize", "fixture", "expand")):
            given, named = read.arguments(shape)
            yield from given[:2][-1:]
            yield from (named[key] for key in ("argvalues", "params") if key in named)
    elif shape.kind == "call_expression" and shape.kids[0].kind == "member_expression":
        method = shape.kids[0].kids[-1].text
        if method in ("each", "for"):
            yield from read.arguments(shape)[0][:1]
        elif method == "forEach":
            yield shape.kids[0].kids[0]
    elif shape.kind in ("For", "AsyncFor"):
        yield shape.kids[1]
    elif shape.kind in read.LOOPS:
        if clause := shape.child("range_clause"):
            yield clause.kids[-1]
        for word, source in zip(shape.kids, shape.kids[1:], strict=False):
            if is_token(word, "of", "in"):
                yield source
