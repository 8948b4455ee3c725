"""Whether an edited assertion demands as much as it did before."""

import builtins
from enum import Enum

from evidence.kinds.change.weakening import reading as read
from evidence.kinds.change.weakening.assertions import Assertion, holds
from evidence.kinds.change.weakening.tables import rows
from evidence.languages.shapes import Shape

_STRENGTH = {"same": 4, "==": 4, "nothing": 4, "near": 3, "<": 2, "<=": 2, "has": 2, "partly": 2}
_STRENGTH |= {"true": 1, "false": 1, "!=": 1, "something": 1, "either": 1, "always": 0}
_LOSSY = {"len", "length", "type", "bool", "round", "abs", "set", "sorted", "lower", "any", "keys"}
_ANY_ERROR = {"Exception", "BaseException", "Error", "Warning"}
_WILDCARDS = {"ANY", "any", "anything", "objectContaining", "arrayContaining", "stringContaining"}
_DIGITS = {"places", "digits", "decimal"}


class Strictness(Enum):
    AT_LEAST = "as strict, or stricter"
    LOOSER = "looser"
    UNKNOWN = "neither follows from the other"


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
