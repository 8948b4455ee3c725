"""Judge how one test or helper was edited: its assertions, its cases and its other steps."""

import functools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import product

from attrs import evolve, frozen

from evidence.kinds.change.weakening import effects
from evidence.kinds.change.weakening import reading as read
from evidence.kinds.change.weakening.assertions import Assertion, Strictness, strictness
from evidence.kinds.change.weakening.harmless import (
    is_inert_attribute,
    only_renames_locals,
    without_error,
)
from evidence.kinds.change.weakening.inputs import replaces_input, runs_fewer_times
from evidence.kinds.change.weakening.outline import Step, Unit, reached
from evidence.kinds.change.weakening.remarks import EditRemark, remark
from evidence.kinds.change.weakening.tables import case_of, live_rows, tables_in
from evidence.languages.shapes import Shape, first_mismatch, without
from evidence.model.findings import Cause
from evidence.model.text import some

_WEAKER = Cause.ASSERTION_WEAKENED
_PANICS = re.compile(r"[mM]ust\w*|unwrap|expect")
_CHECKER = re.compile(r"(^|\.)_?(check|verify|expect)([A-Z_]\w*)?$")
_MOST_CANDIDATES = 200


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
    yield from _lost_cases(old, new, gains)
    yield from _assertions(old, new, gains)
    if old.shape != new.shape and not old.is_group:
        yield from _steps(old, new)


def cases(unit: Unit) -> list[Shape]:
    """The rows of the tables that the unit goes through."""
    return [case_of(row) for table in _tables(unit) for row in live_rows(table)]


@functools.lru_cache(maxsize=4096)
def _tables(unit: Unit) -> list[Shape]:
    code = read.made("code", unit.header, *(step.shape for step in unit.steps))
    return tables_in(code, unit.values)


def _lost_cases(old: Unit, new: Unit, gains: Gains) -> Iterator[EditRemark]:
    was, now = cases(old), cases(new)
    kept = set(was) & set(now)
    fresh = [row for row in now if row not in kept]
    for row in (row for row in was if row not in kept and row not in gains.cases):
        values, marks = read.literals(row), effects.skip_in(row)
        heirs = (
            other
            for other in fresh
            if _unescaped(values) <= _unescaped(read.literals(other))
            and (values or read.leaves(row) <= read.leaves(other))
            and effects.skip_in(other) <= marks
        )
        if heir := next(heirs, None):
            fresh.remove(heir)
            yield remark(
                new, heir.line, f"a row of cases was rewritten as `{_text(new, heir.line)}`"
            )
        elif not now and values and values.keys() <= new.leaves - _tabled(new):
            yield remark(new, new.shape.line, "a table of cases was rewritten")
        else:
            near = max(
                fresh[:_MOST_CANDIDATES],
                key=lambda r: _likeness([row], [r]) + bool(_last_value_changed(row, r)),
                default=None,
            )
            line = (near or next(iter(_tables(new)), new.shape)).line
            what = f"a row of cases was dropped or replaced (it was at line {row.line})"
            said = remark(new, line, what, _WEAKER)
            if near and (values_at := _last_value_changed(row, near)):
                before, after = _text(old, values_at[0]), _text(new, values_at[1])
                said = evolve(
                    said, cause=Cause.EXPECTATION_CHANGED, old=before, new=after, loses_case=True
                )
            yield said


def _unescaped(literals: Counter[str]) -> Counter[str]:
    """The literals without what differs between a raw string and a quoted one."""
    return Counter(re.sub(r"[\\\"'`]", "", text) for text in literals.elements())


def _last_value_changed(old: Shape, new: Shape) -> tuple[int, int] | None:
    """The lines of the rows' last literals, if the rows differ in nothing else."""
    was, now = ([part for part in row.walk() if read.is_literal(part)] for row in (old, new))
    same_start = len(was) > 1 and was[:-1] == now[:-1] and was != now
    return (was[-1].line, now[-1].line) if same_start else None


def _tabled(unit: Unit) -> set[str]:
    """The literals in the unit's lists, which may be there without being gone through."""
    lists = (p for step in unit.steps for p in step.shape.walk() if p.kind in read.LISTS)
    return set(read.literals(unit.header, *lists))


def _claims(unit: Unit) -> list[_Claim]:
    found = []
    for step in unit.steps:
        found += [_Claim(check, step, unit, _size(check.relation, unit)) for check in step.checks]
        call = read.unwrapped(step.shape)
        if not step.checks and call.kind in read.CALLS:
            name = read.dotted(call).removeprefix("self.")
            count = _checks_in(name, unit)
            if count or (name not in unit.file.helpers and _CHECKER.match(name)):
                check = Assertion(f"{name}()", tuple(read.arguments(call)[0]), line=step.shape.line)
                found.append(_Claim(check, step, unit, count or 9))
    return found


def _size(relation: str, unit: Unit) -> int:
    """How many assertions a helper holds whose name, like `assert_valid`, makes it one itself."""
    names = (n for n in unit.file.helpers if n.lower().strip("_").startswith("assert"))
    return max([1, *(_checks_in(n, unit) for n in names if n.lower().endswith(relation))])


def _checks_in(name: str, unit: Unit) -> int:
    helpers = unit.file.helpers.get(name, []) if name else []
    return sum(len(s.checks) for h in (*helpers, *reached(helpers)) for s in h.steps)


def _assertions(old: Unit, new: Unit, gains: Gains) -> Iterator[EditRemark]:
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
        which = f"the assertion `{_text(old, claim.check.line)}`"
        if claim.check in gains.checks:
            yield remark(new, new.shape.line, f"{which} was moved to another test or helper")
        elif _is_restated(claim.check, old, new):
            yield remark(new, new.shape.line, f"{which} became a row or an error's pattern")
        elif _is_absorbed(claim, old, new):
            yield remark(new, new.shape.line, f"{which} was left to a helper")
        else:
            before = [heir.check.line for c, heir in pairs if c.check.line < claim.check.line]
            what = f"an assertion was removed: `{_text(old, claim.check.line)}`"
            yield remark(new, max(before, default=new.shape.line), what, _WEAKER)


def _fit(old: _Claim, new: _Claim) -> float:
    """How well the new check takes the old one's place: 0 if not at all, over 1 if fully."""
    was, now = old.resolved, new.resolved
    score = max(_likeness(was.parts, now.parts), _likeness(old.check.parts, new.check.parts))
    if strictness(was, now) is Strictness.AT_LEAST:
        return 2 + score
    return (score + 0.1 * (was.relation == now.relation) + 0.01 * (new.covers > 1)) / 1.2


def _likeness(one: Sequence[Shape], other: Sequence[Shape]) -> float:
    return read.likeness(read.leaves(*one), read.leaves(*other))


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
    return any(_PANICS.fullmatch(name) or _checks_in(name, new) for name in names)


def _edited(old: _Claim, new: _Claim) -> Iterator[EditRemark]:
    unit, line = new.unit, new.check.line
    was, now = old.step.conditions, new.step.conditions
    if len(now) > len(was) or any(_narrows(a, b) for a, b in zip(was, now, strict=False)):
        yield remark(unit, line, "an assertion was put under a condition or a `try`", _WEAKER)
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
    before, after = _text(old.unit, at[0]), _text(unit, at[1])
    if before == after and sides[0] != sides[1]:
        before = _text(old.unit, first_mismatch(*sides[::-1]).line)
        after = _text(unit, first_mismatch(*sides).line)
    change = f": `{before}` is now `{after}`" if before != after else ""
    if verdict is Strictness.LOOSER:
        yield remark(unit, line, f"an assertion was loosened{change}", _WEAKER)
    else:
        what = "an assertion's input was replaced" if swapped else "an assertion was rewritten"
        what += change or f": `{_text(unit, line)}`"
        said = evolve(remark(unit, line, what, Cause.EXPECTATION_CHANGED), loses_case=swapped)
        yield evolve(said, old=before, new=after) if change else said


def _narrows(old: Shape, new: Shape) -> bool:
    sign, operands = read.operation(new)
    return old != new and (not read.words(new) or (sign in ("&&", "!") and old in operands))


def _text(unit: Unit, line: int) -> str:
    text = "".join(unit.file.lines[line - 1 : line]).strip()
    return text if len(text) <= 100 else f"{text[:99]}…"


def _steps(old: Unit, new: Unit) -> Iterator[EditRemark]:
    """Judges the statements that are not assertions."""
    was, now = _plain(old), _plain(new)
    kept: set[int] = set()
    for block in SequenceMatcher(None, was[1:], now[1:], False).get_matching_blocks():
        kept.update(range(block.b, block.b + block.size))
    spare = Counter(now[1:])
    spare.subtract(was[1:])
    lost = [s for s, key in zip(old.steps, was[1:], strict=True) if spare[key] < 0 and not s.checks]
    fresh = [at for at, key in enumerate(now[1:]) if at not in kept and spare[key] > 0]
    only_checks = all(step.checks for step in old.steps)
    renamed = old.is_test and old.name != new.name
    turned_on = (
        read.title(old.shape)
        and effects.skip_in(old.header)
        and read.leaves(new.header) < read.leaves(old.header)
    )
    only_renamed = renamed and read.leaves(was[0]) == read.leaves(now[0])
    if was[0] != now[0] and not (only_renamed or turned_on):
        yield remark(new, new.shape.line, _header_change(was[0], now[0]))
    now_checked = {
        without_error(new.steps[at].shape)
        for at in fresh
        if at + 1 in fresh and new.steps[at + 1].checks
    }
    if changed := [step for step in lost if step.shape not in now_checked]:
        yield _rewritten(old, new, changed, [new.steps[at] for at in fresh])
    elif not lost and len(kept) < len(old.steps) and min(spare.values()) >= 0 and not only_checks:
        yield remark(new, new.shape.line, "the steps were put in another order")
    rewritten = read.bound(read.made("steps", *(step.shape for step in lost)))
    for at in fresh:
        if not read.bound(new.steps[at].shape) & rewritten and (
            found := effects.inserted(new, at, set(fresh))
        ):
            why, blocks = found
            yield remark(new, new.steps[at].shape.line, why, _WEAKER if blocks else None)


def _header_change(old: Shape, new: Shape) -> str:
    had, has = read.leaves(old), read.leaves(new)
    changes = [
        f"{verb} {some([f'`{word}`' for word in sorted(words)], 3)}"
        for verb, words in (("lost", had - has), ("gained", has - had))
        if words
    ]
    return f"the parameters or decorators {' and '.join(changes) or 'were rearranged'}"


def _plain(unit: Unit) -> list[Shape]:
    """The unit's header and steps, without tables, marks and messages, which are judged apart."""
    tables = {
        t
        for each in (unit, *unit.file.units[: 0 if unit.header.kids else None])
        for t in _tables(each)
    }
    empty = read.made("table")

    def plain(part: Shape) -> Shape | None:
        if part.kind in ("decorator_list", "attributed"):
            kids = [
                read.replaced(kid, plain)
                for kid in part.kids
                if kid.kind in read.FUNCTIONS
                or not (effects.skip_in(kid) or is_inert_attribute(kid))
            ]
            is_bare = part.kind == "attributed" and len(kids) == 1
            return kids[0] if is_bare else read.made("marks", *kids)
        if part.kind == "macro_definition":  # Its last rule's semicolon is optional.
            return read.made(part.kind, *without(part.kids, ";"))
        if part.kind == "keyword" and part.kids[0].text == "ids":
            return empty
        if part.kind in read.CALLS and effects.SKIP_CALL.search(read.dotted(part)):
            return empty
        return empty if part in tables else None

    def of(step: Step) -> Shape:
        said = (read.made(check.relation, *check.parts) for check in step.checks)
        return read.made("checks", *said) if step.checks else read.replaced(step.shape, plain)

    return [read.replaced(unit.header, plain), *map(of, unit.steps)]


def _rewritten(old: Unit, new: Unit, lost: list[Step], fresh: list[Step]) -> EditRemark:
    line = next((step.shape.line for step in fresh if not step.checks), new.shape.line)
    if old.is_test and _calls(old) and not _calls(new):
        return remark(new, line, "nothing is called any more", _WEAKER)
    checked = read.words(*(o for step in old.steps for c in step.checks for o in c.operands))
    looped = {scope.line for step in old.steps if step.checks for scope in step.scopes}
    for was, now in product((s.shape for s in lost), (s.shape for s in fresh[:_MOST_CANDIDATES])):
        if was.line in looped and len(lost) == 1 and runs_fewer_times(was, now):
            return remark(new, now.line, "a loop of assertions runs fewer times", _WEAKER)
        if _ignores_error(was, now):
            return remark(new, now.line, "an error that failed the test is now ignored", _WEAKER)
        # A name that has one value is judged with the assertions that read it.
        results = read.bound(was) & read.bound(now) & checked - old.values.keys()
        if results and was.kind not in read.LOOPS and replaces_input([was], [now]):
            said = remark(
                new, now.line, "an assertion's input was replaced", Cause.EXPECTATION_CHANGED
            )
            return evolve(said, old=_text(old, was.line), new=_text(new, now.line), loses_case=True)
    values = read.literals(*(step.shape for step in lost)).keys() - new.leaves
    gone = lost[0].shape
    what = f"a step was removed: `{_text(old, gone.line)}`"
    if heirs := [step.shape for step in fresh[:_MOST_CANDIDATES] if not step.checks]:
        heir = max(heirs, key=lambda shape: _likeness([gone], [shape]))
        before = _text(old, first_mismatch(heir, gone).line)
        after = _text(new, first_mismatch(gone, heir).line)
        what = f"a step was rewritten: `{before}`" + f" is now `{after}`" * (before != after)
    return remark(new, line, what, Cause.EXPECTATION_CHANGED if values else None)


def _ignores_error(old: Shape, new: Shape) -> bool:
    """Whether Rust's `f().unwrap();` became `f().ok();` or `let _ = f();`."""
    call = read.unwrapped(old)
    if call.kind not in read.CALLS or not read.members(call.kids[0]) & {"unwrap", "expect"}:
        return False
    fails = read.members(new) & {"unwrap", "expect"} or any(
        part.kind == "try_expression" for part in new.walk()
    )
    discards = "ok" in read.members(new) or (new.kind == "let_declaration" and not read.bound(new))
    return discards and not fails and read.words(old) <= read.words(new)


def _calls(unit: Unit) -> bool:
    """Whether the unit can reach the code under test at all."""
    parts = [
        p
        for s in unit.steps
        for shape in [part for c in s.checks for part in c.parts] or [s.shape]
        for p in shape.walk()
    ]
    if any(_checks_in(name, unit) for name in unit.leaves):
        return True
    outer = read.words(*parts) - read.locals_of(unit.shape) - read.words(unit.header)
    return bool(outer) or any(part.kind in read.CALLS | {"Attribute"} for part in parts)
