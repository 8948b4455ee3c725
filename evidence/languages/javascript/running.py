"""Which JavaScript and TypeScript code runs, and how it can be given a small fault."""

import re

from attrs import evolve

from evidence.languages.running import CodePlace, CodeRole, Running, is_alone, kinds
from evidence.languages.shapes import code_in

_TYPES = kinds(
    "type_annotation type_arguments type_parameters type_alias_declaration interface_declaration "
    "ambient_declaration function_signature method_signature abstract_method_signature "
    "index_signature implements_clause accessibility_modifier override_modifier readonly "
    "type_predicate_annotation asserts_annotation empty_statement"
)
_CASTS = kinds("as_expression satisfies_expression non_null_expression")
_MAIN = re.compile(r"require\.main\s*===?\s*module|import\.meta\.main")
_LOADS = re.compile(r"""(?:const|let|var)\s[^=]+=\s*require\(['"][^()]+\)[\w.]*;?|['"]use \w+.;?""")
_EXPORTS = re.compile(r"(?:module\.)?exports[\w.]*\s*=\s*(?:\w+|\{[\w\s,:]*\});?")
_TAKE_A_STATEMENT = kinds("if_statement else_clause for_statement for_in_statement while_statement")
_NOTHING = {"undefined", "null", "true", "false", '""', "''", "[]", "{}"}
_FUNCTIONS = kinds(
    "function_declaration generator_function_declaration function_expression method_definition"
)


def _role(place: CodePlace) -> CodeRole | None:
    kind = place.kind
    if (place.within in _CASTS and place.previous) or (
        kind == "?" and place.within != "ternary_expression"
    ):
        return CodeRole.INERT
    if kind in ("import_statement", "export_statement"):
        declared = place.child("declaration")
        if re.match(r"(?:im|ex)port\s+type\b", place.text) or (
            declared and declared.type in _TYPES
        ):
            return CodeRole.INERT
        value = place.child("value")
        return None if declared or (value and value.type != "identifier") else CodeRole.DECLARED
    if kind == "if_statement":
        if "import.meta.vitest" in place.words("condition"):
            return CodeRole.INERT
        return CodeRole.DECLARED if _MAIN.search(place.words("condition")) else None
    if kind == "expression_statement" and re.match(r"this\.name = .\w*Error\b", place.text[:99]):
        return CodeRole.ARID
    if place.within == "program":
        return (
            CodeRole.DECLARED
            if _LOADS.fullmatch(place.text) or _EXPORTS.fullmatch(place.text)
            else None
        )
    if kind in ("public_field_definition", "field_definition") and not place.child("value"):
        return CodeRole.DECLARED
    return (
        CodeRole.DECLARED if place.within == "class_declaration" and place.name != "body" else None
    )


def _only_wraps(place: CodePlace) -> bool:
    if place.kind != "statement_block" or place.within not in _TAKE_A_STATEMENT:
        return False
    inner = code_in(place.node) if place.node.named_child_count < 10 else []
    return len(inner) == 1 and inner[0].type != "if_statement"


def _is_condition(place: CodePlace) -> bool:
    if place.within == "parenthesized_expression" and place.parent and place.node.is_named:
        return place.parent.name == "condition"
    return place.name == "condition" and place.kind not in ("parenthesized_expression", ";")


def _dropped(place: CodePlace) -> str | None:
    if place.kind == "throw_statement" or (
        place.kind == "continue_statement" and not is_alone(place)
    ):
        return "{}"
    if place.kind != "expression_statement" or place.text.startswith("super("):
        return None
    effects = ("call", "await", "assignment", "augmented_assignment", "update", "yield")
    has_effect = code_in(place.node)[0].type.removesuffix("_expression") in effects
    return "{}" if has_effect or place.text.startswith("delete ") else None


def _wrong_values(place: CodePlace) -> list[str]:
    holders = (("variable_declarator", "value"), ("arrow_function", "body"))
    if place.within != "return_statement" and (place.within, place.name) not in holders:
        return []
    is_code = place.kind in (*_FUNCTIONS, "arrow_function", "statement_block", "class")
    if is_code or not place.node.is_named or place.text in _NOTHING:
        return []
    return ["undefined"]


def _typed_wrong_values(place: CodePlace) -> list[str]:
    return [f"{value} as any" for value in _wrong_values(place)]


_PLAIN = Running(
    roles={
        CodeRole.INERT: _TYPES,
        CodeRole.DECLARED: kinds("enum_declaration hash_bang_line"),
        CodeRole.ARID: kinds("decorator debugger_statement"),
        CodeRole.TUNING: kinds("finally_clause"),
    },
    role=_role,
    only_wraps=_only_wraps,
    arid_calls=re.compile(
        r"^console\.|^(?:process\.emitWarning|invariant|Error\.captureStackTrace)$"
    ),
    platform=re.compile(r"process\.(?:platform|version|env\.NODE_ENV)|typeof (?:window|process)\b"),
    functions=_FUNCTIONS,
    blocks=kinds("statement_block program class_body switch_body"),
    numbers=kinds("number"),
    strings=kinds("string template_string regex"),
    is_condition=_is_condition,
    dropped=_dropped,
    wrong_values=_wrong_values,
)
_TYPED = evolve(_PLAIN, wrong_values=_typed_wrong_values)


def running(suffix: str) -> Running:
    return _TYPED if "ts" in suffix else _PLAIN
