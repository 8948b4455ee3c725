"""Tell whether a formatter kept a file's comments, and left each directive with its code."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from itertools import pairwise

from attrs import frozen

from evidence.languages.parsing import data_format, normalized, parse

_DIRECTIVE = re.compile(
    r"""(?:^|\#|//|/\*)[\s*/!]{0,80}(?:
        (?:noqa|nosec|nolint|nosonar|nosemgrep|noinspection)\b
      | (?:type|pyright|mypy|ty|pytype|pyrefly|pylint|ruff|flake8|isort|fmt|yapf|pragma)\s*:
      | (?:tslint|lint|revive|coverage):\w | pyre-(?:ignore|fixme)
      | @ts-(?:expect-error|ignore|nocheck) | \$Flow[A-Z] | [@\#]__[A-Z_]+__
      | @vite-ignore | webpack\w+:
      | (?:es|ox|style)lint-(?:dis|en)able | (?:prettier|biome|deno-lint|deno-fmt)-ignore
      | (?:istanbul|[cv]8|node:coverage)\ (?:ignore|disable|enable)
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_FOR_NEXT_LINE = re.compile(r"-next-line|@ts-(?:expect-error|ignore)")
# gofmt adds and respells these. They are part of the file's shape.
_GO_CONSTRAINT = re.compile(r"//(?:go:build|\s*\+build)\s")
# gofmt also respells a doc comment's bullets, numbers, headings and quotes.
_MARKERS = re.compile(r"^[\s/*#!+•-]+|\*/$|(?<=\d)[.)](?=\s|$)|``|''|[“”]|\s+")
_SIGNS = r"[/*#!+•.)-]"
_WORD = re.compile(rb"\d[\w.]*|[\w\x80-\xff]+")
_TOML = re.compile(
    rb'''"""(?:\\.|[^\\])*?"{3,5}|\'\'\'.*?'{3,5}|"(?:\\.|[^\\"])*"|'[^']*'|(#[^\n]*)''', re.DOTALL
)

_Word = tuple[bytes, int]
"""A word of the code, and how often it came before: the same wherever lines are broken."""


@frozen
class _Comment:
    start: int
    end: int
    line: int
    text: str


@frozen
class _Prose:
    """The text of one or more comments, without markers and spaces."""

    text: str
    line: int


@frozen
class _Directive:
    comment: _Comment
    place: str
    code: frozenset[_Word]

    @property
    def text(self) -> str:
        return _bare(self.comment.text)


def comment_problem(path: str, before: bytes, after: bytes) -> tuple[str, int | None] | None:
    """What went wrong with the comments of two files with equal shapes, and where in `after`.

    Comments may be respaced, rewrapped, reordered and added. Directives may only be respaced.
    """
    before, after = normalized(before), normalized(after)
    old, new = _comments(path, before), _comments(path, after)
    if lost := _first_lost(_blocks(old, before), _blocks(new, after)):
        return f"the comment that was at line {lost} is gone or altered", None
    if data_format(path):
        return None
    was: defaultdict[str, deque[_Directive]] = defaultdict(deque)
    for directive in _directives(old, before):
        was[directive.text].append(directive)
    found = {(d.text, d.place, word) for same in was.values() for d in same for word in d.code}
    for directive in _directives(new, after):
        text, line = directive.text, directive.comment.line
        if not was[text]:
            return "a directive was added or altered", line
        earlier = was[text].popleft().comment.line
        if not any((text, directive.place, word) in found for word in directive.code):
            return f"the directive that was at line {earlier} is no longer with its code", line
    if left := [same[0].comment.line for same in was.values() if same]:
        return f"the directive that was at line {min(left)} is gone or altered", None
    return None


def directives_in(path: str, data: bytes) -> list[tuple[int, str]]:
    """The line and the text of each comment that speaks to a tool, from the directive on."""
    found = ((comment, _DIRECTIVE.search(comment.text)) for comment in _comments(path, data))
    return [(comment.line, comment.text[match.start() :]) for comment, match in found if match]


def _comments(path: str, data: bytes) -> list[_Comment]:
    comments, line, counted = [], 1, 0
    for start, end in _spans(path, data):
        line, counted = line + data.count(b"\n", counted, start), start
        raw = data[start:end].rstrip()
        text = raw.decode(errors="surrogateescape")
        if not _GO_CONSTRAINT.match(text):
            comments.append(_Comment(start, start + len(raw), line, text))
    return comments


def _spans(path: str, data: bytes) -> Iterator[tuple[int, int]]:
    """Where each comment starts and ends, in bytes."""
    if data_format(path) == "TOML":
        yield from (found.span() for found in _TOML.finditer(data) if found[1])
    elif data_format(path) == "YAML":
        yield from _yaml_spans(data)
    elif re.search(rb"#|/[/*]|<!--|-->", data) and (tree := parse(path, data)):
        cursor = tree.walk()
        while node := cursor.node:
            if node.type.endswith("comment"):
                yield node.byte_range
            elif cursor.goto_first_child():
                continue
            while not cursor.goto_next_sibling():
                if not cursor.goto_parent():
                    return


def _yaml_spans(data: bytes) -> Iterator[tuple[int, int]]:
    """The scanner skips comments, so they are what lies between its tokens."""
    import yaml

    # The scanner counts characters, and takes a byte above 127 as it takes any letter.
    masked = re.sub(rb"[^\t\n -~]", b"x", data).decode()
    comment, end = re.compile("#.*"), 0
    for token in yaml.scan(masked, yaml.SafeLoader):
        start = token.start_mark.index
        if getattr(token, "style", None) in ("|", ">"):
            start = masked.find("\n", start)  # A comment may follow a block's header.
        yield from (found.span() for found in comment.finditer(masked, end, start))
        end = max(end, token.end_mark.index)


def _bare(text: str) -> str:
    return "".join(_MARKERS.sub("", line) for line in text.split("\n"))


def _blocks(comments: list[_Comment], data: bytes) -> list[list[_Prose]]:
    """The lines of each run of comments that no code interrupts."""
    blocks: list[list[_Prose]] = []
    end = 0
    for comment in comments:
        if not blocks or data[end : comment.start].strip():
            blocks.append([])
        end = comment.end
        for number, line in enumerate(comment.text.split("\n"), comment.line):
            # A rule, such as `# -----`, is all markers.
            if text := _bare(line) or "-" * ("---" in line or "####" in line or "////" in line):
                blocks[-1].append(_Prose(text, number))
    return [block for block in blocks if block]


def _first_lost(old: list[list[_Prose]], new: list[list[_Prose]]) -> int | None:
    """The first old line that is found neither in a whole block, nor alone, nor rewrapped."""
    old, new = _unmatched(old, new), _unmatched(new, old)
    if _rewrapped(old, new):
        return None
    old, new = ([[line] for block in side for line in block] for side in (old, new))
    old, new = _unmatched(old, new), _unmatched(new, old)
    return old[0][0].line if old and not _rewrapped(old, new) else None


def _rewrapped(old: list[list[_Prose]], new: list[list[_Prose]]) -> bool:
    # Rewrapping can bring a sign to the start of a line, where it is taken for a marker.
    was, now = (
        [text for block in side for line in block if (text := re.sub(_SIGNS, "", line.text))]
        for side in (old, new)
    )
    return _joined(*old) == _joined(*new) or (was != now and "".join(was) == "".join(now))


def _joined(*blocks: list[_Prose]) -> str:
    return "".join(line.text for block in blocks for line in block)


def _unmatched(blocks: list[list[_Prose]], others: list[list[_Prose]]) -> list[list[_Prose]]:
    spare, left = Counter(map(_joined, others)), []
    for block in blocks:
        spare[text := _joined(block)] -= 1
        if spare[text] < 0:
            left.append(block)
    return left


def _directives(comments: list[_Comment], data: bytes) -> Iterator[_Directive]:
    """Each directive, with the words on the line of code that it governs."""
    directives = [comment for comment in comments if _DIRECTIVE.search(comment.text)]
    if not directives:
        return
    code = bytearray(data)
    for comment in comments:
        code[comment.start : comment.end] = re.sub(rb".", b" ", data[comment.start : comment.end])
    seen: Counter[bytes] = Counter()
    words: list[_Word] = []
    starts = []
    for found in _WORD.finditer(bytes(code)):
        word = found[0].lower().strip(b"0.")
        seen[word] += 1
        words.append((word, seen[word]))
        starts.append(found.start())
    breaks = [-1, *(found.start() for found in re.finditer(b"\n", data)), len(data)]
    has_code = [False, *(bool(code[a + 1 : b].strip()) for a, b in pairwise(breaks)), False]
    ends = [-1, *(a + len(code[a + 1 : b].rstrip()) for a, b in pairwise(breaks))]
    for comment in directives:
        line, at = comment.line, bisect_left(starts, comment.start)
        last = line + comment.text.count("\n")
        if _FOR_NEXT_LINE.search(comment.text):
            # TypeScript looks past blank lines and comments, and the linters don't.
            place = "above" if has_code[last + 1] or "@ts-" in comment.text else "adrift"
            at = bisect_left(starts, breaks[last])
        else:
            place = "beside" if has_code[line] and ends[last] < comment.end else "above"
        if place == "beside":
            # On a line with only a closing bracket, it goes with the last word before it.
            first = max(min(bisect_left(starts, breaks[line - 1]), at - 1), 0)
            governed = words[first:at]
        else:
            governed = words[at : at + 1]
        yield _Directive(comment, place, frozenset(governed[-200:] or [(b"", 0)]))
