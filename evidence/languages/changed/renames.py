"""Find the names that a change replaced throughout their scope."""

import re
from bisect import bisect_left
from collections import defaultdict

from evidence.languages.changed.tokens import Token
from evidence.languages.running import CodePlace, Running, kinds

_DECLARES = {
    tuple(pair.split("."))
    for pair in kinds(
        "assignment.left for_statement.left for_in_clause.left variable_declarator.name "
        "short_var_declaration.left var_spec.name "
        "const_spec.name let_declaration.pattern for_expression.pattern const_item.name"
    )
}
_GROUPS = kinds("pattern_list tuple_pattern expression_list array_pattern")
_PARAMETERS = kinds(
    "parameters formal_parameters parameter parameter_declaration required_parameter "
    "optional_parameter typed_parameter default_parameter typed_default_parameter "
    "closure_parameters lambda_parameters"
)
_DEFINITIONS = kinds(
    "class_definition class_declaration type_spec field_declaration struct_item enum_item"
)
_SCOPES = kinds(
    "lambda arrow_function closure_expression class_definition list_comprehension "
    "set_comprehension dictionary_comprehension generator_expression"
)
_LOOPS = kinds("for_statement for_in_statement for_expression if_statement")
_LOOP_DECLARES = re.compile(r"for[\w ]*\(\s*(?:const|let|var)\b|[\w, ]+:=")
_READS_NAMES = re.compile(rb"\b(?:locals|vars|eval|exec)\(|\b(?:global|nonlocal) |=\}")


class _Names:
    """Where each name stands in one version of a file."""

    def __init__(self, tokens: list[Token]) -> None:
        self._tokens: dict[str, list[Token]] = defaultdict(list)
        for token in tokens:
            if "identifier" in token.place.kind:
                self._tokens[token.key].append(token)

    def within(self, name: str, scope: CodePlace | None) -> list[Token]:
        """Its uses as a variable in the scope. Without a scope, all its uses of any kind."""
        tokens = self._tokens.get(name, [])
        if scope is None:
            return tokens
        start, end = (
            bisect_left(tokens, at, key=lambda token: token.place.node.start_byte)
            for at in scope.node.byte_range
        )
        return [token for token in tokens[start:end] if not _is_member(token.place)]


def follow_renames(
    before: list[Token], after: list[Token], swaps: list[tuple[Token, Token]], running: Running
) -> bool:
    """Give the old tokens the new names, and tell whether any was renamed.

    Only a name that the file declares can be renamed: `min` turned into `max` is not. If other
    code may know the name, its declaration keeps the old one, and so still counts as changed.
    """
    named = [(a, b) for a, b in swaps if a.place.kind == b.place.kind and _declares(a, running)]
    if not named:
        return False
    old, new = _Names(before), _Names(after)
    renamed: dict[Token, str] = {}
    seen = set()
    for was, now in named:
        inner, outer = _scope(was.place, running), _scope(now.place, running)
        if (was.key, inner) in seen or (inner is None) != (outer is None):
            continue
        seen.add((was.key, inner))
        # A `var`, or a result that Go declares again, reaches past its block.
        function = next((p for p in now.place.above() if p.kind in running.functions), None)
        if new.within(was.key, outer and function) or old.within(now.key, inner):
            continue
        uses = old.within(was.key, inner)
        is_keyword = running.indented and was.place.within in _PARAMETERS
        if inner is None or is_keyword:
            uses = [token for token in uses if token is not was]
        elif not _is_only_local(was, uses, inner):
            continue
        renamed |= dict.fromkeys(uses, now.key)
    for token, name in renamed.items():
        token.key = name
    return bool(renamed)


def _is_only_local(declared: Token, uses: list[Token], scope: CodePlace) -> bool:
    """False if one of the uses may mean another variable, or the name is read as text."""
    if any(token.place.kind != "identifier" for token in uses) or declared not in uses:
        return False
    if "comprehension" in scope.kind or scope.kind == "generator_expression":
        source = declared.place.parent.child("right") if declared.place.parent else None
        return source is not None and declared.key.encode() not in re.split(
            rb"\W", source.text or b""
        )
    start, end = scope.node.byte_range
    return (
        uses[0] is declared
        and end - start < 20_000
        and not _READS_NAMES.search(scope.source, start, end)
    )


def _is_member(place: CodePlace) -> bool:
    is_keyword = (place.within, place.name) == ("keyword_argument", "name")
    is_field = place.kind in ("property_identifier", "field_identifier")
    return is_keyword or is_field or place.name == "attribute"


def _declares(token: Token, running: Running) -> bool:
    place = token.place
    if "identifier" not in place.kind:
        return False
    if place.within in _PARAMETERS:
        return place.name in (None, "name", "pattern")
    if place.within in running.functions or place.within in _DEFINITIONS:
        return place.name == "name"
    while place.parent and place.within in _GROUPS:
        place = place.parent
    if place.parent and place.within in ("for_in_statement", "range_clause"):
        return place.name == "left" and bool(_LOOP_DECLARES.match(place.parent.text[:200]))
    return (place.within, place.name) in _DECLARES or place.within == "as_pattern_target"


def _scope(declared: CodePlace, running: Running) -> CodePlace | None:
    """Where a local name is known. None for a name that other files may know."""
    if declared.kind != "identifier" or declared.within in running.functions | _DEFINITIONS:
        return None
    for place in declared.above():
        is_block = not running.indented and (place.kind in running.blocks or place.kind in _LOOPS)
        if is_block or place.kind in _SCOPES or place.kind in running.functions:
            is_shared = place.kind in ("class_definition", "declaration_list") or not place.parent
            return None if is_shared else place
    return None
