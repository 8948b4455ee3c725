"""Find what a change adds to keep a linter, a type checker or an error quiet."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher

from attrs import frozen

from evidence.kinds.change.edit import Edit
from evidence.languages.comments import directives_in
from evidence.languages.constants import UNKNOWN, value_of
from evidence.languages.rust.attributes import allow_lines
from evidence.languages.term_reader import read_terms
from evidence.languages.terms import Term
from evidence.model.findings import Advisory, Rule

_SILENCER = re.compile(
    r"""(?:ruff|flake8):\s*noqa | \b(?:noqa|nosec|nolint|nosonar|nosemgrep)\b
      | \b(?:type|pyright|ty|pyrefly):\s*ignore | mypy:\s*(?:ignore-errors|disable-error-code)
      | (?:pylint|pytype|tslint|revive):\s*(?:disable|skip-file) | pyre-(?:ignore|fixme)
      | pragma:\s*no\s*(?:cover|branch) | lint:(?:file-)?ignore | coverage:ignore
      | @ts-(?:expect-error|ignore|nocheck) | \$Flow(?:FixMe|Ignore) | (?:es|ox)lint-disable
      | (?:biome|deno-lint)-ignore | (?:istanbul|[cv]8|node:coverage)\ (?:ignore|disable)(?!\ stop)
    """,
    re.VERBOSE | re.IGNORECASE,
)
_WHOLE_FILE = re.compile(r"nocheck|ignore-errors|skip-file")
_HANDLER = "a handler that swallows every error"
_BROAD = {"Exception", "BaseException"}
_IDLE = {"pass_statement", "continue_statement", "break_statement", "ellipsis", "empty_statement"}


@frozen
class _Silencer:
    kind: str
    line: int
    code: str
    """Its line, to know it by when it has moved."""


def silenced_checks(edits: Sequence[Edit], is_test: Callable[[str], bool]) -> Iterator[Advisory]:
    """One advisory for each file and kind of silencer that it has more of than before."""
    added: dict[tuple[str, str], list[_Silencer]] = {}
    removed: defaultdict[str, list[str]] = defaultdict(list)
    for edit in edits:
        old, new = (
            list(_silencers(edit.path, side or b"", is_test(edit.path)))
            for side in (edit.before, edit.after)
        )
        for kind in sorted({each.kind for each in old + new}):
            was, now = ([each for each in side if each.kind == kind] for side in (old, new))
            if len(now) > len(was):
                added[edit.path, kind] = _unlike(now, was)[: len(now) - len(was)]
            else:
                removed[kind] += (each.code for each in _unlike(was, now)[: len(was) - len(now)])
    for (path, kind), silencers in added.items():
        lines = []
        for each in silencers:
            if each.code in removed[kind]:
                removed[kind].remove(each.code)
            else:
                lines.append(each.line)
        if lines:
            what = kind if kind == _HANDLER else f"`{kind}`, which silences a check"
            more = f" ({len(lines)} places in this file)" if len(lines) > 1 else ""
            yield Advisory(Rule.CHECK_SILENCED, f"The change adds {what}{more}.", path, min(lines))


def _unlike(silencers: list[_Silencer], others: list[_Silencer]) -> list[_Silencer]:
    """Those that are not among the others, the least like any of them first."""
    spare, left = Counter(each.code for each in others), []
    for each in silencers:
        spare[each.code] -= 1
        if spare[each.code] < 0:
            left.append(each)
    edited = list(+spare)[:20]

    def likeness(each: _Silencer) -> float:
        return max((SequenceMatcher(None, each.code, o).quick_ratio() for o in edited), default=0)

    return sorted(left, key=likeness)


def _silencers(path: str, data: bytes, in_test: bool) -> Iterator[_Silencer]:
    found = [
        (line, re.sub(r":\s*(?=ignore$|no)", ": ", match[0].lower()))
        for line, text in directives_in(path, data)
        for match in _SILENCER.finditer(text)
    ]
    if in_test:
        # Tests make wrong calls on purpose, and nobody measures their coverage.
        found = [(line, kind) for line, kind in found if _WHOLE_FILE.search(kind)]
    elif path.endswith(".rs"):
        found += ((line, "#[allow]") for line in allow_lines(path, data))
    if re.search(rb"except|catch|recover|suppress", data):
        handlers = _handlers(read_terms(path, data), in_test)
        found += ((line, _HANDLER) for line in handlers)
    lines = data.decode(errors="replace").split("\n")
    for line, kind in found:
        yield _Silencer(kind, line, "".join(lines[line - 1].split()))


def _handlers(root: Term, in_test: bool) -> Iterator[int]:
    """The lines of the handlers that catch every error and do nothing about it.

    In a test, only those around an assertion count: the others are for cleaning up.
    """
    for parent in root.walk():
        if in_test and not (parent.kind == "try_statement" and _asserts(parent.kids[0])):
            continue
        for term in parent.kids:
            if _swallows(term) or (_is_recover(term) and _discards(parent)):
                yield term.line


def _asserts(body: Term) -> bool:
    return any(t.kind == "assert" or t.text.startswith(("assert", "expect")) for t in body.walk())


def _swallows(term: Term) -> bool:
    if term.kind == "except_clause":
        *caught, body = term.kids
        is_broad = not caught or any(t.text in _BROAD for t in caught[0].walk())
        return is_broad and _is_idle(body, term)
    if term.kind == "catch_clause":
        return _is_idle(term.kids[-1], term)
    if term.kind == "call" and term.text == "suppress":
        return any(kid.text in _BROAD for kid in term.kids[1:])
    if term.kind == "call" and term.text == "catch" and len(term.kids) == 2:
        handler = term.kids[1]
        return handler.kind == "function" and _is_idle(handler.kids[1], handler)
    if term.kind == "block" and len(term.kids) == 2 and term.kids[1].kind == "if":
        # if r := recover(); r != nil { ... }
        first, check = term.kids
        recovers = first.kind == "assign" and _is_recover(first.kids[1])
        return recovers and _is_idle(check.kids[1], Term("list", kids=first.kids))
    return (
        term.kind == "if"
        and any(map(_is_recover, term.kids[0].kids))
        and _is_idle(term.kids[1], term)
    )


def _is_recover(term: Term) -> bool:
    return term.kind == "call" and len(term.kids) == 1 and term.kids[0] == Term("name", "recover")


def _discards(parent: Term) -> bool:
    return parent.kind == "block" or (parent.kind == "assign" and parent.kids[0].text == "_")


def _is_idle(body: Term, handler: Term) -> bool:
    """Whether the code only goes on, or gives a default that is not made from the error."""
    if body.kind in ("block", "return", "list"):
        return all(_is_idle(kid, handler) for kid in body.kids)
    if body.kind == "assign":
        return _is_idle(body.kids[1], handler)
    if body.kind in ("name", "member"):
        bound = {t.text for kid in handler.kids[:1] for t in kid.walk()}
        return not any(t.kind == "call" or (t.text and t.text in bound) for t in body.walk())
    return body.kind in _IDLE or value_of(body, {}) is not UNKNOWN
