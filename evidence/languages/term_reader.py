"""Turn a file's syntax tree, in any of the languages, into the terms that `terms` describes."""

import ast
import re
import warnings
from collections.abc import Sequence
from functools import lru_cache, reduce
from typing import TYPE_CHECKING

from attrs import evolve

from evidence.languages.parsing import check_size, normalized, parse
from evidence.languages.shapes import line_of, text_of
from evidence.languages.terms import NOTHING, Term

if TYPE_CHECKING:
    from tree_sitter import Node


_KINDS = {
    node: kind
    for kind, nodes in {
        "number": "integer float number int_literal float_literal integer_literal",
        "string": "string template_string interpreted_string_literal raw_string_literal"
        " rune_literal string_literal char_literal",
        "name": "identifier property_identifier field_identifier type_identifier this self"
        " shorthand_property_identifier shorthand_property_identifier_pattern dotted_name",
        "list": "list tuple set expression_list pattern_list tuple_pattern list_pattern array"
        " array_pattern array_expression tuple_expression slice_pattern",
        "map": "dictionary object field_initializer_list",
        "pair": "pair keyed_element field_initializer",
        "block": "module program source_file block statement_block statement_list",
        "call": "call call_expression new_expression type_conversion_expression",
        "member": "attribute member_expression selector_expression field_expression"
        " scoped_identifier",
        "index": "subscript subscript_expression index_expression",
        "op": "comparison_operator boolean_operator binary_operator binary_expression",
        "unary": "not_operator unary_operator unary_expression negative_literal",
        "if": "if_statement if_expression ternary_expression",
        "match": "match_statement switch_statement expression_switch_statement match_expression",
        "assign": "assignment named_expression assignment_expression variable_declarator const_spec"
        " var_spec short_var_declaration assignment_statement let_declaration const_item"
        " static_item",
        "loop": "for_statement for_in_statement for_expression",
        "function": "function_definition lambda function_declaration function_expression"
        " arrow_function method_definition method_declaration func_literal function_item"
        " closure_expression",
        "return": "return_statement return_expression",
        "raise": "raise_statement throw_statement",
        "assert": "assert_statement",
        "first": "parenthesized_expression expression_statement else_clause literal_element await"
        " await_expression as_expression satisfies_expression non_null_expression try_expression"
        " type_cast_expression decorator computed_property_name generic_function if_clause",
        "last": "reference_expression reference_pattern",
    }.items()
    for node in nodes.split()
}
_CONSTANTS = {"true": True, "false": False} | dict.fromkeys(("none", "null", "nil", "undefined"))
_OPERATORS = {"===": "==", "is": "==", "!==": "!=", "is not": "!="}
_OPERATORS |= {"and": "&&", "or": "||", "not": "!"}
_NUMBER_SUFFIX = re.compile(r"(_?([iu](\d+|size)|n)|_f(32|64))$")
_TEST_ATTRIBUTE = re.compile(r"#\[(?:cfg\((?:all\()?test\b|(?:\w+::)*(?:test|rstest)\b)")


@lru_cache(maxsize=4)
def read_terms(path: str, data: bytes) -> Term:
    """The file as one block, which is empty if there is no grammar for it.

    Raises Unparsable if the file is too large, and RecursionError if it nests too deeply.
    """
    check_size(data)
    tree = parse(path, normalized(data) + b"\n")
    return _TermReader(path).read(tree.root_node) if tree else NOTHING


def _named(node: "Node | None") -> "list[Node]":
    return [kid for kid in node.named_children if not kid.is_extra] if node else []


def _field(node: "Node", *names: str) -> "Node | None":
    return next((kid for name in names if (kid := node.child_by_field_name(name))), None)


def _joined(operator: str, terms: Sequence[Term]) -> Term:
    return reduce(lambda a, b: Term("op", operator, (a, b), line=a.line), terms)


class _TermReader:
    """`read` calls the method `_read_KIND` for a node, if there is one for its kind."""

    def __init__(self, path: str, offset: int = 0) -> None:
        self._path, self._offset = path, offset
        self._structs: dict[str, list[str]] = {}

    def read(self, node: "Node | None") -> Term:
        if node is None:
            return NOTHING
        kind = _KINDS.get(node.type, node.type)
        if node.type in _CONSTANTS or node.type == "boolean_literal":
            return self._literal(node, _CONSTANTS[text_of(node).lower()])
        if special := getattr(self, f"_read_{kind}", None):
            term: Term = special(node)
            return term
        return self._term(node, kind, "", *self._all(_named(node)))

    def _all(self, nodes: "list[Node]") -> list[Term]:
        terms, for_tests = [], False
        for node in nodes:
            if node.type == "attribute_item":
                for_tests |= bool(_TEST_ATTRIBUTE.match(text_of(node)))
                continue
            term = self.read(node)
            terms.append(self._term(node, "tests", "", term) if for_tests else term)
            for_tests = False
        return terms

    def _term(self, node: "Node", kind: str, text: str, *kids: Term) -> Term:
        return Term(kind, text, kids, line=line_of(node) + self._offset)

    def _literal(self, node: "Node", value: object) -> Term:
        return Term("literal", value=value, line=line_of(node) + self._offset)

    def _python_literal(self, node: "Node", source: str) -> Term:
        try:
            with warnings.catch_warnings(action="ignore"):
                value = ast.literal_eval(source)
        except (ValueError, SyntaxError):
            return self._term(node, "unknown", "", *self._all(_named(node)))
        return self._literal(node, value.decode("latin-1") if isinstance(value, bytes) else value)

    def _read_number(self, node: "Node") -> Term:
        return self._python_literal(node, _NUMBER_SUFFIX.sub("", text_of(node)))

    def _read_string(self, node: "Node") -> Term:
        text = text_of(node)
        if text.startswith("`") and "${" not in text:
            return self._literal(node, text[1:-1])
        return self._python_literal(node, text)

    def _read_regex(self, node: "Node") -> Term:
        return self._literal(node, text_of(_named(node)[0]))

    def _read_concatenated_string(self, node: "Node") -> Term:
        return self._python_literal(node, f"({text_of(node)})")

    def _read_name(self, node: "Node") -> Term:
        text = text_of(node)
        return self._literal(node, None) if text == "None" else self._term(node, "name", text)

    def _read_first(self, node: "Node") -> Term:
        return self.read(next(iter(_named(node)), None))

    def _read_last(self, node: "Node") -> Term:
        return self.read(next(reversed(_named(node)), None))

    def _read_return(self, node: "Node") -> Term:
        given = _named(node)
        if given and given[0].type == "expression_list":
            return self._term(node, "return", "", self._one(given[0], _named(given[0])))
        return self._term(node, "return", "", *self._all(given))

    def _read_block(self, node: "Node") -> Term:
        parts = (_named(kid) if kid.type == "statement_list" else [kid] for kid in _named(node))
        return self._term(node, "block", "", *self._all([kid for part in parts for kid in part]))

    def _read_pair(self, node: "Node") -> Term:
        kids = self._all(_named(node))
        if len(kids) == 2 and kids[0].kind == "name" and not self._path.endswith(".py"):
            is_computed = node.children[0].type == "computed_property_name"
            kids[0] = kids[0] if is_computed else self._literal(node, kids[0].text)
        return self._term(node, "pair", "", *kids)

    def _read_keyword_argument(self, node: "Node") -> Term:
        name, value = _named(node)[0], _field(node, "value")
        return self._term(node, "keyword", text_of(name), self.read(value))

    def _read_call(self, node: "Node") -> Term:
        called = self.read(_field(node, "function", "constructor", "type"))
        given = _field(node, "arguments", "operand")
        listed = given is None or given.type in ("arguments", "argument_list")
        arguments = self._all(_named(given)) if listed else [self.read(given)]
        return self._term(node, "call", called.text, called, *arguments)

    def _read_macro_invocation(self, node: "Node") -> Term:
        """The grammar leaves a macro's arguments as tokens, so they are parsed as an array."""
        called, tokens = self.read(_field(node, "macro")), node.children[-1]
        tree = parse(self._path, b"[" + (tokens.text or b"")[1:-1] + b"];")
        reader = _TermReader(self._path, self._offset + line_of(tokens) - 1)
        items = reader.read(tree.root_node.children[0] if tree else None)
        if called.text == "vec":
            return items
        if called.text == "matches" and len(items.kids) == 2:
            return _matching(*items.kids)
        return self._term(node, "call", called.text, called, *items.kids)

    def _read_member(self, node: "Node") -> Term:
        parts = _named(node)
        return self._term(node, "member", text_of(parts[-1]), self.read(parts[0]))

    def _read_op(self, node: "Node") -> Term:
        operands = self._all(_named(node))
        signs = [kid.type for kid in node.children if not kid.is_named]
        links = [
            self._term(node, "op", _OPERATORS.get(sign, sign), left, right)
            for sign, left, right in zip(signs, operands, operands[1:], strict=False)
        ]
        return _joined("&&", links or [NOTHING])

    def _read_unary(self, node: "Node") -> Term:
        sign, operand = node.children[0].type, self._read_last(node)
        if sign in ("&", "*"):
            return operand
        return self._term(node, "op", _OPERATORS.get(sign, sign), operand)

    def _read_if(self, node: "Node") -> Term:
        rest = NOTHING
        for part in reversed([node, *node.children_by_field_name("alternative")]):
            if part == node or part.type == "elif_clause":
                kids = (self.read(_field(part, name)) for name in ("condition", "consequence"))
                rest = self._term(part, "if", "", *kids, rest)
            else:
                rest = self.read(part)
        first = _field(node, "initializer")
        return self._term(node, "block", "", self.read(first), rest) if first else rest

    def _read_conditional_expression(self, node: "Node") -> Term:
        then, condition, otherwise, *_ = *self._all(_named(node)), NOTHING, NOTHING
        return self._term(node, "if", "", condition, then, otherwise)

    def _read_let_condition(self, node: "Node") -> Term:
        return _matching(self.read(_field(node, "value")), self.read(_field(node, "pattern")))

    def _read_match(self, node: "Node") -> Term:
        given = node.children_by_field_name("subject") or node.children_by_field_name("value")
        subject = self._one(node, given) if given else None
        rest = NOTHING
        for arm in reversed(_named(_field(node, "body") or node)):
            if not re.search("case|default|arm", arm.type):
                continue
            heads, guard, body = self._arm(arm)
            # A case without statements falls through to the next.
            if arm.type == "switch_case" and not body.kids:
                body = rest.kids[1] if rest.kind == "if" else rest
            tests = [_matching(subject, head) if subject else head for head in heads]
            if tests:
                condition = _joined("&&", [_joined("||", tests), *guard])
                rest = self._term(arm, "if", "", condition, body, rest)
            else:
                rest = self._term(arm, "if", "", guard[0], body, rest) if guard else body
        return rest

    def _arm(self, arm: "Node") -> tuple[list[Term], list[Term], Term]:
        """A case's patterns, its guard if it has one, and its body."""
        guard = None
        if arm.type == "case_clause":
            patterns = [kid for kid in _named(arm) if kid.type == "case_pattern"]
            heads, guard = [self._one(arm, patterns)], _field(arm, "guard")
            body = self.read(_field(arm, "consequence"))
        elif pattern := _field(arm, "pattern"):
            heads, guard = [self.read(pattern.children[0])], _field(pattern, "condition")
            body = self.read(_field(arm, "value"))
        else:
            head = _field(arm, "value")
            heads = self._all(
                _named(head) if arm.type == "expression_case" else [head] if head else []
            )
            body = self._term(arm, "block", "", *self._all([n for n in _named(arm) if n != head]))
        heads = [head for head in heads if head.kind != "_" and not (guard and head.kind == "name")]
        return heads, [self.read(guard)] if guard else [], body

    def _one(self, node: "Node", nodes: "list[Node]") -> Term:
        terms = self._all(nodes)
        return terms[0] if len(terms) == 1 else self._term(node, "list", "", *terms)

    def _read_case_pattern(self, node: "Node") -> Term:
        term = self.read(node.children[-1])
        return self._term(node, "op", "-", term) if node.children[0].type == "-" else term

    def _read_assign(self, node: "Node") -> Term:
        sides = [self.read(_field(node, "left", "name", "pattern"))]
        sides.append(self.read(_field(node, "right", "value")))
        if self._path.endswith(".go"):
            # Each side is a list. `got, err := f()` gives the call to the first name.
            items = [side.kids if side.kind == "list" else (side,) for side in sides]
            sides = [items[0][0], items[1][0]] if len(items[1]) == 1 else sides
            if (sign := _field(node, "operator")) and sign.type != "=":
                return self._term(node, "augmented_assignment", "", *sides)
        return self._term(node, "assign", "", *sides)

    def _read_loop(self, node: "Node") -> Term:
        head = next((kid for kid in _named(node) if kid.type == "range_clause"), node)
        target = self.read(_field(head, "left", "pattern"))
        over = self.read(_field(head, "right", "value"))
        if head != node:
            over = self._term(node, "call", "enumerate", NOTHING, over)
        return self._term(node, "loop", "", target, over, self.read(_field(node, "body")))

    def _read_function(self, node: "Node") -> Term:
        names = []
        single = _field(node, "parameter")
        for given in [single] if single else _named(_field(node, "parameters")):
            first = _named(given)[0] if given.type == "typed_parameter" else given
            inner = given.children_by_field_name("name")
            names += self._all(inner or [_field(given, "pattern", "left") or first])
            if (default := _field(given, "value")) and default.type == "list":
                names[-1] = self._term(given, "keyword", names[-1].text, self.read(default))
        names = [n for n in names if n.text not in ("self", "cls") and n.kind != "self_parameter"]
        name, body = self.read(_field(node, "name")).text, self.read(_field(node, "body"))
        return self._term(node, "function", name, self._term(node, "list", "", *names), body)

    def _read_decorated_definition(self, node: "Node") -> Term:
        *decorators, definition = self._all(_named(node))
        return evolve(definition, kids=(*definition.kids, *decorators))

    def _read_type_spec(self, node: "Node") -> Term:
        self._structs[self.read(_field(node, "name")).text] = self._fields(_field(node, "type"))
        return NOTHING

    def _fields(self, type_: "Node | None") -> list[str]:
        """The field names of a Go struct, or of the structs in a slice or a map."""
        if type_ is None:
            return []
        if inner := _field(type_, "element", "value"):
            return self._fields(inner)
        if type_.type != "struct_type":
            return self._structs.get(text_of(type_), [])
        declared = _named(_named(type_)[0])
        return [text_of(name) for each in declared for name in each.children_by_field_name("name")]

    def _read_composite_literal(self, node: "Node") -> Term:
        type_, table = _field(node, "type"), self.read(_field(node, "body"))
        names = [self._literal(node, name) for name in self._fields(type_)]

        def with_names(row: Term) -> Term:
            if row.kind == "pair":
                return evolve(row, kids=(row.kids[0], with_names(row.kids[-1])))
            if row.kind != "list" or not names:
                return row
            pairs = (Term("pair", "", p, line=row.line) for p in zip(names, row.kids, strict=False))
            return evolve(row, kind="map", kids=tuple(pairs))

        if type_ and _field(type_, "element", "value"):
            return evolve(table, kids=tuple(map(with_names, table.kids)))
        return with_names(table)

    def _read_literal_value(self, node: "Node") -> Term:
        kids = self._all(_named(node))
        return self._term(node, "map" if kids and kids[0].kind == "pair" else "list", "", *kids)

    def _read_struct_expression(self, node: "Node") -> Term:
        return self.read(_field(node, "body"))


def _matching(subject: Term, pattern: Term) -> Term:
    """The condition under which the subject matches the pattern."""
    if pattern.kind in ("or_pattern", "union_pattern") or pattern.text == "|":
        return _joined("||", [_matching(subject, kid) for kid in pattern.kids] or [NOTHING])
    if pattern.kind == "range_pattern" and len(pattern.kids) == 2:
        ends = zip((">=", "<="), pattern.kids, strict=True)
        return _joined(
            "&&", [Term("op", sign, (subject, end), line=end.line) for sign, end in ends]
        )
    return Term("op", "==", (subject, pattern), line=pattern.line)
