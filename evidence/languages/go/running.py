"""Which Go code runs, and how it can be given a small fault that still compiles."""

import re

from evidence.languages.running import CodePlace, CodeRole, Running, is_alone, kinds
from evidence.languages.shapes import code_in

_FUNCTIONS = kinds("function_declaration method_declaration func_literal")
_EFFECTS = kinds(
    "expression_statement assignment_statement inc_statement dec_statement send_statement "
    "continue_statement"
)
_TO_STDERR = re.compile(r"fmt\.Fprint\w*\(os\.Stderr\b")


def _role(place: CodePlace) -> CodeRole | None:
    if place.kind == "var_declaration" and not re.match(r"var\s+[^_\s][^=]*=", place.text):
        return CodeRole.DECLARED
    if place.within == "argument_list" and _is_capacity(place):
        return CodeRole.ARID
    if place.kind == "expression_statement" and _TO_STDERR.match(place.text[:99]):
        return CodeRole.ARID
    is_unreachable = place.kind == "expression_statement" and re.match(
        r'panic\("(?:unreachable|not implemented)', place.text
    )
    return CodeRole.DECLARED if is_unreachable else None


def _is_capacity(argument: CodePlace) -> bool:
    given = argument.parent
    if not given or not given.parent or given.parent.words("function") != "make":
        return False
    values = code_in(given.node)
    return bool(values) and argument.node in values[1 if values[0].type == "map_type" else 2 :]


def _is_condition(place: CodePlace) -> bool:
    if place.within == "for_statement":
        return place.node.is_named and place.kind not in ("for_clause", "range_clause", "block")
    return place.name == "condition"


def _dropped(place: CodePlace) -> str | None:
    if place.kind not in _EFFECTS or place.within != "statement_list":
        return None
    if place.kind == "continue_statement" and is_alone(place):
        return None
    # Go refuses a variable or an import that is no longer used.
    return None if place.text.startswith("_ =") else f"if false {{ {place.text} }}"


def _wrong_values(place: CodePlace) -> list[str]:
    values = place.parent
    if not values or values.within != "return_statement" or not place.node.is_named:
        return []
    text, returned = place.text, code_in(values.node)
    types = _result_types(place)
    if len(types) != len(returned) or text in ("nil", "true", "false"):
        return []
    if text.endswith("(nil)"):
        return []
    wanted = types[returned.index(place.node)]
    last = returned[-1].text
    # What comes with an error, or with a false `ok`, is not meant to be read.
    if place.node != returned[-1] and (
        last == b"false" or (types[-1] == "error" and last != b"nil")
    ):
        return []
    whole = f"({text})" if place.kind == "binary_expression" else text
    if wanted == "bool":
        return [f"!{whole}"]
    if wanted == "string":
        return ['"?"' if text == '""' else f'{whole} + "?"']
    if re.fullmatch(r"u?int\d*|float\d+|byte|rune|time\.Duration", wanted):
        return [f"{whole} + 1"]
    if wanted in ("error", "any", "interface{}") or wanted.startswith(("*", "[]", "map[", "func")):
        return ["nil", f"func() {wanted} {{ _ = {text}; return nil }}()"]
    return [f"*new({wanted})"] if not text.endswith("{}") else []


def _result_types(place: CodePlace) -> list[str]:
    function = next((each for each in place.above() if each.kind in _FUNCTIONS), None)
    result = function.child("result") if function else None
    if result is None:
        return []
    types = [result]
    if result.type == "parameter_list":
        types = [
            each.child_by_field_name("type") or each
            for each in code_in(result)
            for _ in each.children_by_field_name("name") or [each]
        ]
    return [(each.text or b"").decode(errors="surrogateescape") for each in types]


RUNNING = Running(
    roles={
        CodeRole.DECLARED: kinds("package_clause import_declaration type_declaration"),
        CodeRole.TUNING: kinds("defer_statement array_type"),
    },
    role=_role,
    arid_calls=re.compile(r"^(?:fmt\.Print\w*|print(?:ln)?|[sk]log\.\w+|runtime\.\w+)$"),
    platform=re.compile(r"runtime\.(?:GOOS|GOARCH|Version)"),
    functions=_FUNCTIONS,
    blocks=kinds("block statement_list source_file"),
    numbers=kinds("int_literal float_literal"),
    strings=kinds("interpreted_string_literal raw_string_literal rune_literal"),
    is_condition=_is_condition,
    dropped=_dropped,
    wrong_values=_wrong_values,
)
