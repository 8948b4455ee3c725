"""Which Python code runs, and how it can be given a small fault."""

import ast
import re
import warnings
from functools import lru_cache

from evidence.languages.running import CodePlace, CodeRole, Running, is_alone, kinds
from evidence.languages.shapes import code_in

_NEVER = re.compile(r"(?:\w+\.)?TYPE_CHECKING")
_MAIN = re.compile(r"""__name__\s*==\s*['"]__main__['"]""")
_TYPE_ONLY = re.compile(
    r"(?:\w+\.)?(?:TypeVar|ParamSpec|NewType|TypeVarTuple)\(|"
    r"(?:\w+\.)?(?:Union|Optional|Callable|Literal)\["
)
_UNREACHABLE = re.compile(r"raise\s+(?:NotImplementedError|AssertionError)\b|assert_never\(")
_TYPING_IMPORT = re.compile(
    r"from (?:typing|typing_extensions|collections\.abc) import [^*]*|"
    r"import (?:typing|typing_extensions|collections\.abc)(?: as \w+)?|"
    r"from __future__ import annotations"
)
_COPIES = re.compile(r"\b(?:list|tuple|dict|set|frozenset|iter|copy|deepcopy)\(")
_NOTHING = {"None", "NotImplemented", "True", "False"}


def _role(place: CodePlace) -> CodeRole | None:
    kind, parent = place.kind, place.parent
    if parent is None:
        return None
    if _is_cast(parent) and place.name == "function":
        return CodeRole.INERT
    if parent.kind == "argument_list" and _only_wraps(parent):
        is_type = place.previous is not None and place.previous.kind == "("
        return CodeRole.INERT if is_type or not place.node.is_named else None
    if parent.kind == "raise_statement" and (kind == "from" or place.name == "cause"):
        return CodeRole.ARID
    if kind == "type" or (kind in ("->", ":") and _introduces_type(place)):
        return CodeRole.DECLARED if _annotation_is_read(place) else CodeRole.INERT
    if parent.kind == "if_statement" and place.name != "alternative":
        if _NEVER.fullmatch(condition := parent.words("condition")):
            return CodeRole.INERT
        return CodeRole.DECLARED if _MAIN.fullmatch(condition) else None
    if kind in ("expression_statement", "raise_statement"):
        return _statement_role(place)
    if kind == "decorated_definition":
        decorators = (part.text or b"" for part in code_in(place.node)[:-1])
        return CodeRole.INERT if any(text.endswith(b"overload") for text in decorators) else None
    if kind == "except_clause" and re.match(r"except\W+(?:Import|ModuleNotFound)E", place.text):
        return CodeRole.ARID
    if parent.kind == "class_definition" and place.name != "body":
        return CodeRole.DECLARED
    return None


def _is_cast(place: CodePlace) -> bool:
    if place.kind != "call":
        return False
    name = place.words("function")
    return name in ("typing.cast", "t.cast", "_t.cast") or (
        name == "cast" and _imports_cast(place.source)
    )


@lru_cache(maxsize=2)
def _imports_cast(source: bytes) -> bool:
    """Database and array libraries have a `cast` too, which does convert."""
    return bool(re.search(rb"from typing import (?:\([\w\s,]*|[\w ,]*)\bcast\b", source))


def _only_wraps(place: CodePlace) -> bool:
    return _is_cast(place.parent if place.kind == "argument_list" and place.parent else place)


def _unused(tokens: list[CodePlace]) -> set[CodePlace]:
    """What is imported from `typing` and the like, and named in annotations alone."""
    imports: dict[CodePlace, list[CodePlace]] = {}
    used = set()
    for token in tokens:
        holder = token.parent
        while holder and holder.kind in ("dotted_name", "aliased_import"):
            holder = holder.parent
        if holder and holder.kind.endswith(("import_statement", "import_from_statement")):
            imports.setdefault(holder, []).append(token)
        elif token.kind == "identifier":
            used |= {token.text, "annotations"} if token.within == "type" else {token.text}
    unused: set[CodePlace] = set()
    for statement, words in imports.items():
        if not _TYPING_IMPORT.fullmatch(statement.text):
            continue
        names = [word for word in words if word.kind == "identifier"]
        idle = [name for name in names if name.text not in used]
        if len(idle) == len(names):
            unused.update(words)
        elif statement.kind == "import_from_statement":
            unused.update(
                n
                for n in idle
                if n.parent and n.parent.within == statement.kind and n.parent.name == "name"
            )
    return unused


def _introduces_type(place: CodePlace) -> bool:
    typed = ("typed_parameter", "typed_default_parameter", "assignment")
    return place.kind == "->" or place.within in typed


def _annotation_is_read(place: CodePlace) -> bool:
    """Whether a decorator or a metaclass may act on it, as those of data classes do."""
    scopes = (p for p in place.above() if p.kind in ("function_definition", "class_definition"))
    scope = next(scopes, None)
    if scope is None or scope.kind == "class_definition":
        return scope is not None
    if place.within == "assignment" or not scope.parent or scope.within != "decorated_definition":
        return False
    plain = (b"@property", b"@staticmethod", b"@classmethod")
    return any(part.text not in plain for part in code_in(scope.parent.node)[:-1])


def _statement_role(place: CodePlace) -> CodeRole | None:
    if _UNREACHABLE.match(text := place.text):
        return CodeRole.DECLARED
    first = next(iter(code_in(place.node)), None)
    if place.kind == "raise_statement" or first is None:
        return None
    if first.type in ("string", "concatenated_string", "ellipsis"):
        return CodeRole.INERT
    if re.match(r"__(?:all|slots|lazy_modules|\w*version\w*|author\w*)__\b", text):
        return CodeRole.DECLARED
    if text == "TYPE_CHECKING = False":
        return CodeRole.INERT
    if text.startswith("super().__init__(") and _in_exception(place):
        return CodeRole.ARID
    if first.type != "assignment":
        return None
    value = first.child_by_field_name("right")
    if value is None:
        return CodeRole.DECLARED if place.within == "block" else CodeRole.INERT
    is_alias = re.match(r"\w+:\s*(?:\w+\.)?TypeAlias\b", text)
    return (
        CodeRole.DECLARED if is_alias or _TYPE_ONLY.match(text.partition("=")[2].lstrip()) else None
    )


def _in_exception(place: CodePlace) -> bool:
    owner = next((each for each in place.above() if each.kind == "class_definition"), None)
    return owner is not None and owner.words("name").endswith(("Error", "Exception", "Warning"))


def _string_value(text: str) -> str:
    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(f"({text})")
    except (SyntaxError, ValueError):
        return text
    return value if isinstance(value, str) else repr(value)


def _is_condition(place: CodePlace) -> bool:
    after_if = place.previous is not None and place.previous.kind in ("if", "elif", "while")
    return after_if and place.node.is_named


def _dropped(place: CodePlace) -> str | None:
    if place.kind == "raise_statement":
        return "pass"
    if place.kind == "delete_statement":
        return "pass" if re.search(r"[.\[]", place.text) else None
    if place.kind == "continue_statement":
        return None if is_alone(place) else "pass"
    if place.kind != "expression_statement":
        return None
    first = code_in(place.node)[0]
    if first.type == "assignment":
        # Without a variable's first value, any test fails, whatever it checks.
        target = first.child_by_field_name("left")
        stores = target is not None and target.type in ("attribute", "subscript")
        name, _, value = place.text.partition(" = ")
        updates = name in re.findall(r"(?<![\w.'\"])\w+(?![\w=])", value) and not _COPIES.search(
            value
        )
        return "pass" if updates or (stores and not place.text.endswith("None")) else None
    effects = ("call", "await", "augmented_assignment", "yield")
    return "pass" if first.type in effects and place.text != "super().__init__()" else None


_EMPTY = {
    "[]": kinds("list_comprehension sorted list split rsplit splitlines findall"),
    "{}": kinds("dictionary_comprehension dict"),
    "set()": kinds("set_comprehension set"),
    '""': kinds("str join format lower upper title strip lstrip rstrip replace sub dumps"),
    "0": kinds("len sum int abs round count"),
}


def _empty_like(place: CodePlace) -> str | None:
    """An empty value of its type, which a test of only the type or of `is not None` misses."""
    if place.kind == "call" and place.text in ("list()", "dict()", "set()", "str()", "int()"):
        return None
    function = place.child("function")
    name = (function.text or b"").rpartition(b".")[2] if function else place.kind.encode()
    return next((v for v, names in _EMPTY.items() if name.decode(errors="replace") in names), None)


def _wrong_values(place: CodePlace) -> list[str]:
    stored = place.within == "assignment" and place.name == "right"
    given = place.within == "return_statement" or (place.within, place.name) == ("lambda", "body")
    if not (stored or given) or not place.node.is_named or place.text in _NOTHING:
        return []
    if given and (empty := _empty_like(place)):
        return [empty]
    # None is as false as an empty value, and most callers ask no more.
    return [] if place.text in ('""', "''", "[]", "{}", "()") else ["None"]


RUNNING = Running(
    roles={
        CodeRole.INERT: kinds("line_continuation pass_statement type_parameter"),
        CodeRole.DECLARED: kinds(
            "import_statement import_from_statement future_import_statement global_statement "
            "nonlocal_statement type_alias_statement"
        ),
        CodeRole.ARID: kinds("assert_statement decorator"),
        CodeRole.TUNING: kinds("case_pattern finally_clause"),
    },
    role=_role,
    only_wraps=_only_wraps,
    unused=_unused,
    arid_calls=re.compile(r"^(?:p?print|_|N_|n?gettext|traceback\.\w+|sys\.stderr\.write)$"),
    platform=re.compile(
        r"sys\.(?:version|platform|implementation)|hasattr\(sys,|os\.name|platform\.|\bPY_?\d"
    ),
    functions=kinds("function_definition"),
    blocks=kinds("block module"),
    indented=True,
    numbers=kinds("integer float"),
    strings=kinds("string concatenated_string"),
    string_value=_string_value,
    is_condition=_is_condition,
    negation="not {}",
    dropped=_dropped,
    wrong_values=_wrong_values,
)
