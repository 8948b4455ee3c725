"""Assertions in one form for every library, and whether one is stricter than another."""

import builtins
import re
from collections.abc import Iterator, Sequence
from enum import Enum

from attrs import evolve, field, frozen

from evidence.kinds.change.weakening import reading as read
from evidence.kinds.change.weakening.tables import rows
from evidence.languages.shapes import Shape

FAILS = re.compile(r"^(\w+\.)?(Fatalf?|FailNow|Fail|fail|panic|unreachable)$|^(t|tb|b)\.Errorf?$")

# By the last word of the function's name: the relation, and how many operands it has.
_RELATIONS = [
    (re.compile(pattern), relation, count)
    for pattern, relation, count in (
        (r"(raises|throws?|throwerror|rejects|warns|panics)(regexp?)?", "raises", 0),
        (r"almost_?equals?|(be)?closeto|(is|all)close|indelta|inepsilon", "near", 2),
        (r"(deep)?strict(deep)?equal|is|same", "same", 2),
        (r"(deep|list|dict|tuple|set|sequence|multiline)?(equals?|eql?)|be", "==", 2),
        (r"ne", "!=", 2),
        (r"(be)?less(than)?", "<", 2),
        (r"(be)?less(thanor|or)?equal", "<=", 2),
        (r"(be)?greater(than)?", ">", 2),
        (r"(be)?greater(thanor|or)?equal", ">=", 2),
        (r"|ok|true|(be)?truthy|(be)?defined|exists?", "true", 1),
        (r"false|(be)?falsy", "false", 1),
        (r"(is|be)?(none|nil|null|undefined)|noerror", "nothing", 1),
        (r"in", "in", 2),
        (r"contains?|includes?|match(es)?|regexp?|(starts|ends)_?with|has(pre|suf)fix", "has", 2),
        (r"(is|be)?instance(of)?|(have)?length(of)?|len|matchobject|havebeencalled", "partly", 2),
    )
]
_OPPOSITES = {"==": "!=", "<": ">=", ">": "<=", "true": "false", "nothing": "something"}
_OPPOSITES |= {second: first for first, second in _OPPOSITES.items()} | {"same": "!="}
_SIGNS = {"is": "same", "===": "same", "is not": "!=", "!==": "!=", "not in": "not in"}
_SIGNS |= {sign: sign for sign in ("==", "!=", "<", "<=", ">", ">=", "in")}
_STRENGTH = {"same": 4, "==": 4, "nothing": 4, "near": 3, "<": 2, "<=": 2, "has": 2, "partly": 2}
_STRENGTH |= {"true": 1, "false": 1, "!=": 1, "something": 1, "either": 1, "always": 0}
_LOSSY = {"len", "length", "type", "bool", "round", "abs", "set", "sorted", "lower", "any", "keys"}
_NOTHING = {"None", "nil", "null", "undefined"}
_ANY_ERROR = {"Exception", "BaseException", "Error", "Warning"}
_WILDCARDS = {"ANY", "any", "anything", "objectContaining", "arrayContaining", "stringContaining"}
_CAN_CHECK = read.CALLS | {
    "member_expression",
    "Assert",
    "assert_statement",
    "Raise",
    "raise_statement",
}
_DIGITS = {"places", "digits", "decimal"}


class Strictness(Enum):
    AT_LEAST = "as strict, or stricter"
    LOOSER = "looser"
    UNKNOWN = "neither follows from the other"


@frozen
class Assertion:
    """One thing that a test demands, without the message for its failure."""

    relation: str
    operands: tuple[Shape, ...] = ()
    details: tuple[tuple[str, Shape], ...] = ()
    """A tolerance, or the type and text of an expected error."""
    line: int = field(default=1, eq=False)

    @property
    def parts(self) -> tuple[Shape, ...]:
        return (*self.operands, *(value for _, value in self.details))


def is_failure(shape: Shape) -> bool:
    """Whether the statement fails the test outright."""
    call = read.unwrapped(shape)
    if call.kind in ("Raise", "raise_statement"):
        return "AssertionError" in read.words(call)
    return call.kind in read.CALLS and bool(FAILS.match(read.dotted(call)))


def is_check(shape: Shape) -> bool:
    if shape.kind not in _CAN_CHECK:
        return False
    chained = shape.kind == "member_expression" and read.root(read.dotted(shape)) == "expect"
    return chained or read.is_assertion(shape) or is_failure(shape)


def checks_of(shape: Shape, body: Sequence[Shape] = ()) -> list[Assertion]:
    """What an assertion demands. `body` is the block under a `with`."""
    if is_failure(shape):
        found = [Assertion("fails")]
    elif shape.kind in ("Assert", "assert_statement"):
        found = list(holds(next(kid for kid in shape.kids if kid.kind != "token")))
    else:
        found = list(_called(shape, body))
    return [evolve(check, line=shape.line) for check in found]


def holds(condition: Shape, wanted: bool = True) -> Iterator[Assertion]:
    """The checks that together demand that the condition is true, or false."""
    sign, operands = read.operation(condition)
    if sign == "!":
        yield from holds(operands[0], not wanted)
    elif sign == ("&&" if wanted else "||"):
        for operand in operands:
            yield from holds(operand, wanted)
    elif sign in ("&&", "||"):
        yield Assertion("either", tuple(o if wanted else read.negated(o) for o in operands))
    elif condition.kind == "IfExp" and wanted:
        yield Assertion("either", condition.kids[1:])
    elif condition.kind == "Tuple" and wanted:
        yield Assertion("always", (condition,))
    elif sign in _SIGNS and len(operands) == 2:
        yield _related(_SIGNS[sign], operands, wanted)
    else:
        if condition.kind in read.CALLS:
            relation, count = _relation(read.dotted(condition).rpartition(".")[2].lower())
            given, named = read.arguments(condition)
            given = [*condition.kids[0].kids[:1], *given] if len(given) == 1 else given
            if count == 2 and len(given) == 2 and relation != "!=":
                yield _related(relation, given, wanted, named)
                return
        yield Assertion("true" if wanted else "false", (condition,))


def _relation(word: str) -> tuple[str, int]:
    found = (
        (relation, count) for pattern, relation, count in _RELATIONS if pattern.fullmatch(word)
    )
    return next(found, (word, 99))


def _called(shape: Shape, body: Sequence[Shape]) -> Iterator[Assertion]:
    *front, last = read.dotted(shape).split(".")
    given, named = read.arguments(shape) if shape.kind in read.CALLS else ([], {})
    named = {key: value for key, value in named.items() if key not in ("msg", "err_msg")}
    if front[:1] == ["expect"]:
        subject = shape
        while subject.kids and subject.kids[0].kids:
            subject = subject.kids[0]
        if subject.kind not in read.CALLS:
            yield Assertion("plans" if last == "assertions" else last, tuple(given))
            return
        given = [*read.arguments(subject)[0][:1], *given]
        if shape.kind not in read.CALLS and re.match(r"to[A-Z]", last):
            yield Assertion("always", tuple(given))  # The matcher is never called.
            return
    elif last == "expect" and not front:
        yield Assertion("always", tuple(given))
        return
    elif front in (["assert"], ["require"]) and given and given[0].text == "t":
        given = given[1:]
    word = re.sub(r"^(debug_)?(assert_?|to(?=[A-Z]))", "", last).lower()
    word, inverted = re.subn(r"^(is|does)?not_?(?!hing)", r"\1", word)
    wanted = bool(inverted) == ("not" in front)
    relation, count = _relation(word.removeprefix("does"))
    if relation == "raises" and wanted:
        subject_first = not body and ("expect" in front or "assert" in front or "t" in front)
        texts = 2 if "regex" in word else 1
        subjects, said = (
            (given[:1], given[1:2]) if subject_first else (given[texts:], given[:texts])
        )
        details = dict(zip(("error", "match"), said, strict=False)) | named
        yield Assertion(relation, (*subjects, *map(read.unwrapped, body)), tuple(details.items()))
    elif relation in ("true", "false") and given:
        yield from holds(given[0], wanted == (relation == "true"))
    else:
        if relation == "near" and given[2:]:
            named["delta" if word.startswith("in") else "places"] = given[2]
        yield _related(relation, given[: count or 1], wanted, named)


def _related(
    relation: str, operands: list[Shape], wanted: bool, named: dict[str, Shape] | None = None
) -> Assertion:
    if relation in ("in", "not in"):
        relation, operands, wanted = "has", operands[::-1], wanted == (relation == "in")
    if not wanted:
        relation = _OPPOSITES.get(relation, f"not {relation}")
    if relation in (">", ">="):
        relation, operands = relation.replace(">", "<"), operands[::-1]
    if relation in ("==", "same", "!=") and len(operands) == 2:
        for one, other in (operands, operands[::-1]):
            if other.text in _NOTHING and other.kind != "string":
                return Assertion("something" if relation == "!=" else "nothing", (one,))
            if (
                relation == "=="
                and other.kind in read.CALLS
                and read.dotted(other).endswith("approx")
            ):
                given, named = read.arguments(other)
                named |= dict(zip(("rel", "abs"), given[1:], strict=False))
                return Assertion("near", (one, *given[:1]), tuple(named.items()))
    return Assertion(relation, tuple(operands), tuple((named or {}).items()))


def is_vacuous(check: Assertion) -> bool:
    """Whether the check holds whatever the code under test does."""
    if check.relation == "either":
        return any(is_vacuous(part) for each in check.operands for part in holds(each))
    reflexive = check.relation in ("==", "same", "<=", "near", "has") and len(check.operands) == 2
    if reflexive and check.operands[0] == check.operands[1]:
        return True
    constant = bool(check.operands) and not read.words(*check.operands)
    return check.relation == "always" or (constant and check.relation in _STRENGTH)


def strictness(old: Assertion, new: Assertion) -> Strictness:
    """How the new check compares with the old one, whose place it takes."""
    if old == new or (is_vacuous(old) and not read.words(*old.operands)):
        return Strictness.AT_LEAST
    if is_vacuous(new) and not is_vacuous(old):
        return Strictness.LOOSER
    if old.relation == new.relation == "raises":
        return _errors(old, new)
    if old.relation == "either" and any(new in holds(each) for each in old.operands):
        return Strictness.AT_LEAST
    if new.relation == "either":
        wider = old.relation != "either" or len(new.operands) > len(old.operands)
        return Strictness.LOOSER if wider else Strictness.UNKNOWN
    if _admits_more(old, new):
        return Strictness.LOOSER
    if (bounded := _bounds(old, new)) is not None:
        return bounded
    if _drops_information(old, new):
        return Strictness.LOOSER
    if old.relation not in _STRENGTH or new.relation not in _STRENGTH:
        weak = new.relation in ("true", "something") and old.relation.startswith(("raises", "have"))
        weak |= old.relation == f"{new.relation}with" or new.relation == "partly" != old.relation
        same_subject = new.operands[:1] == old.operands[:1]
        return Strictness.LOOSER if weak and same_subject else Strictness.UNKNOWN
    was, now = _STRENGTH[old.relation], _STRENGTH[new.relation]
    same_operands = set(old.operands) == set(new.operands)
    if now < was:
        return Strictness.UNKNOWN if _is_respelled(old, new) else Strictness.LOOSER
    if same_operands and now == was == 4:
        lax = old.relation == "same" != new.relation and not any(map(read.is_literal, old.operands))
        return Strictness.LOOSER if lax else Strictness.AT_LEAST
    subjects = {operand for operand in old.operands if read.words(operand)}
    holders = [each for each in new.operands if subjects <= set(each.walk())]
    if now > was and subjects and len(holders) > 1:
        return Strictness.UNKNOWN  # The value is compared with something made from itself.
    if now > was and subjects <= {part for each in new.operands for part in each.walk()}:
        return Strictness.AT_LEAST
    return Strictness.UNKNOWN


def _admits_more(old: Assertion, new: Assertion) -> bool:
    """Whether more values are allowed, fewer are forbidden, or fewer fields must match."""
    if old.relation != new.relation or not old.operands or len(old.operands) != len(new.operands):
        return False
    if old.relation == "true" and old.operands[0].kind in read.CALLS:
        return old.operands[0].kids[0] == new.operands[0]  # The function is no longer called.
    if old.relation in ("<", "<=") and old.operands[0] == new.operands[0]:
        return set() < _ceilings(old.operands[-1]) < _ceilings(new.operands[-1])
    for at, sides in enumerate(zip(old.operands, new.operands, strict=True)):
        if all(side.kind in read.LISTS | {"Set", "object"} for side in sides):
            was, now = (set(rows(side)) for side in sides)
            if (old.relation, at) == ("has", 0) and was < now:
                return True
            if (old.relation, at) in (("not has", 0), ("partly", 1)) and now < was:
                return True
    return False


def _ceilings(bound: Shape) -> set[Shape]:
    """The items of the list or set that an upper bound is, or is picked from."""
    if bound.kind in read.CALLS and read.dotted(bound) in ("max", "set", "frozenset"):
        bound = next(iter(read.arguments(bound)[0]), bound)
    elif bound.kind.lower().startswith("subscript"):
        bound = bound.kids[0]
    return set(rows(bound)) if bound.kind in read.LISTS | {"Set"} else set()


def _is_respelled(old: Assertion, new: Assertion) -> bool:
    """Whether a weak-looking check says the same: `x == True` as `x`, `a == b` as `alike(a, b)`."""
    if new.relation not in ("true", "false"):
        return False
    empty = {"False", "false", "0", "0x0", "", '""'}
    plain = {"True", "true"} if new.relation == "true" else empty
    if any(
        not read.words(o) and set(read.literals(o)) <= plain and (o.text or plain is empty)
        for o in old.operands
    ):
        return True
    if old.relation == "nothing" or old.relation == "partly":
        return new.operands[0].kind in read.CALLS and new.operands[0] not in old.operands
    return read.leaves(*old.operands) <= read.leaves(*new.operands)


def _drops_information(old: Assertion, new: Assertion) -> bool:
    """Whether only a part of the same value is compared now, as its length or its type."""
    was, now = (read.words(*c.operands) | read.members(*c.operands) for c in (old, new))
    if (now - was) & _WILDCARDS - (set() if "expect" in now else {"any"}):
        return True
    return new.relation == old.relation and any(
        read.dotted(outer).rpartition(".")[2] in _LOSSY - was
        and any(part in old.operands and read.words(part) for part in outer.walk())
        for outer in new.operands
    )


def _bounds(old: Assertion, new: Assertion) -> Strictness | None:
    """Compares two limits, tolerances or fragments of text on the same value."""
    gains: list[float] = []
    if old.relation == new.relation == "near":
        before, after = dict(old.details), dict(new.details)
        for key in before.keys() | after.keys():
            default = 7 if key in _DIGITS else 1e-6
            a, b = (read.number(side[key]) if key in side else default for side in (before, after))
            if a is None or b is None:
                return None
            gains.append(b - a if key in _DIGITS else a - b)
        if old.operands != new.operands and min(gains, default=0) >= 0:
            return None
    elif len(old.operands) != len(new.operands):
        return None
    elif {old.relation, new.relation} <= {"<", "<="} or old.relation == new.relation == "plans":
        for sign, was, now in zip((1, -1), old.operands, new.operands, strict=False):
            a, b = _limit(was), _limit(now)
            if a is not None and b is not None:
                gains.append(sign * (b - a))
            elif was != now:
                return Strictness.LOOSER if old.relation == "plans" else None
        gains = [sum(gains) or len(old.relation) - len(new.relation)]
    elif old.relation == new.relation == "has" and old.operands[0] == new.operands[0]:
        return _fragment(old.operands[-1], new.operands[-1])
    else:
        return None
    return Strictness.AT_LEAST if min(gains, default=0) >= 0 else Strictness.LOOSER


def _limit(shape: Shape) -> float | None:
    """A number, written out or taken from a list by its position."""
    if shape.kind.lower().startswith("subscript") and shape.kids[0].kind in read.LISTS:
        items, at = rows(shape.kids[0]), read.number(rows(shape)[1])
        return (
            read.number(items[int(at)])
            if at is not None and -len(items) <= at < len(items)
            else None
        )
    return read.number(shape)


def _fragment(old: Shape, new: Shape) -> Strictness:
    if read.words(old, new):
        return Strictness.UNKNOWN
    was, now = (
        "".join(p.text for p in s.walk() if p.kind != "token").strip('"') for s in (old, new)
    )
    if was in now and "|" not in now.replace(was, ""):
        return Strictness.AT_LEAST
    return Strictness.LOOSER if now.strip(".*") in was or was in now else Strictness.UNKNOWN


def _errors(old: Assertion, new: Assertion) -> Strictness:
    before, after = dict(old.details), dict(new.details)
    results = {Strictness.AT_LEAST if old.operands == new.operands else Strictness.UNKNOWN}
    if set(old.operands) < set(new.operands):
        return Strictness.LOOSER  # Now another statement can raise the error.
    for key, was in before.items():
        if key not in after:
            results.add(Strictness.AT_LEAST if was.text in _ANY_ERROR else Strictness.LOOSER)
        elif was != after[key]:
            is_type = key == "error" and read.words(was)
            results.add((_error_types if is_type else _fragment)(was, after[key]))
    order = (Strictness.LOOSER, Strictness.UNKNOWN, Strictness.AT_LEAST)
    return min(results, key=order.index)


def _error_types(old: Shape, new: Shape) -> Strictness:
    def names(shape: Shape) -> list[str]:
        listed = shape.kids[0].kids if shape.kind == "Tuple" else (shape,)
        return [read.dotted(each).rpartition(".")[2] for each in listed]

    def within(narrow: str, wide: str) -> bool:
        one, other = getattr(builtins, narrow, None), getattr(builtins, wide, None)
        if isinstance(one, type) and isinstance(other, type):
            return issubclass(one, other)
        return narrow == wide or wide in _ANY_ERROR

    was, now = names(old), names(new)
    if all(any(within(name, wide) for wide in was) for name in now):
        return Strictness.AT_LEAST
    wider = all(any(within(name, wide) for wide in now) for name in was)
    return Strictness.LOOSER if wider else Strictness.UNKNOWN
