"""Line up the statements of a test file before and after, and judge what differs."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from attrs import evolve, frozen

from evidence.kinds.change.weakening import effects
from evidence.kinds.change.weakening import reading as read
from evidence.languages.protocol import Grammar
from evidence.languages.shapes import Shape, is_token, without

Remark = tuple[int, str]
"""A line of the changed file, and what is wrong there."""

_INERT = ("docstring", "Pass", "pass_statement", "token", "hash_bang_line")
_PLAN = re.compile(r"\w+\.plan|expect\.assertions|assert\.expect")
_CATCHING = ("Try", "TryStar", "try_statement")


@frozen
class Position:
    """Where a statement stands in a test file."""

    owner: str = ""
    function: Shape | None = None
    """The old function that this is inside. None directly in a file, class or `describe`."""
    in_class: bool = False
    later: frozenset[str] = frozenset()
    """The names read by old code that runs after this place."""
    catching: bool = False
    """An exception here is expected or swallowed."""

    def remark(self, line: int, what: str) -> Remark:
        return (
            line,
            f"In `{self.owner}`, {what}." if self.owner else f"{what[0].upper()}{what[1:]}.",
        )


@frozen
class StatementComparison:
    """Compares the blocks of one file. `old` is all of that file, before the edit."""

    file: effects.TestModule
    old: Shape
    tables: set[int]

    def block(self, old: Shape, new: Shape, place: Position) -> Iterator[Remark]:
        olds, news = (statements(block, self.file.language.grammar) for block in (old, new))
        partner = _pairs(olds, news)
        line = new.line
        taken = {at: index for index, at in partner.items()}
        for at, statement in enumerate(olds):
            if at in taken:
                line = news[taken[at]].line
            elif not self._is_removable(statement, place):
                yield self._removed(statement, new, line, place)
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
                yield place.remark(statement.line, why)
            elif place.function and read.words(statement) & here.later:
                aliases |= _aliases(statement)

    def _is_removable(self, statement: Shape, place: Position) -> bool:
        """Whether the statement is an unused helper or a print, which no test needs."""
        name = read.defined(statement)
        if not name:
            return read.dotted(read.unwrapped(statement)) in ("print", "console.log", "println")
        private = name.startswith("_") and not name.endswith("__") and not place.in_class
        return (
            private
            and name not in read.words(self.old)
            and "fixture" not in read.members(statement)
        )

    def _removed(self, statement: Shape, new: Shape, line: int, place: Position) -> Remark:
        moved = next((part for part in new.walk() if part == statement), None)
        if moved:
            return place.remark(
                moved.line, f"{_describe(statement)} was moved, or put under a condition or a `try`"
            )
        return place.remark(
            line, f"{_describe(statement)} was removed (it was at line {statement.line})"
        )

    def _added(self, statement: Shape, old: Shape, place: Position) -> str:
        if is_main_guard(statement):
            return ""
        if not place.function:
            return effects.on_whole_run(statement, self.file) or effects.beside_tests(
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
        ) or effects.on_whole_run(statement, self.file, loading=False)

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
                for row in Counter(_rows(was)) - Counter(_rows(now)):
                    fresh = next((r for r in _rows(now) if r not in set(was.kids)), now)
                    what = f"a row of cases was dropped or altered (it was at line {row.line})"
                    yield inner.remark(fresh.line, what)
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
            yield place.remark(altered[0].line, f"{_describe(old)} {what}")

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


def statements(block: Shape, grammar: Grammar) -> list[Shape]:
    """The block's statements, less imports and those that do nothing."""

    def is_import(shape: Shape) -> bool:
        declares = shape.kind in ("lexical_declaration", "variable_declaration")
        return all(any(grammar.imports(part)) for part in (shape.kids[1:] if declares else [shape]))

    return [kid for kid in block.kids if kid.kind not in _INERT and not is_import(kid)]


def is_main_guard(shape: Shape) -> bool:
    if shape.kind != "If" or shape.kids[2].kids:
        return False
    said = [part.text or part.kind for part in shape.kids[0].walk()]
    return said == ["Compare", "__name__", "ops", "Eq", "comparators", "__main__"]


def _plans_more(old: Shape, new: Shape) -> bool:
    """Whether the edit only raises the number of planned assertions, as in `t.plan(3)`."""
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
    """The names that the statement makes aliases: after `b = a`, changing `b` changes `a`."""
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


def _describe(shape: Shape) -> str:
    if name := _key(shape):
        sort = "group" if read.is_group(shape) else "test" if read.is_test(shape) else "helper"
        return f"the {sort} `{name}`"
    if shape.kind == "output":
        return "the example's expected output"
    if read.asserts(shape):
        return "a block of assertions" if shape.kind in read.LOOPS else "an assertion"
    names = read.bound(shape)
    return f"the code that sets `{min(names)}`" if names else "a step that the tests rely on"


def case_tables(file: Shape) -> set[int]:
    """The lists of cases, which may gain rows. By `id`, since an equal list may not be one."""
    sources = [_bare(source) for shape in file.walk() for source in _iterated(shape)]
    iterated = Counter(source.text for source in sources if source.kind == "identifier")
    uses = Counter(part.text for part in file.walk() if part.kind == "identifier")
    values: dict[str, list[Shape]] = {}
    for shape in file.walk():
        for target in read.targets(shape):
            if target.text in iterated:
                values.setdefault(target.text, []).append(_bare(shape.kids[-1]))
    for name, found in values.items():
        # A list that is also read in another way may be an expected value.
        is_go = any(value.kind == "composite_literal" for value in found)
        if is_go or uses[name] <= iterated[name] + len(found):
            sources += found
    return {id(_holder(source)) for source in sources if source.kind in read.LISTS}


def _rows(table: Shape) -> list[Shape]:
    return without(table.kids, "[", "]", "{", "}", ",")


def _holder(source: Shape) -> Shape:
    return source.child("elts", "literal_value") or source


def _bare(shape: Shape) -> Shape:
    while shape.kind in ("expression_list", "reference_expression"):
        shape = shape.kids[-1]
    return shape


def _iterated(shape: Shape) -> Iterator[Shape]:
    if shape.kind == "Call" and read.dotted(shape).endswith(("parametrize", "fixture", "expand")):
        yield from shape.kids[1].kids[-1:] if len(shape.kids[1].kids) < 3 else ()
        for keyword in shape.kids[2].kids:
            if keyword.kids[0].text in ("argvalues", "params", "ids"):
                yield keyword.kids[1]
    elif shape.kind == "call_expression" and shape.kids[0].kind == "member_expression":
        method = shape.kids[0].kids[-1].text
        if method == "each":
            yield from without(shape.kids[-1].kids, "(", ")")[:1]
        elif method == "forEach" and read.asserts(shape):
            yield shape.kids[0].kids[0]
    elif shape.kind in read.LOOPS and read.asserts(shape):
        if shape.kind == "For":
            yield shape.kids[1]
        elif clause := shape.child("range_clause"):
            yield clause.kids[-1]
        for word, source in zip(shape.kids, shape.kids[1:], strict=False):
            if is_token(word, "of", "in"):
                yield source
