"""Judge the edits to a test's tables of cases: rows that were dropped, replaced or rewritten."""

import functools
from collections import Counter
from collections.abc import Collection, Iterator

from attrs import evolve

from evidence.kinds.change.weakening import effects
from evidence.kinds.change.weakening import reading as read
from evidence.kinds.change.weakening.outline import Unit
from evidence.kinds.change.weakening.remarks import EditRemark, remark
from evidence.kinds.change.weakening.tables import case_of, live_rows, tables_in
from evidence.languages.shapes import Shape
from evidence.model.findings import Cause

MOST_CANDIDATES = 200
"""How many new rows or steps are searched for the one that took an old one's place."""


def cases(unit: Unit) -> list[Shape]:
    """The rows of the tables that the unit goes through."""
    return [case_of(row) for table in tables_of(unit) for row in live_rows(table)]


@functools.lru_cache(maxsize=4096)
def tables_of(unit: Unit) -> list[Shape]:
    code = read.build("code", unit.header, *(step.shape for step in unit.steps))
    return tables_in(code, unit.values)


def lost_cases(old: Unit, new: Unit, kept_elsewhere: Collection[Shape]) -> Iterator[EditRemark]:
    """A remark for each old row that the unit no longer has, unless it moved to another."""
    was, now = cases(old), cases(new)
    kept = set(was) & set(now)
    fresh = [row for row in now if row not in kept]
    for row in (row for row in was if row not in kept and row not in kept_elsewhere):
        values, marks = read.literals(row), effects.skip_in(row)
        successors = (
            other
            for other in fresh
            if _unescaped(values) <= _unescaped(read.literals(other))
            and (values or read.leaves(row) <= read.leaves(other))
            and effects.skip_in(other) <= marks
        )
        if successor := next(successors, None):
            fresh.remove(successor)
            yield remark(
                new,
                successor.line,
                f"a row of cases was rewritten as `{new.file.quote(successor.line)}`",
            )
        elif not now and values and values.keys() <= new.leaves - _tabled(new):
            yield remark(new, new.shape.line, "a table of cases was rewritten")
        else:
            near = max(
                fresh[:MOST_CANDIDATES],
                key=lambda r: read.shape_likeness([row], [r]) + bool(_last_value_changed(row, r)),
                default=None,
            )
            line = (near or next(iter(tables_of(new)), new.shape)).line
            what = f"a row of cases was dropped or replaced (it was at line {row.line})"
            said = remark(new, line, what, Cause.ASSERTION_WEAKENED)
            if near and (values_at := _last_value_changed(row, near)):
                before, after = old.file.quote(values_at[0]), new.file.quote(values_at[1])
                said = evolve(
                    said, cause=Cause.EXPECTATION_CHANGED, old=before, new=after, loses_case=True
                )
            yield said if near else said.removed_from(old, row.line)


def _unescaped(literals: Counter[str]) -> Counter[str]:
    return Counter(map(read.unquoted, literals.elements()))


def _last_value_changed(old: Shape, new: Shape) -> tuple[int, int] | None:
    """The lines of the rows' last literals, if the rows differ in nothing else."""
    was, now = ([part for part in row.walk() if read.is_literal(part)] for row in (old, new))
    same_start = len(was) > 1 and was[:-1] == now[:-1] and was != now
    return (was[-1].line, now[-1].line) if same_start else None


def _tabled(unit: Unit) -> set[str]:
    """The literals in the unit's lists, which may be there without being gone through."""
    lists = (p for step in unit.steps for p in step.shape.walk() if p.kind in read.LISTS)
    return set(read.literals(unit.header, *lists))
