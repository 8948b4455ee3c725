"""A file, divided among its anchors."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from pathlib import PurePosixPath
from unicodedata import normalize

from attrs import frozen

from evidence.syntax.functions import Definition, definitions

_MARK = re.compile(rb"===[ \t]*ANCHOR:[ \t]*(\S{1,200})_(START|END)[ \t]*===")


@frozen
class Anchor:
    name: str
    path: str
    names: tuple[str, ...]
    """The function's owners and name. Empty for a file, or a comment pair with no one function."""
    line: int
    text: str
    """A function's text is without the functions inside it; a file's is what they all leave."""
    marked: bool = False

    @property
    def symbol(self) -> str | None:
        return f"{self.path}::{'.'.join(self.names)}" if self.names else None


@frozen
class Outline:
    anchors: tuple[Anchor, ...]
    """First the file as a whole."""
    types: tuple[str, ...]


def outline(path: str, text: str) -> Outline:
    data = text.encode()
    found = definitions(path, data)
    breaks = [match.start() for match in re.finditer(b"\n", data)]
    stem = _upper(PurePosixPath(path).stem)
    spans = [one for one in found if one.kind != "type"]
    rest, *own = _divide(data, spans)
    functions = [one for one in spans if one.kind == "function"]
    anchors = [Anchor(stem, path, (), 1, rest)]
    for one, body in zip(spans, own, strict=True):
        if one.kind == "function":
            name, line = f"{stem}_{_upper(one.names[-1])}", bisect_left(breaks, one.named_at) + 1
            anchors.append(Anchor(name, path, one.names, line, body))
    for name, start, end in _pairs(data):
        if name != stem:
            names, line = _function_of(functions, start, end), bisect_left(breaks, start) + 1
            anchors.append(Anchor(name, path, names, line, _text(data[start:end]), marked=True))
    return Outline(tuple(anchors), tuple(one.names[-1] for one in found if one.kind == "type"))


def _function_of(functions: list[Definition], start: int, end: int) -> tuple[str, ...]:
    """The one function that a comment pair wraps, or else the innermost that it lies in."""
    inside = [one for one in functions if start < one.named_at < end]
    if inside and inside[-1].named_at < inside[0].end:
        return inside[0].names
    around = [one for one in functions if one.named_at < start < one.end]
    return around[-1].names if around else ()


def _upper(name: str) -> str:
    return re.sub(r"\W", "_", normalize("NFC", name)).upper()


def _divide(data: bytes, spans: list[Definition]) -> list[str]:
    """The text outside every span, then each span's own."""
    pieces: list[list[bytes]] = [[] for _ in range(len(spans) + 1)]
    around, at = [(0, len(data))], 0
    for number, span in enumerate(spans, 1):
        while len(around) > 1 and around[-1][1] <= span.start:
            owner, end = around.pop()
            pieces[owner].append(data[at:end])
            at = end
        pieces[around[-1][0]].append(data[at : span.start])
        around.append((number, span.end))
        at = span.start
    for owner, end in reversed(around):
        pieces[owner].append(data[at:end])
        at = end
    return [_text(b"\n".join(own)) for own in pieces]


def _text(data: bytes) -> str:
    return _MARK.sub(b"", data).decode(errors="replace")


def _pairs(data: bytes) -> Iterator[tuple[str, int, int]]:
    opened: dict[bytes, int] = {}
    for mark in _MARK.finditer(data):
        if mark[2] == b"START":
            opened[mark[1]] = mark.end()
        elif mark[1] in opened:
            yield mark[1].decode(), opened.pop(mark[1]), mark.start()
