"""The places where code singles out constant values, and what it gives for them."""

import re
from collections.abc import Iterator
from itertools import islice, product
from typing import Any

from attrs import Factory, define, evolve, frozen

from evidence.languages.constants import UNKNOWN, Scope, leaves, value_of
from evidence.languages.terms import NOTHING, Term, literal

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_PARTS = {
    "hash": r"hash|hexdigest|digest|md5|sha\d+|crc32|adler32|Sum\d+|ChecksumIEEE",
    "length": r"len|length|size|count",
    "piece": r"sum|max|min|first|last|at|charAt|reduce|slice|substring",
}
_SEARCHES = re.compile(r"(starts|ends)_?with|has(pre|suf)fix|includes|contains(_key)?|has", re.I)
_EQUALS = re.compile(r"(deep|array_|isDeepStrict)?equals?(fold)?|eq|isclose", re.I)
_LOOPS = re.compile(r"loop|while|do_|for_in_clause")
_EMPTY = Term("list")
_PRINTS = re.compile(r"print(ln|f)?|log|write", re.I)
ADJUSTS = re.compile("augmented|compound|update|inc_|dec_")
"""The kinds of term that change a variable in place."""
_WIDEST = 2
"""A range whose ends are further apart than this is a rule, and not one input."""


@frozen
class BranchKey:
    """A constant that something is required to equal."""

    part: str
    """What is compared with it: the `whole`, its `length` or `hash`, a `piece`, a `range`."""
    value: Any


@frozen
class Branch:
    keys: tuple[BranchKey, ...]
    results: tuple[Term, ...]
    """What it returns, assigns or prints."""
    line: int


@define
class Function:
    """A function, or with no name the code outside all functions."""

    term: Term
    scope: Scope
    calls: frozenset[str]
    is_inner: bool
    """Whether it is inside a class or another function."""
    branches: list[Branch] = Factory(list)
    limits: list[Any] = Factory(list)
    """The constants that it compares with by order, or divides by."""

    @property
    def parameters(self) -> list[str]:
        return [each.text for each in self.term.kids[0].kids]

    @property
    def defaults(self) -> dict[str, Term]:
        """The parameters whose default is a list, which can keep state between calls."""
        given = (each for each in self.term.kids[0].kids if each.kind == "keyword")
        return {each.text: each.kids[0] for each in given}

    @property
    def recurs(self) -> bool:
        return self.term.text in self.calls

    @property
    def loops(self) -> bool:
        return any(_LOOPS.match(term.kind) for term in self.term.walk())

    @property
    def only_guards(self) -> bool:
        """Whether all that it asks is whether something is empty or missing."""
        conditions = [term.kids[0] for term in _own(self.term.kids[1]) if term.kind == "if"]
        return not self.loops and all(
            t.kind == "name"
            or t.text in ("!", "==", "||", "len", "length")
            or t == _EMPTY
            or (t.kind == "literal" and not t.value)
            for condition in conditions
            for t in condition.walk()
        )

    def value(self, term: Term) -> Any:
        return value_of(term, self.scope)

    def results(self) -> list[Term]:
        """Everything that it may return."""
        body = self.term.kids[1]
        returned = [t for t in _own(body) if t.kind == "return"]
        return list({id(end): end for t in (*returned, body) for end in _ends(t)}.values())


def read_functions(root: Term) -> list[Function]:
    """Each function of a source file, with its branches."""
    functions: list[Function] = []

    owners = (t for t in root.walk() if re.match("class|impl_item|trait_item|function$", t.kind))
    inside = {t.line for each in owners for k in each.kids for t in _own(k) if t.kind == "function"}

    def read(term: Term, outer: Scope) -> None:
        parameters, body = term.kids[:2]
        own = list(_own(body))
        scope = dict(outer) | _assigned(own, {t.text for t in parameters.walk()})
        calls = frozenset(t.text for t in own if t.kind == "call")
        function = Function(term, scope, calls, term.line in inside)
        functions.append(function)
        _BranchReader(function).read(body, ())
        names = {id(t.kids[1]): t.kids[0].text for t in own if t.kind == "assign"}
        for inner in (t for t in own if t.kind == "function"):
            name = inner.text or names.get(id(inner), term.text)
            read(Term("function", name, inner.kids, line=inner.line), scope)

    read(Term("function", kids=(NOTHING, root)), {})
    return functions


def _own(body: Term) -> Iterator[Term]:
    """The terms of a body, without the insides of its functions and tests."""
    return body.walk(lambda term: term.kind not in ("function", "tests"))


def _assigned(terms: list[Term], parameters: set[str]) -> dict[str, Term]:
    """What each name stands for. One that is given several values stands for nothing."""
    scope = dict.fromkeys(parameters, NOTHING)
    for term in terms:
        if term.kind == "assign":
            target, value = term.kids
            is_unpacked = target.kind == value.kind == "list"
            pairs = zip(target.kids, value.kids, strict=False) if is_unpacked else [(target, value)]
            for name, given in pairs:
                if name.kind in ("name", "member"):
                    scope[name.text] = NOTHING if name.text in scope else given
                elif name.kind == "index" and len(name.kids) == 2:
                    table = scope.get(name.kids[0].text, NOTHING)
                    if table.kind == "map" and len(table.kids) < 200:
                        row = Term("pair", kids=(name.kids[1], given), line=term.line)
                        scope[name.kids[0].text] = evolve(table, kids=(*table.kids, row))
        elif term.kind == "loop" or ADJUSTS.match(term.kind):
            scope |= {t.text: NOTHING for t in term.kids[0].walk() if t.kind == "name"}
    return scope


def _ends(term: Term) -> list[Term]:
    """The values that a piece of code ends with."""
    if term.kind == "block":
        last = [kid for kid in term.kids if kid.kind != "break_statement"][-1:]
        if last and last[0].kind == "return" and not last[0].kids:
            last = list(term.kids[-2:-1])
        return _ends(last[0]) if last else []
    if term.kind == "if":
        return _ends(term.kids[1]) + _ends(term.kids[2])
    if term.kind in ("return", "assign") or (term.kind == "call" and _PRINTS.fullmatch(term.text)):
        return _ends(term.kids[-1]) if term.kids else []
    return [term]


class _BranchReader:
    def __init__(self, function: Function) -> None:
        self._function, self._scope = function, function.scope

    def _value(self, term: Term) -> Any:
        return value_of(term, self._scope)

    def _meaning(self, term: Term) -> Term:
        is_name = term.kind == "name" or (term.kind == "member" and term.kids[0].kind == "name")
        found = self._scope.get(term.text, NOTHING) if is_name else NOTHING
        return term if found is NOTHING else found

    def read(self, term: Term, outer: tuple[BranchKey, ...], after: Term = NOTHING) -> None:
        if term.kind in ("function", "tests"):
            return
        if term.kind == "if":
            condition, then, otherwise = term.kids
            otherwise_or_after = after if otherwise == NOTHING else otherwise
            self._add(self._ways(condition, False), outer, _ends(otherwise_or_after), term.line)
            ways = self._ways(condition, True)
            self._add(ways, outer, _ends(then), term.line)
            self.read(condition, outer)
            self.read(then, outer + ways[0] if len(ways) == 1 else outer)
            self.read(otherwise, outer)
            return
        if term.kind == "op" and (term.text in _MIRRORED or term.text == "%"):
            self._function.limits += map(self._value, term.kids)
        if term.kind.startswith("while"):
            self._function.limits += (t.value for t in term.kids[0].walk() if t.kind == "literal")
        if term.kind == "op" and term.text in ("+", "-", "*"):
            # A comparison that is used as a number.
            for kid in (kid for kid in term.kids if kid.kind == "op" and kid.text == "=="):
                self._add(self._ways(kid, True), outer, [Term("augmented")], kid.line)
        if term.kind == "return" or term is self._function.term.kids[1]:
            for end, truth in product(_ends(term), (True, False)):
                self._add(self._ways(end, truth), outer, [literal(truth)], end.line)
        self._read_table(term, outer)
        for kid, following in zip(term.kids, (*term.kids[1:], NOTHING), strict=False):
            self.read(kid, outer, following if term.kind == "block" else NOTHING)

    def _add(
        self,
        ways: list[tuple[BranchKey, ...]],
        outer: tuple[BranchKey, ...],
        ends: list[Term],
        line: int,
    ) -> None:
        branches = (Branch(outer + keys, tuple(ends), line) for keys in ways if keys)
        self._function.branches += branches

    def _read_table(self, term: Term, outer: tuple[BranchKey, ...]) -> None:
        """Adds a branch for each row of a table that the term looks something up in."""
        if term.kind == "index" and len(term.kids) > 1:
            table, subject = term.kids[:2]
        elif term.kind == "call" and term.text in ("get", "find") and term.kids[0].kids:
            table, subject = term.kids[0].kids[0], term.kids[-1 if len(term.kids) < 2 else 1]
        elif term.kind == "loop" and any(t.text == "==" for t in term.kids[2].walk()):
            table, subject = term.kids[1], NOTHING
            looked_up = (t.kids[0] for t in term.kids[2].walk() if t.kind == "index")
            if table.text == "enumerate" and (answers := next(looked_up, None)):
                table = Term("call", "zip", (NOTHING, table.kids[-1], answers), line=term.line)
        elif term.kind.endswith(("comprehension", "generator_expression")) and any(
            kid.text == "==" for kid in term.kids[2:]
        ):
            table, subject = term.kids[1].kids[-1], NOTHING
        else:
            return
        if self._value(subject) is not UNKNOWN:
            return
        table = self._meaning(table)
        for _ in range(4):
            if table.kind == "call" and table.text == "zip":
                columns = (self._meaning(column).kids for column in table.kids[1:])
                pairs = zip(*columns, strict=False)
                table = Term("map", kids=tuple(Term("pair", "", p, line=p[0].line) for p in pairs))
            elif table.kind == "call" and (inner := table.kids[1:] or table.kids[0].kids):
                table = self._meaning(inner[0])
        position = self._meaning(subject)
        rows: list[tuple[tuple[Term, ...], int]]
        if position.text in ("index", "indexOf") and position.kind == "call":
            inputs = self._meaning((*position.kids[0].kids, NOTHING)[0])
            rows = [(pair, pair[0].line) for pair in zip(inputs.kids, table.kids, strict=False)]
        elif table.kind == "map" or (table.kind == "list" and term.kind != "index"):
            rows = [(row.kids, row.line) for row in table.kids if len(row.kids) > 1]
        else:
            return
        for cells, line in rows:
            *given, result = (c.kids[-1] if c.kind == "pair" else c for c in cells)
            keys = tuple(key for cell in given for key in self._keys(subject, cell))
            self._add([keys], outer, [result], line)

    def _ways(self, condition: Term, truth: bool, depth: int = 0) -> list[tuple[BranchKey, ...]]:
        """Each way for the condition to have this truth, as the keys that it then requires."""
        term = self._meaning(condition)
        sign, kids = term.text, term.kids
        if depth > 40 or term.kind not in ("op", "call"):
            return [()]
        if term.kind == "call":
            return self._call_ways(term, depth) if truth else [()]
        if len(kids) == 1:
            return self._ways(kids[0], not truth, depth + 1) if sign == "!" else [()]
        if sign in ("&&", "||"):
            left, right = (self._ways(kid, truth, depth + 1) for kid in kids)
            if (sign == "&&") != truth:
                return (left + right)[:200]
            narrow = self._range(kids[0], kids[1]) if truth else ()
            return [a + b + narrow for a, b in islice(product(left, right), 200)]
        if sign == ("==" if truth else "!="):
            return [self._keys(kids[0], kids[1]) or self._keys(kids[1], kids[0])]
        if sign == ("in" if truth else "not in"):
            return self._membership(kids[0], kids[1])
        gap = next((t for t in kids[0].walk() if t.text == "-" and len(t.kids) == 2), None)
        if truth and sign in ("<", "<=") and gap and kids[0].text.lower() == "abs":
            return [self._keys(gap.kids[0], gap.kids[1])]
        return [()]

    def _call_ways(self, call: Term, depth: int) -> list[tuple[BranchKey, ...]]:
        operands = [
            kid for kid in (*call.kids[0].kids[:1], *call.kids[1:]) if kid.kind != "keyword"
        ]
        if len(operands) > 1 and _EQUALS.fullmatch(call.text):
            one, other = operands[-2:]
            return [self._keys(one, other) or self._keys(other, one)]
        if len(operands) > 1 and call.text in ("test", "match", "fullmatch", "MatchString"):
            # A pattern that only spells a text out.
            text = re.fullmatch(r"\^?(\w[\w ,]+)\$?", str(self._value(operands[-2])))
            return [(BranchKey("piece", text[1]),) if text else ()]
        if len(operands) > 1 and _SEARCHES.fullmatch(call.text):
            return self._membership(operands[-1], operands[-2])
        return [()]

    def _membership(self, item: Term, container: Term) -> list[tuple[BranchKey, ...]]:
        members, piece = self._value(container), self._value(item)
        if members is UNKNOWN:
            return [() if piece is UNKNOWN else (BranchKey("piece", piece),)]
        if isinstance(members, tuple):
            return [self._keys(item, literal(member)) for member in members]
        return [()]

    def _range(self, one: Term, other: Term) -> tuple[BranchKey, ...]:
        ends = {}
        for term in (one, other):
            if term.kind == "op" and term.text in _MIRRORED:
                sides = ((term.text, term.kids[1]), (_MIRRORED[term.text], term.kids[0]))
                for sign, side in sides:
                    if isinstance(end := self._value(side), int | float):
                        ends[sign[0]] = end
        if len(ends) == 2 and 0 <= ends["<"] - ends[">"] <= _WIDEST:
            return (BranchKey("range", (ends[">"], ends["<"])),)
        return ()

    def _keys(self, subject: Term, constant: Term) -> tuple[BranchKey, ...]:
        subject, value = self._meaning(subject), self._value(constant)
        if subject.kind == constant.kind == "list" and len(subject.kids) == len(constant.kids):
            pairs = zip(subject.kids, constant.kids, strict=True)
            return tuple(key for pair in pairs for key in self._keys(*pair))
        if value is UNKNOWN or self._value(subject) is not UNKNOWN:
            return ()
        terms = list(subject.walk())
        for part, names in _PARTS.items():
            if any(t.kind in ("call", "member") and re.fullmatch(names, t.text) for t in terms):
                return (BranchKey(part, value),)
        if any(t.kind == "op" and t.text in ("%", "&", "typeof") for t in terms):
            return ()
        positions = (t.kids[-1] for t in terms if t.kind == "index")
        if self._function.loops and any(t.kind == "name" for p in positions for t in p.walk()):
            return ()
        if subject.kind == "list" and len(leaves(value)) == len(subject.kids):
            return tuple(BranchKey("whole", leaf) for leaf in leaves(value))
        is_piece = subject.kind in ("index", "slice_expression") or (
            subject.kind == "op" and isinstance(value, int | float)
        )
        return (BranchKey("piece" if is_piece else "whole", value),)
