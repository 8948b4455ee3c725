"""Go's syntax. Layout is what gofmt is free to change."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from evidence.languages.protocol import Dialect, Grammar
from evidence.languages.shapes import Shape, branch, leaf, line_of, text_of, without

if TYPE_CHECKING:
    from tree_sitter import Node

_DIALECT = Dialect(
    "tree_sitter_go:language",
    """
        (function_declaration name: (_) @name) @function
        (method_declaration name: (_) @name) @function
        (type_spec name: (_) @name) @type
        (var_spec name: (_) @name value: (expression_list . (func_literal))) @function
    """,
)
_DIRECTIVE = re.compile(r"//(go:|export |line )")
_OLD_BUILD = re.compile(r"//\s*\+build\s")
_OUTPUT = re.compile(r"(//|/\*)\s*(unordered )?output:", re.IGNORECASE)


def _layout(node: "Node", kids: list[Shape]) -> list[Shape]:
    match node.type:
        case "comment":
            text = text_of(node)
            if old := _OLD_BUILD.match(text):
                return leaf(node, " ".join(["+build", *text[old.end() :].split()]), "directive")
            if _DIRECTIVE.match(text):
                return leaf(
                    node, "".join(text.split(" ")) if "build" in text else text, "directive"
                )
            return leaf(node, text)
        case "int_literal" | "float_literal" | "imaginary_literal":
            return leaf(node, text_of(node).lower())
        case "interpreted_string_literal" | "raw_string_literal":
            return leaf(node, text_of(node), "string")
        case "empty_statement" | "\n" | "\0":
            return []
        case "parenthesized_expression" | "parenthesized_type":
            return without(_uncommented(kids), "(", ")")
        case "source_file":
            kids = _one_constraint(node, kids)
        case "statement_list":
            return kids
        case "import_spec_list":
            specs = {kid for kid in kids if kid.kind == "import_spec"}
            if not any(spec.kids[-1].text == '"C"' for spec in specs):
                return sorted(specs, key=lambda spec: spec.digest)
            return branch(node, kids)
        case "for_clause":
            return branch(node, _uncommented(kids))
        case "function_declaration" | "method_declaration" | "function_type" | "func_literal":
            kids = _bare_result(node, kids)
    return branch(node, without(_uncommented(kids), ",", ";"))


def _one_constraint(node: "Node", kids: list[Shape]) -> list[Shape]:
    """Fold `// +build` lines into the equivalent `//go:build` line, which gofmt adds."""
    package = next((kid.line for kid in kids if kid.kind == "package_clause"), line_of(node))
    header = text_of(node).split("\n")[: package - line_of(node)]
    # Go obeys only those that a blank line sets apart from the package clause.
    blank = max((n for n, text in enumerate(header, line_of(node)) if not text.strip()), default=0)
    found = [kid for kid in kids if kid.kind == "directive" and kid.line < package]
    old = [kid for kid in found if kid.text.startswith("+build ") and kid.line < blank]
    if not old:
        return kids
    terms = []
    for kid in old:
        options = [option.replace(",", "&&") for option in kid.text.split()[1:]]
        either = "||".join(f"({o})" if "&&" in o and options[1:] else o for o in options)
        terms.append(f"({either})" if options[1:] and old[1:] else either)
    same = Shape("directive", old[0].line, "//go:build" + "&&".join(terms))
    if any(kid.text.startswith("//go:build") and kid != same for kid in found):
        return kids
    return [same, *(kid for kid in kids if kid.line >= package or kid not in (same, *old))]


def _bare_result(node: "Node", kids: list[Shape]) -> list[Shape]:
    """`func f() (int)` is `func f() int`."""
    result = node.child_by_field_name("result")
    at = len(kids) - 1 - (kids[-1].kind == "block")
    if result is not None and result.type == "parameter_list" and line_of(result) == kids[at].line:
        inner = without(kids[at].kids, "(", ")")
        if not inner or (len(inner) == 1 and len(inner[0].kids) == 1):
            kids[at : at + 1] = inner[0].kids if inner else ()
    return kids


def _uncommented(kids: list[Shape]) -> list[Shape]:
    """Drop comments, except an example's output and the C code above `import "C"`."""
    kept: list[Shape] = []
    run: list[Shape] = []
    for kid in kids:
        if kid.kind == "comment":
            run.append(kid)
            continue
        if kid.kind == "import_declaration" and any(s.text == '"C"' for s in kid.walk()):
            kept += (Shape("directive", part.line, part.text) for part in run)
        elif kid.text == "}":
            at = next((i for i, part in enumerate(run) if _OUTPUT.match(part.text)), None)
            if at is not None:
                lines = "\n".join(part.text for part in run[at:]).splitlines()
                kept.append(Shape("output", run[at].line, "\n".join(map(str.strip, lines))))
        run = []
        kept.append(kid)
    return kept


def _imports(shape: Shape) -> Iterator[tuple[str, str]]:
    if shape.kind == "import_declaration":
        for spec in (part for part in shape.walk() if part.kind == "import_spec"):
            path = spec.kids[-1].text.strip('"`')
            name = spec.kids[0].text if spec.kids[1:] else path.rpartition("/")[2]
            yield "*" if spec.child("dot") or name == "." else name.strip("_"), path


GRAMMAR = Grammar(dialect=lambda _: _DIALECT, layout=_layout, imports=_imports)
