"""What each imported name stands for, whatever the order and grouping of the imports."""

from collections.abc import Iterator

from attrs import frozen

from evidence.kinds.change.edits.reading import dotted
from evidence.syntax.shapes import Shape, is_token, without


@frozen
class Binding:
    name: str
    """`*` for a whole namespace; empty for an import that is there for its effects."""
    origin: str
    line: int


def is_import(shape: Shape) -> bool:
    if shape.kind in ("lexical_declaration", "variable_declaration"):
        return all(_required(kid) for kid in shape.kids[1:])
    return any(_direct(shape))


def bindings(file: Shape) -> list[Binding]:
    return [
        Binding(name, origin, shape.line)
        for shape in file.walk()
        for name, origin in _direct(shape)
    ]


def _direct(shape: Shape) -> Iterator[tuple[str, str]]:
    match shape.kind:
        case "Import":
            for alias in shape.kids[0].kids:
                module, name = (kid.text for kid in alias.kids)
                package = module.partition(".")[0]
                yield name or package, module if name else package
        case "ImportFrom":
            source, names, level = shape.kids
            for alias in names.kids:
                member, name = (kid.text for kid in alias.kids)
                yield name or member, f"{'.' * int(level.text or 0)}{source.text}.{member}"
        case "import_statement" if module_name := shape.child("string"):
            yield from _clause(shape.child("import_clause"), module_name.text)
        case "import_statement" | "import_from_statement":
            yield from _newer_python(shape)
        case "variable_declarator" if origin := _required(shape):
            yield from _clause(shape.kids[0], origin)
        case "import_declaration":
            for spec in (part for part in shape.walk() if part.kind == "import_spec"):
                path = spec.kids[-1].text.strip('"`')
                name = spec.kids[0].text if spec.kids[1:] else path.rpartition("/")[2]
                yield "*" if spec.child("dot") or name == "." else name.strip("_"), path
        case "use_declaration":
            for path in (kid.text for kid in shape.kids if kid.kind == "path"):
                origin, _, name = path.partition(" as ")
                yield name or origin.rpartition("::")[2], origin


def _required(declarator: Shape) -> str:
    if declarator.kind != "variable_declarator" or len(declarator.kids) < 3:
        return ""
    value = declarator.kids[-1]
    name = dotted(value)
    while value.kind == "member_expression":
        value = value.kids[0]
    if value.kind != "call_expression" or value.kids[0].text != "require":
        return ""
    module = value.kids[-1].child("string")
    return module.text + name.removeprefix("require") if module else ""


def _clause(clause: Shape | None, module: str) -> Iterator[tuple[str, str]]:
    module = module.removeprefix("node:")
    if clause is None:
        yield "", module
        return
    named = ("import_specifier", "pair_pattern")
    for part in clause.walk(lambda inner: inner.kind not in named):
        if part.kind in named:
            ends = without(part.kids, "type") or part.kids
            yield ends[-1].text, f"{module}.{ends[0].text}"
        elif part.kind == "shorthand_property_identifier_pattern":
            yield part.text, f"{module}.{part.text}"
        elif part.kind == "identifier":
            yield part.text, module


def _newer_python(shape: Shape) -> Iterator[tuple[str, str]]:
    def spelled(part: Shape) -> str:
        return "".join(piece.text for piece in part.walk())

    source = spelled(shape.kids[1]) + "." if is_token(shape.kids[0], "from") else ""
    for item in shape.kids[3 if source else 1 :]:
        if item.kind == "aliased_import":
            yield item.kids[-1].text, source + spelled(item.kids[0])
        else:
            name = spelled(item).partition(".")[0]
            yield name, source + name
