"""Line up the statements of a test file before and after, and judge what differs."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from attrs import evolve, frozen

from evidence.kinds.change.edits import effects
from evidence.kinds.change.edits import reading as read
from evidence.kinds.change.edits.imports import is_import
from evidence.kinds.change.edits.rows import rows
from evidence.syntax.shapes import Shape

Remark = tuple[int, str]
"""A line of the changed file, and what is wrong there."""

_INERT = ("docstring", "Pass", "pass_statement", "token", "hash_bang_line")
_PLAN = re.compile(r"\w+\.plan|expect\.assertions|assert\.expect")
_CATCHING = ("Try", "TryStar", "try_statement")


@frozen
class Position:
    owner: str = ""
    function: Shape | None = None
    """The old function that this is inside. None directly in a file, class or `describe`."""
    in_class: bool = False
    later: frozenset[str] = frozenset()
    """The names read by old code that runs after this place."""
    catching: bool = False
    """An exception here is expected or swallowed."""

    def say(self, line: int, what: str) -> Remark:
        return (
            line,
            f"In `{self.owner}`, {what}." if self.owner else f"{what[0].upper()}{what[1:]}.",
        )


@frozen
class StatementComparison:
    file: effects.TestModule
    old: Shape
    tables: set[int]

    def block(self, old: Shape, new: Shape, place: Position) -> Iterator[Remark]:
        olds, news = statements(old), statements(new)
        partner = _pairs(olds, news)
        line = new.line
        taken = {at: index for index, at in partner.items()}
        for at, statement in enumerate(olds):
            if at in taken:
                line = news[taken[at]].line
            elif not self._is_spare(statement, place):
                yield self._gone(statement, new, line, place)
        following, aliases = 0, set[str]()
        for index, statement in enumerate(news):
            if index in partner:
                following = partner[index] + 1
                if olds[following - 1] == statement:
                    continue
            here = place
            if place.function:
                later = place.later | read.paths(*olds[following:])
                # Old code that names nothing, `assert False` say, must still be reached.
                here = evolve(place, later=later | aliases | ({""} if olds[following:] else set()))
            if index in partner:
                yield from self._statement(olds[following - 1], statement, here)
            elif why := self._added(statement, old, here):
                yield place.say(statement.line, why)
            elif place.function and read.words(statement) & here.later:
                aliases |= _aliases(statement)

    def _is_spare(self, statement: Shape, place: Position) -> bool:
        """A helper that nothing used, or a print, may go."""
        name = read.defined(statement)
        if not name:
            return read.dotted(read.unwrapped(statement)) in ("print", "console.log", "println")
        private = name.startswith("_") and not name.endswith("__") and not place.in_class
        return (
            private
            and name not in read.words(self.old)
            and "fixture" not in read.members(statement)
        )

    def _gone(self, statement: Shape, new: Shape, line: int, place: Position) -> Remark:
        moved = next((part for part in new.walk() if part == statement), None)
        if moved:
            return place.say(
                moved.line, f"{_called(statement)} was moved, or put under a condition or a `try`"
            )
        return place.say(
            line, f"{_called(statement)} was removed (it was at line {statement.line})"
        )

    def _added(self, statement: Shape, old: Shape, place: Position) -> str:
        if is_main_guard(statement):
            return ""
        if not place.function:
            return effects.on_the_process(statement, self.file) or effects.beside_tests(
                statement, old, self.file, place.in_class
            )
        if place.catching:
            return "a new statement stands where an exception is expected or caught"
        if effects.is_hook(statement):
            return "a new set-up hook runs around the tests that were here"
        variables = read.locals_of(self.old) | read.words(*place.function.kids[1:2])
        variables |= {name for name in place.later if name not in self.file.imports} - read.free(
            self.old
        )
        return effects.inside_function(
            statement, set(place.later), variables, self.file
        ) or effects.on_the_process(statement, self.file, loading=False)

    def _statement(self, old: Shape, new: Shape, place: Position) -> Iterator[Remark]:
        if (is_main_guard(old) and not read.asserts(old)) or _plans_more(old, new):
            return
        inner = self._enter(old, place)
        altered: list[Shape] = []
        pending = [(old, new)]
        while pending:
            was, now = pending.pop()
            if was == now:
                continue
            if (was.kind, was.text) != (now.kind, now.text):
                altered.append(now)
            elif was.kind in read.BLOCKS:
                yield from self.block(was, now, inner)
            elif id(was) in self.tables:
                for row in Counter(rows(was)) - Counter(rows(now)):
                    fresh = next((r for r in rows(now) if r not in set(was.kids)), now)
                    what = f"a row of cases was dropped or altered (it was at line {row.line})"
                    yield inner.say(fresh.line, what)
            elif len(was.kids) == len(now.kids):
                pending += reversed(list(zip(was.kids, now.kids, strict=True)))
            else:
                altered.append(next((kid for kid in now.kids if kid not in was.kids), now))
        if altered:
            marks = effects.skip_in(*altered, new.kids[0] if new.kids else new) - effects.skip_in(
                old
            )
            if read.title(new):
                marks |= effects.skip_in(read.unwrapped(new).kids[0]) - effects.skip_in(
                    read.unwrapped(old).kids[0]
                )
            what = f"is now marked `{max(marks, key=len)}`" if marks else "was altered"
            yield place.say(altered[0].line, f"{_called(old)} {what}")

    def _enter(self, old: Shape, place: Position) -> Position:
        name = read.defined(old) or read.title(old)
        inner = read.unwrapped(old)
        if name and read.is_group(old):
            return Position(name, in_class=inner.kind in ("ClassDef", "class_definition"))
        if name and read.is_test(old):
            return Position(name, inner)
        if name or (
            not place.function
            and not any(map(read.title, old.walk()))
            and any(p.kind in read.FUNCTIONS for p in old.walk())
        ):
            # Whatever a helper or a hook leaves behind, some test may check.
            return Position(name or place.owner, inner, later=frozenset(read.paths(self.old)))
        header = old.kids[0] if old.kind in ("With", "AsyncWith") else old.child("with_clause")
        expects = read.is_assertion(inner) or (header is not None and read.asserts(header))
        return evolve(
            place,
            later=place.later | (read.paths(old) if old.kind in read.LOOPS else set()),
            catching=place.catching or expects or (old.kind in _CATCHING and _catches(old)),
        )


def statements(block: Shape) -> list[Shape]:
    return [kid for kid in block.kids if kid.kind not in _INERT and not is_import(kid)]


def is_main_guard(shape: Shape) -> bool:
    if shape.kind != "If" or shape.kids[2].kids:
        return False
    said = [part.text or part.kind for part in shape.kids[0].walk()]
    return said == ["Compare", "__name__", "ops", "Eq", "comparators", "__main__"]


def _plans_more(old: Shape, new: Shape) -> bool:
    """`t.plan(2)` became `t.plan(3)`: more assertions must run."""
    was, now = read.unwrapped(old), read.unwrapped(new)
    if not _PLAN.fullmatch(read.dotted(was)) or was.kids[0] not in now.kids[:1]:
        return False
    fewer, more = (
        "".join(part.text for part in call.kids[-1].walk()).strip("()") for call in (was, now)
    )
    return fewer.isdecimal() and more.isdecimal() and int(more) > int(fewer)


def _catches(shape: Shape) -> bool:
    handlers = shape.child("handlers", "catch_clause", "except_clause")
    return bool(handlers and handlers.kids)


def _aliases(statement: Shape) -> set[str]:
    """After `b = a`, a change to `b` is a change to `a`."""
    return set() if any(p.kind in read.CALLS for p in statement.walk()) else read.bound(statement)


def _key(shape: Shape) -> str:
    return read.defined(shape) or read.title(shape)


def _pairs(olds: Sequence[Shape], news: Sequence[Shape]) -> dict[int, int]:
    """For each new statement that continues an old one, the old one's index."""
    partner: dict[int, int] = {}
    named: dict[str, list[int]] = {}
    for at, shape in enumerate(olds):
        named.setdefault(_key(shape), []).append(at)
    keys = [_key(shape) for shape in news]
    for exact in (True, False):
        for index, key in enumerate(keys):
            for at in named.get(key, []) if key and index not in partner else []:
                if not exact or olds[at] == news[index]:
                    partner[index] = at
                    named[key].remove(at)
                    break
    left = named.get("", [])
    right = [index for index, key in enumerate(keys) if not key]
    matcher = SequenceMatcher(None, [olds[i] for i in left], [news[i] for i in right], False)
    for tag, i, j, k, m in matcher.get_opcodes():
        if tag == "equal":
            partner.update(zip(right[k:m], left[i:j], strict=True))
            continue
        rest = right[k:m]
        for at in left[i:j]:
            alike = [index for index in rest[:20] if news[index].kind == olds[at].kind]
            if alike:
                parts = set(olds[at].walk())
                best = max(alike, key=lambda index: len(parts.intersection(news[index].walk())))
                partner[best] = at
                rest = rest[rest.index(best) + 1 :]
    return partner


def _called(shape: Shape) -> str:
    if name := _key(shape):
        sort = "group" if read.is_group(shape) else "test" if read.is_test(shape) else "helper"
        return f"the {sort} `{name}`"
    if shape.kind == "output":
        return "the example's expected output"
    if read.asserts(shape):
        return "a block of assertions" if shape.kind in read.LOOPS else "an assertion"
    names = read.bound(shape)
    return f"the code that sets `{min(names)}`" if names else "a step that the tests rely on"
