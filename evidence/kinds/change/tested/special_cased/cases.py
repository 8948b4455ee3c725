"""The cases that tests check: what is called, with which values, and the answer expected."""

import doctest
import re
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

from attrs import frozen

from evidence.languages.constants import UNKNOWN, value_of
from evidence.languages.shapes import Unparsable
from evidence.languages.term_reader import read_terms
from evidence.languages.terms import NOTHING, Term, literal

_Scope = dict[str, Term]
_EQUALS = re.compile(r"(?!.*not)(?:.*(?:equal|_eq$|close|same).*|is|eq|assertis|diff)", re.I)
_MATCHER = re.compile(r"toBe|to(Strict)?Equal|toBeCloseTo|toMatchObject|equals?|eql")
_VERDICTS = {
    name: answer
    for answer, names in {
        True: "assertTrue assert ok True true toBeTruthy",
        False: "assertFalse False false toBeFalsy",
        None: "assertIsNone Nil toBeNull toBeUndefined",
    }.items()
    for name in names.split()
}
_STEPS = 1_000_000
"""For each file. Nested loops over tables multiply."""


@frozen
class CheckedCase:
    test: str
    functions: tuple[str, ...]
    """The names that are called to get the answer, the outermost first."""
    called: str
    """The one that is given the inputs."""
    inputs: tuple[Any, ...]
    answer: Any
    """UNKNOWN if the test doesn't spell it out."""


def read_cases(path: str, data: bytes, is_test: bool) -> list[CheckedCase]:
    """The cases of a test file, or those of a source file's doctests and inline tests."""
    root, reader = read_terms(path, data), _CaseReader()
    name = path.rpartition("/")[2]
    if is_test:
        reader.read_file(root, name)
    else:
        inline = (t for t in root.walk() if t.kind == "tests")
        asserts = (t for t in root.kids if t.kind == "assert")
        reader.read_file(Term("block", kids=(*inline, *asserts)), name)
    for examples in _doctests(path, root, data):
        reader.read_file(
            read_terms(path, examples.encode(errors="replace")), f"a doctest of {name}"
        )
    return reader.cases


def _doctests(path: str, root: Term, data: bytes) -> Iterator[str]:
    """Each documented example, as code that asserts its result."""
    if path.endswith(".rs"):
        text = "\n".join(re.findall(r"(?m)^\s*//[/!](.*)", data.decode(errors="replace")))
        yield from text.split("```")[1::2]
    for term in root.walk() if b">>>" in data else ():
        if isinstance(term.value, str) and ">>>" in term.value:
            try:
                examples = doctest.DocTestParser().get_examples(term.value)
            except ValueError:
                continue
            yield "".join(
                f"assert ({e.source}) == ({e.want})\n" if e.want else e.source
                for e in examples
                if not e.exc_msg
            )


class _CaseReader:
    """Follows test code in order, with each variable replaced by what was assigned to it."""

    def __init__(self) -> None:
        self.cases: list[CheckedCase] = []
        self._functions: _Scope = {}
        self._following: list[str] = []
        self._earlier: list[Term] = []
        self._steps = _STEPS

    def read_file(self, root: Term, name: str) -> None:
        self._functions = {t.text: t for t in root.walk() if t.kind == "function" and t.text}
        scope: _Scope = {}
        # A test may use a constant that is defined below it, or an attribute that set-up assigns.
        for term in root.kids:
            for part in term.walk():
                if part.kind == "function" and not part.text.lower().startswith("setup"):
                    break
                if part.kind == "assign":
                    self._bind(part.kids[0], self._filled(part.kids[1], scope), scope)
        self._follow(root, scope, name)

    def _filled(self, term: Term, scope: _Scope) -> Term:
        self._steps -= 1
        if term.kind == "name" or (term.kind == "member" and term.kids[0].text == "self"):
            return scope.get(term.text, term)
        if not term.kids or term.kind == "function" or self._steps < 0:
            return term
        kids: list[Term] = []
        for kid in (self._filled(kid, scope) for kid in term.kids):
            is_spread = kid.kind in ("list_splat", "spread_element", "variadic_argument")
            items = value_of(kid.kids[0], {}) if is_spread else None
            kids += map(literal, items) if isinstance(items, tuple) else [kid]
        text = kids[0].text if term.kind == "call" and kids[0].kind == "name" else term.text
        return Term(term.kind, text, tuple(kids))

    def _bind(self, target: Term, term: Term, scope: _Scope) -> None:
        value = value_of(term, {})
        if target.kind in ("name", "member"):
            # Without a limit, `x = f(x, x)` would double the term on each line.
            is_small = all(n < 300 for n, _ in zip(range(301), term.walk(), strict=False))
            kept = term if is_small or term.kind == "list" else NOTHING
            scope[target.text] = kept if value is UNKNOWN else literal(value)
        elif target.kind == "object_pattern" and isinstance(value, dict):
            scope.update({k.text: literal(value[k.text]) for k in target.kids if k.text in value})
        elif target.kind == "list":
            items = map(literal, value) if isinstance(value, tuple) else term.kids
            if isinstance(value, tuple) or term.kind == "list":
                for part, item in zip(target.kids, items, strict=False):
                    self._bind(part, item, scope)

    def _rows(self, table: Term, scope: _Scope) -> list[Term]:
        table = self._filled(table, scope)
        if isinstance(value := value_of(table, {}), tuple | dict):
            # A count spells no case out, so its first few steps will do.
            counts = any(t.kind == "call" and t.text == "range" for t in table.walk())
            return list(map(literal, value))[: 6 if counts else None]
        return list(table.kids) if table.kind == "list" else []

    def _follow(self, term: Term, scope: _Scope, test: str) -> None:
        self._steps -= 1
        if self._steps < 0:
            raise Unparsable("its loops are too long to follow")
        if term.kind == "function":
            self._enter(term, scope, test)
        elif term.kind == "loop":
            for row in self._rows(term.kids[1], scope) or [NOTHING]:
                self._bind(term.kids[0], row, scope)
                self._follow(term.kids[2], scope, test)
        elif term.kind != "call" or not self._follow_call(term, scope, test):
            for kid in term.kids:
                self._follow(kid, scope, test)
            if term.kind == "assign":
                self._bind(term.kids[0], self._filled(term.kids[1], scope), scope)
            elif term.kind in ("assert", "call") or term.text in ("==", "!="):
                self._check(self._filled(term, scope), test)
            elif term.kind == "if":
                # In Go, the condition is what must not happen.
                self._truth(self._filled(term.kids[0], scope), False, test)

    def _enter(self, function: Term, outer: _Scope, test: str) -> None:
        parameters, body, *decorators = function.kids
        if function.text:
            test, self._earlier = function.text, []
        scope = dict(outer)
        for name in (each.text for each in parameters.kids):
            scope.pop(name, None)
            fixture = self._functions.get(name, NOTHING)
            for given in (t for t in fixture.walk() if t.kind == "return" and t.kids):
                scope[name] = self._filled(given.kids[0], outer)
        tables = []
        for mark in decorators:
            if mark.text == "parametrize" and len(mark.kids) > 2:
                names = re.findall(r"\w+", str(value_of(mark.kids[1], outer)))
                targets = tuple(Term("name", name) for name in names)
                target = targets[0] if len(targets) == 1 else Term("list", kids=targets)
                tables.append([(target, row) for row in self._rows(mark.kids[2], outer)])
        for rows in product(*filter(None, tables)):
            for target, row in rows:
                self._bind(target, row, scope)
            self._follow(body, dict(scope), test)

    def _follow_call(self, call: Term, scope: _Scope, test: str) -> bool:
        """Follows a call into a callback or into a helper. Returns whether that is all of it."""
        called, *arguments = call.kids
        helper = self._functions.get(call.text)
        if helper and call.text not in self._following and len(self._following) < 3:
            self._following.append(call.text)
            self._call(helper, [self._filled(each, scope) for each in arguments], scope, test)
            self._following.pop()
        callback = next((each for each in arguments if each.kind == "function"), None)
        if callback is None:
            return False
        title = arguments[0].value
        if isinstance(title, str) and call.text != "Run":
            test, self._earlier = f'"{title}"', []
        if call.text == "each" and called.kind == "call" and len(called.kids) > 1:
            for row in self._rows(called.kids[1], scope):
                value = value_of(row, {})
                given = list(map(literal, value)) if isinstance(value, tuple) else [row]
                self._call(callback, given, scope, test)
        elif call.text in ("forEach", "for_each") and called.kids:
            for row in self._rows(called.kids[0], scope):
                self._call(callback, [row], scope, test)
        else:
            self._call(callback, [], scope, test)
        return True

    def _call(self, function: Term, given: Sequence[Term], outer: _Scope, test: str) -> None:
        scope = dict(outer)
        for target, argument in zip(function.kids[0].kids, given, strict=False):
            self._bind(target, argument, scope)
        self._follow(function.kids[1], scope, test)

    def _check(self, term: Term, test: str) -> None:
        operands = [kid for kid in term.kids[term.kind == "call" :] if kid.text != "t"]
        subject = next((t for t in term.walk() if t.kind == "call" and t.text == "expect"), None)
        if term.kind == "call" and subject and subject is not term and len(subject.kids) > 1:
            if _MATCHER.fullmatch(term.text) and operands:
                self._compare(subject.kids[1], operands[0], test)
            elif term.text in _VERDICTS:
                self._add(subject.kids[1], _VERDICTS[term.text], test)
        elif len(operands) > 1 and (term.kind == "op" or _EQUALS.fullmatch(term.text)):
            self._compare(operands[0], operands[1], test)
        elif operands and (term.kind == "assert" or term.text in _VERDICTS):
            self._truth(operands[0], _VERDICTS.get(term.text, True), test)
        elif term.kind == "call" and _inputs(term):
            self._earlier.append(term)
            self._add(term, UNKNOWN, test)

    def _truth(self, term: Term, answer: bool | None, test: str) -> None:
        if term.kind == "op" and term.text == "!":
            self._truth(term.kids[0], not answer, test)
        elif term.kind == "op" and term.text in ("<", "<=", ">"):
            for gap in term.kids[0].walk():
                if gap.text == "-" and len(gap.kids) == 2:
                    self._compare(gap.kids[0], gap.kids[1], test)
        elif term.kind == "call" and not _EQUALS.fullmatch(term.text):
            self._add(term, answer, test)

    def _compare(self, one: Term, other: Term, test: str) -> None:
        for actual, expected in ((one, other), (other, one)):
            if (answer := value_of(expected, {})) is not UNKNOWN:
                self._add(actual, answer, test)
                return

    def _add(self, actual: Term, answer: object, test: str) -> None:
        calls = [term for term in actual.walk() if term.kind == "call"]
        # An answer that is read from an object or from the output follows from earlier calls.
        if not any(map(_inputs, calls)):
            calls += self._earlier[-3:]
        given = [call for call in calls if _inputs(call)]
        if given:
            inputs = tuple(value for call in given for value in _inputs(call))
            case = CheckedCase(
                test, tuple(call.text for call in calls), given[0].text, inputs, answer
            )
            self.cases.append(case)


def _inputs(call: Term) -> list[Any]:
    if value_of(call, {}) is not UNKNOWN:
        return []
    return [value for kid in call.kids[1:] if (value := value_of(kid, {})) is not UNKNOWN]
