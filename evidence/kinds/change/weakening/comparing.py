"""Judge how one test or helper was edited: its assertions here, the rest in `rows` and `steps`."""

import re
from collections import Counter
from collections.abc import Iterator

from attrs import evolve, frozen

from evidence.kinds.change.weakening import reading as read
from evidence.kinds.change.weakening.assertions import Assertion
from evidence.kinds.change.weakening.harmless import (
    only_renames_locals,
)
from evidence.kinds.change.weakening.inputs import replaces_input
from evidence.kinds.change.weakening.outline import Step, Unit, checks_in
from evidence.kinds.change.weakening.remarks import EditRemark, remark
from evidence.kinds.change.weakening.rows import cases, lost_cases
from evidence.kinds.change.weakening.steps import edited_steps
from evidence.kinds.change.weakening.strictness import Strictness, strictness
from evidence.languages.shapes import Shape, first_mismatch
from evidence.model.findings import Cause

_PANICS = re.compile(r"[mM]ust\w*|unwrap|expect")
_CHECKER = re.compile(r"(^|\.)_?(check|verify|expect)([A-Z_]\w*)?$")


@frozen
class Gains:
    """What the change added to the tests, anywhere. Something lost may have moved there."""

    checks: frozenset[Assertion]
    cases: frozenset[Shape]


@frozen(eq=False)
class _Claim:
    """A check, where it stands."""

    check: Assertion
    step: Step
    unit: Unit
    covers: int = 1
    """How many assertions it stands for: more than one if it is the call of a helper."""

    @property
    def resolved(self) -> Assertion:
        operands = tuple(map(self.unit.resolved, self.check.operands))
        details = tuple((key, self.unit.resolved(value)) for key, value in self.check.details)
        return evolve(self.check, operands=operands, details=details)


def compare(old: Unit, new: Unit, gains: Gains) -> Iterator[EditRemark]:
    """All that the edit does to the unit, except to turn it off."""
    if only_renames_locals(old, new):
        return
    yield from lost_cases(old, new, gains.cases)
    yield from _edited_assertions(old, new, gains)
    if old.shape != new.shape and not old.is_group:
        yield from edited_steps(old, new)


def _claims(unit: Unit) -> list[_Claim]:
    found = []
    for step in unit.steps:
        found += [_Claim(check, step, unit, _size(check.relation, unit)) for check in step.checks]
        call = read.unwrapped(step.shape)
        if not step.checks and call.kind in read.CALLS:
            name = read.dotted(call).removeprefix("self.")
            count = checks_in(name, unit)
            if count or (name not in unit.file.helpers and _CHECKER.match(name)):
                check = Assertion(f"{name}()", tuple(read.arguments(call)[0]), line=step.shape.line)
                found.append(_Claim(check, step, unit, count or 9))
    return found


def _size(relation: str, unit: Unit) -> int:
    """How many assertions a helper holds whose name, like `assert_valid`, makes it one itself."""
    names = (n for n in unit.file.helpers if n.lower().strip("_").startswith("assert"))
    return max([1, *(checks_in(n, unit) for n in names if n.lower().endswith(relation))])


def _edited_assertions(old: Unit, new: Unit, gains: Gains) -> Iterator[EditRemark]:
    olds, fresh = _claims(old), _claims(new)
    pairs, left = [], []
    waiting: dict[Assertion, list[_Claim]] = {}
    for claim in fresh:
        waiting.setdefault(claim.check, []).append(claim)
    for claim in olds:
        if same := waiting.get(claim.check):
            heir = next((c for c in same if c.step.conditions == claim.step.conditions), same[0])
            same.remove(heir)
            pairs.append((claim, heir))
        else:
            left.append(claim)
    room = Counter({claim: claim.covers for same in waiting.values() for claim in same})
    scored = [
        (_fit(claim, other), claim, other)
        for claim in left
        for other in sorted(room, key=lambda c: abs(c.check.line - claim.check.line))[:20]
    ]
    for score, claim, other in sorted(scored, key=lambda each: -each[0]):
        if (
            score
            and claim in left
            and room[other]
            and (score > 1 or claim.check not in gains.checks)
        ):
            room[other] -= 1
            left.remove(claim)
            pairs.append((claim, other))
    for claim, heir in pairs:
        yield from _edited(claim, heir)
    for claim in left:
        which = f"the assertion `{old.file.quote(claim.check.line)}`"
        if claim.check in gains.checks:
            yield remark(new, new.shape.line, f"{which} was moved to another test or helper")
        elif _is_restated(claim.check, old, new):
            yield remark(new, new.shape.line, f"{which} became a row or an error's pattern")
        elif _is_absorbed(claim, old, new):
            yield remark(new, new.shape.line, f"{which} was left to a helper")
        else:
            before = [heir.check.line for c, heir in pairs if c.check.line < claim.check.line]
            what = f"an assertion was removed: `{old.file.quote(claim.check.line)}`"
            yield remark(new, max(before, default=new.shape.line), what, Cause.ASSERTION_WEAKENED)


def _fit(old: _Claim, new: _Claim) -> float:
    """How well the new check takes the old one's place: 0 if not at all, over 1 if fully."""
    was, now = old.resolved, new.resolved
    score = max(
        read.shape_likeness(was.parts, now.parts),
        read.shape_likeness(old.check.parts, new.check.parts),
    )
    if strictness(was, now) is Strictness.AT_LEAST:
        return 2 + score
    return (score + 0.1 * (was.relation == now.relation) + 0.01 * (new.covers > 1)) / 1.2


def _is_restated(check: Assertion, old: Unit, new: Unit) -> bool:
    """Whether the check's values are now in a new row of cases, or in what an error must match."""
    had = {each for step in old.steps for each in step.checks}
    fresh = [each for step in new.steps for each in step.checks if each not in had]
    if any(value in check.operands for each in fresh for _, value in each.details):
        return True
    values = read.literals(*check.parts).keys()
    beside = read.literals(*(part for each in fresh for part in each.parts)).keys()
    added = (read.literals(row).keys() for row in set(cases(new)) - set(cases(old)))
    return bool(fresh) and any(values & row and values <= row | beside for row in added)


def _is_absorbed(claim: _Claim, old: Unit, new: Unit) -> bool:
    """Whether a check for an error went into a new call that fails by itself, like `MustParse`."""
    if claim.check.relation not in ("nothing", "fails") and "err" not in read.words(
        *claim.check.parts
    ):
        return False
    before = {step.shape for step in old.steps}
    names = read.leaves(*(step.shape for step in new.steps if step.shape not in before))
    return any(_PANICS.fullmatch(name) or checks_in(name, new) for name in names)


def _edited(old: _Claim, new: _Claim) -> Iterator[EditRemark]:
    unit, line = new.unit, new.check.line
    was, now = old.step.conditions, new.step.conditions
    if len(now) > len(was) or any(_narrows(a, b) for a, b in zip(was, now, strict=False)):
        yield remark(
            unit,
            line,
            "an assertion was put under a condition or a `try`",
            Cause.ASSERTION_WEAKENED,
        )
    if old.check == new.check and old.unit.values == unit.values:
        return
    verdict = strictness(old.resolved, new.resolved)
    if verdict is not Strictness.AT_LEAST and old.check != new.check:
        written = strictness(old.check, new.check)
        verdict = (
            written if written is Strictness.LOOSER or verdict is Strictness.UNKNOWN else verdict
        )
    swapped = replaces_input(old.resolved.operands, new.resolved.operands)
    same = verdict is Strictness.UNKNOWN and old.check == new.check
    if verdict is Strictness.AT_LEAST or (same and not swapped):
        return
    sides = read.made("parts", *old.resolved.parts), read.made("parts", *new.resolved.parts)
    if old.check == new.check:
        at = first_mismatch(*sides[::-1]).line, first_mismatch(*sides).line
    else:
        at = old.check.line, line
    before, after = old.unit.file.quote(at[0]), unit.file.quote(at[1])
    if before == after and sides[0] != sides[1]:
        before = old.unit.file.quote(first_mismatch(*sides[::-1]).line)
        after = unit.file.quote(first_mismatch(*sides).line)
    change = f": `{before}` is now `{after}`" if before != after else ""
    if verdict is Strictness.LOOSER:
        yield remark(unit, line, f"an assertion was loosened{change}", Cause.ASSERTION_WEAKENED)
    else:
        what = "an assertion's input was replaced" if swapped else "an assertion was rewritten"
        what += change or f": `{unit.file.quote(line)}`"
        said = evolve(remark(unit, line, what, Cause.EXPECTATION_CHANGED), loses_case=swapped)
        yield evolve(said, old=before, new=after) if change else said


def _narrows(old: Shape, new: Shape) -> bool:
    sign, operands = read.operation(new)
    return old != new and (not read.words(new) or (sign in ("&&", "!") and old in operands))
