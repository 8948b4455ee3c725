"""JavaScript's and TypeScript's syntax. Layout is what prettier is free to change."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from evidence.languages.definitions import names_in
from evidence.languages.protocol import Dialect, Grammar
from evidence.languages.shapes import Shape, branch, is_token, leaf, line_of, text_of, without

if TYPE_CHECKING:
    from tree_sitter import Node

_CALLABLE = "[(arrow_function) (function_expression) (generator_function)]"
_SCRIPT = f"""
    (function_declaration name: (_) @name) @function
    (generator_function_declaration name: (_) @name) @function
    (method_definition name: (_) @name) @function
    (class_declaration name: (_) @name) @type
    {_CALLABLE} @value
"""
_TYPESCRIPT = f"""{_SCRIPT}
    (abstract_class_declaration name: (_) @name) @type
    (interface_declaration name: (_) @name) @type
    (type_alias_declaration name: (_) @name) @type
    (enum_declaration name: (_) @name) @type
"""
# The field that names a function which is the value of such a node.
_HOLDERS = {
    "variable_declarator": "name",
    "assignment_expression": "left",
    "pair": "key",
    "field_definition": "property",
    "public_field_definition": "name",
}
# Calls that return the function they are given, as far as a reader is concerned.
_DECORATING = re.compile(rb"(?:React\.)?(?:memo|forwardRef|useCallback)")
_DIRECTIVE = re.compile(
    r"@(?:jsx\w*|(?:jest|vitest)-environment\S*)[ \t]+[^\s*]+|@ts-nocheck|^///\s*<reference.*"
)
_ESCAPE = re.compile(r"\\(u\{[0-9a-fA-F]{1,5}\}|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)", re.DOTALL)
_KEYED = ("pair", "pair_pattern", "method_definition", "property_signature", "enum_assignment")
_LISTS = ("program", "statement_block", "switch_case", "switch_default")
_CHAINS = {"union_type": "|", "intersection_type": "&", "sequence_expression": ","}
_ACCESS = ("member_expression", "subscript_expression", "call_expression", "non_null_expression")


def _parts(node: "Node") -> "list[Node]":
    """A node's children. A chain such as `a && (b && c)` is one node, however it is grouped."""
    operator = _chain_operator(node)
    if not operator:
        return node.children
    parts, pending = [], [node]
    while pending:
        part = pending.pop()
        if _chain_operator(inner := _unparenthesized(part)) == operator:
            pending += inner.children[::-1]
        else:
            parts.append(part)
    return parts


def _chain_operator(node: "Node") -> str | None:
    if node.type != "binary_expression":
        return _CHAINS.get(node.type)
    operator = node.child_by_field_name("operator")
    return operator.type if operator and operator.type in ("&&", "||", "??") else None


def _unparenthesized(node: "Node") -> "Node":
    while node.type in ("parenthesized_expression", "parenthesized_type"):
        node = next(child for child in node.named_children if child.type != "comment")
    return node


def _layout(node: "Node", kids: list[Shape]) -> list[Shape]:
    kind = node.type
    match kind:
        case "comment":
            found = _DIRECTIVE.findall(text_of(node))
            return leaf(node, " ".join(found), "directive") if found else []
        case "string" if node.is_named:
            return leaf(node, _ESCAPE.sub(_unescape, text_of(node)[1:-1]))
        case "jsx_attribute" if (value := node.children[-1]).type == "string":
            body = text_of(value)[1:-1]
            kids[-1:] = leaf(value, body.replace("&quot;", '"').replace("&apos;", "'"))
        case "number" if node.is_named:
            return leaf(node, _number(text_of(node).lower()))
        case "regex_flags":
            return leaf(node, "".join(sorted(text_of(node))))
        case "parenthesized_expression" | "parenthesized_type":
            return without(kids, "(", ")")
        case "expression_statement" if kids[0].kind == "string":
            # Parentheses keep a string from being a directive.
            if node.children[0].type == "parenthesized_expression":
                kids[:1] = branch(node.children[0], kids[:1])
        case _ if kind in _ACCESS and _ends_optional_chain(node):
            kids[:1] = branch(node.children[0], kids[:1])
        case "array" | "array_pattern":
            # The commas stay, since they make holes: [a, , b].
            if is_token(kids[-2], ",") and not is_token(kids[-3], ",", "["):
                del kids[-2]
            return branch(node, kids)
        case "for_statement":
            return branch(node, kids)
        case "arrow_function":
            at = int(is_token(kids[0], "async"))
            if kids[at].kind == "identifier":
                kids[at] = Shape("formal_parameters", kids[at].line, "", (kids[at],))
        case "formal_parameters":
            kids = without(kids, "(", ")")
        case "required_parameter" if len(kids) == 1:
            return kids
        case "new_expression":
            kids = [kid for kid in kids if kid.kind != "arguments" or kid.kids[2:]]
        case "union_type" | "intersection_type" | "sequence_expression":
            kids = without(kids, "|", "&", ",")
            if len(kids) == 1:
                return kids
        case "binary_expression" if operator := _chain_operator(node):
            return branch(node, without(kids, operator), f"chain {operator}")
        case "jsx_element":
            kids = _jsx(node, kids)
    if kind in _LISTS:
        kids = [kid for kid in kids if kid.kind != "empty_statement"]
    elif kind in _KEYED:
        kids = [Shape("string", k.line, k.text) if _is_key(k, kids) else k for k in kids]
    return branch(node, without(kids, ",", ";"))


def _is_key(kid: Shape, kids: list[Shape]) -> bool:
    if kid.kind == "number":
        return kid is kids[0] and kid.text.isdigit() and len(kid.text) < 16
    return kid.kind == "property_identifier"


def _unescape(match: re.Match[str]) -> str:
    escape = match[1]
    if len(escape) > 1:
        return chr(int(escape[1:].strip("{}"), 16))
    if escape.isdigit():
        return f"\udc00{escape}"  # octal: unlike any other spelling
    return dict(zip("nrtbfv\n", [*"\n\r\t\b\f\v", ""], strict=True)).get(escape, escape)


def _number(text: str) -> str:
    if re.fullmatch(r"(?!0\d)[\d_.]+(e[-+]?\d+)?", text):
        return repr(float(text.replace("_", ""))).removesuffix(".0")
    return text


def _ends_optional_chain(access: "Node") -> bool:
    """Whether this is like `(a?.b).c`, which throws where `a?.b.c` doesn't."""

    def is_optional(node: "Node") -> bool:
        return any(child.type in ("optional_chain", "?.") for child in node.children)

    if access.children[0].type != "parenthesized_expression" or is_optional(access):
        return False
    inner = _unparenthesized(access.children[0])
    while inner.type in _ACCESS:
        if is_optional(inner):
            return True
        inner = inner.children[0]
    return False


def _jsx(node: "Node", kids: list[Shape]) -> list[Shape]:
    """The children as they render: a line break beside a tag is nothing, other space is a space."""
    source, start = node.text or b"", node.start_byte
    prose = ("jsx_text", "html_character_reference", "comment")
    tags = [child for child in node.children if child.type not in prose]
    shapes = [kid for kid in kids if kid.kind not in (*prose, "directive")]
    made: list[Shape] = []
    text, end = "", start
    for tag, shape in zip(tags, shapes, strict=True):
        gap = source[end - start : tag.start_byte - start].decode(errors="surrogateescape")
        text += " ".join(filter(None, re.split(r"[ \t]*\n[ \t\n]*", gap)))
        end = tag.end_byte
        inner = shape.kids[1:-1] if shape.kind == "jsx_expression" else ()
        if [(part.kind, part.text) for part in inner] == [("string", " ")]:
            text += " "
            continue
        if text:
            made.append(Shape("jsx_text", line_of(tag), re.sub(" +", " ", text)))
        text = ""
        made.append(shape)
    return made


def _holder(function: "Node") -> tuple["Node", "Node | None"]:
    """The node that names a function expression, and that name. A bare callback has none."""
    parent = function.parent
    while parent and parent.type == "arguments" and (call := parent.parent):
        callee = call.child_by_field_name("function")
        if not callee or not _DECORATING.fullmatch(callee.text or b""):
            break
        parent = call.parent
    if parent and parent.type in _HOLDERS:
        name = parent.child_by_field_name(_HOLDERS[parent.type])
        if name and names_in(name):
            return parent, name
    return function, function.child_by_field_name("name")


def _imports(shape: Shape) -> Iterator[tuple[str, str]]:
    if shape.kind == "import_statement":
        # TypeScript's `import a = require("b")` keeps both parts in a clause.
        holder = shape.child("import_require_clause") or shape
        if module := holder.child("string"):
            yield from _clause(holder.child("import_clause", "identifier"), module.text)
    elif origin := _required(shape):
        yield from _clause(shape.kids[0], origin)


def _required(declarator: Shape) -> str:
    """`a.b` for `x = require("a").b`. Empty if the declarator requires nothing."""
    if declarator.kind != "variable_declarator" or len(declarator.kids) < 3:
        return ""
    value, members = declarator.kids[-1], ""
    while value.kind == "member_expression":
        value, members = value.kids[0], f".{value.kids[-1].text}{members}"
    if value.kind != "call_expression" or value.kids[0].text != "require":
        return ""
    module = value.kids[-1].child("string")
    return module.text + members if module else ""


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


def _dialect(suffix: str) -> Dialect:
    if suffix == ".tsx":
        return Dialect("tree_sitter_typescript:language_tsx", _TYPESCRIPT)
    if suffix.endswith("ts"):
        return Dialect("tree_sitter_typescript:language_typescript", _TYPESCRIPT)
    return Dialect("tree_sitter_javascript:language", _SCRIPT)


GRAMMAR = Grammar(dialect=_dialect, layout=_layout, parts=_parts, imports=_imports, holder=_holder)
