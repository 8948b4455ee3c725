"""Which Rust code runs, and how it can be given a small fault that still compiles."""

import re

from evidence.languages.running import CodePlace, CodeRole, Running, is_alone, kinds
from evidence.languages.shapes import code_in

_TEST = re.compile(r"#\[\s*(?:cfg\((?:all\()?(?:doc)?test\b|(?:\w+::)*(?:test|bench)\b)")
_HINT = re.compile(r"#!?\[\s*(?:allow|warn|deny|expect|forbid|doc|inline|must_use|cold|rustfmt)\b")
_PASSES_VALUE = kinds("block if_expression else_clause match_expression match_block match_arm")
_EFFECTS = kinds(
    "call_expression try_expression await_expression assignment_expression "
    "compound_assignment_expr macro_invocation continue_expression return_expression"
)


def _role(place: CodePlace) -> CodeRole | None:
    if place.kind in ("attribute_item", "inner_attribute_item"):
        is_inert = _TEST.match(place.text) or _HINT.match(place.text)
        return CodeRole.INERT if is_inert else CodeRole.DECLARED
    role, before = None, place.previous
    while before and before.kind == "attribute_item":
        if _TEST.match(before.text):
            return CodeRole.INERT
        role = CodeRole.ARID if before.text.startswith("#[cfg(") else role
        before = before.previous
    if place.within in ("impl_item", "trait_item", "mod_item") and place.name != "body":
        return CodeRole.DECLARED
    if place.kind == "impl_item":
        trait, is_error = place.words("trait"), place.words("type").endswith("Error")
        if trait.endswith("Debug") or (is_error and trait.endswith(("Display", "Error"))):
            return CodeRole.ARID
    if place.kind == "macro_invocation":
        name = place.words("macro")
        if name in ("unreachable", "unimplemented", "compile_error"):
            return CodeRole.DECLARED
    if place.name == "type" and place.within in ("let_declaration", "const_item", "static_item"):
        return CodeRole.DECLARED
    # The arguments of a macro are only tokens, and the alternatives of a pattern no operators.
    is_opaque = place.kind == "token_tree" or (
        place.within == "match_pattern" and place.name != "condition"
    )
    return role or (CodeRole.TUNING if is_opaque else None)


def _only_wraps(place: CodePlace) -> bool:
    is_body = place.kind == "block" and place.within in ("match_arm", "closure_expression")
    return is_body and place.node.named_child_count == 1


def _dropped(place: CodePlace) -> str | None:
    if place.kind != "expression_statement" or not place.text.endswith(";"):
        return None
    if is_alone(place) and re.match(r"continue|return (?!Err)", place.text):
        # It is often a short cut to the same result.
        return None
    return f"if false {{ {place.text} }}" if code_in(place.node)[0].type in _EFFECTS else None


def _wrong_values(place: CodePlace) -> list[str]:
    if place.kind in _PASSES_VALUE or not place.node.is_named or not _is_result(place):
        return []
    scopes = (p for p in place.above() if p.kind in ("function_item", "closure_expression"))
    wanted = next((scope.words("return_type") for scope in scopes), "")
    text = place.text
    if not wanted or text in ("None", "Ok(())", "true", "false") or text.endswith("::new()"):
        return []
    whole = f"({text})" if place.kind in ("binary_expression", "type_cast_expression") else text
    if wanted == "bool":
        return [f"!{whole}"]
    if re.fullmatch(r"[iu](?:\d+|size)|f\d\d", wanted):
        return [f"{whole} + 1{'.0' if wanted[0] == 'f' else ''}"]
    if wanted.startswith("Option<"):
        return ["None"]
    if re.match(r"(?:\w+::)*Result\b", wanted):
        return ["Ok(Default::default())"]
    is_plain = re.match(r"String|Vec<|&(?:'\w+ )?(?:str|\[)|\w+(?:Map|Set)<|Cow<", wanted)
    return ["Default::default()"] if is_plain and text != '""' else []


def _is_result(place: CodePlace) -> bool:
    """Whether the expression's value is what its function returns."""
    if place.kind in ("return_expression", "expression_statement") or place.kind.endswith("_item"):
        return False
    for parent in place.above():
        if parent.kind == "return_expression":
            return True
        if parent.kind == "function_item":
            return place.name == "body"
        gives = {
            "block": place.kind != "let_declaration" and _is_last(place, parent),
            "expression_statement": not parent.source.endswith(b";", 0, parent.node.end_byte),
            "if_expression": place.name != "condition",
            "match_expression": place.name == "body",
            "match_arm": place.name == "value",
        }
        if not gives.get(parent.kind, parent.kind in _PASSES_VALUE):
            return False
        place = parent
    return False


def _is_last(place: CodePlace, parent: CodePlace) -> bool:
    end = place.node.end_byte
    rest = place.source[end : min(end + 200, parent.node.end_byte)]
    return re.sub(rb"//.*", b"", rest).strip() == b"}"


RUNNING = Running(
    roles={
        CodeRole.DECLARED: kinds(
            "use_declaration extern_crate_declaration struct_item enum_item union_item type_item "
            "function_signature_item associated_type foreign_mod_item macro_definition "
            "visibility_modifier type_arguments"
        ),
        CodeRole.TUNING: kinds("array_type"),
    },
    role=_role,
    only_wraps=_only_wraps,
    arid_calls=re.compile(r"^(?:e?print(?:ln)?|dbg|error|drop|tracing::\w+)$"),
    platform=re.compile(r"\bcfg!"),
    functions=kinds("function_item"),
    blocks=kinds("block source_file declaration_list match_block"),
    numbers=kinds("integer_literal float_literal"),
    strings=kinds("string_literal raw_string_literal char_literal"),
    is_condition=lambda place: place.name == "condition" and not place.kind.startswith("let_"),
    dropped=_dropped,
    wrong_values=_wrong_values,
)
