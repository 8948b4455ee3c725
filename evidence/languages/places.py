"""Says where an edit lands in a file, in terms that edits elsewhere in the file leave alone."""

import functools
import itertools
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from evidence.languages import language_of
from evidence.languages.definitions import definitions
from evidence.languages.parsing import SIZE_LIMIT
from evidence.model.codec import sha256
from evidence.model.hunks import WHOLE_FILE, Hunk, Place, Places

Scope = tuple[str | bytes, ...]
"""The names of the definitions around a line or, outside any, the lines that it is nested under."""
_WIDEST = 3
_DEEPEST = 12
_SECTION = re.compile(rb"\[.+\]\s*([#;].*)?$")
_OPENER = re.compile(rb"\s*(?!#|//|/\*|\*).*[\w\x80-\xff]")


def places_of(hunks: Sequence[Hunk], versions: Callable[[str], tuple[bytes, bytes]]) -> Places:
    """The place of each hunk. `versions` gives a file's bytes before and after the change."""

    @functools.lru_cache(1)
    def read(path: str) -> tuple[_Outline, _Outline]:
        before, after = versions(path)
        return _Outline(path, before), _Outline(path, after)

    found = (_place(hunk, *read(hunk.path)) if hunk.old_line else WHOLE_FILE for hunk in hunks)
    return Places(places=tuple(found))


def _place(hunk: Hunk, before: "_Outline", after: "_Outline") -> Place:
    start, end = hunk.old_line, hunk.old_line + _count(hunk.removed)
    scopes = (
        before.scopes_in(start, end),
        after.scopes_in(hunk.new_line, hunk.new_line + _count(hunk.added)),
    )
    marks = list(before.landmarks(start, end)) or [before.rank(start)]
    first = next(itertools.chain(*scopes), ())
    return Place(
        within=".".join(name for name in first if isinstance(name, str)),
        marks=tuple(sha256(ascii((scopes, mark)).encode())[:32] for mark in marks),
    )


def _count(text: bytes) -> int:
    return text.count(b"\n") + (not text.endswith(b"\n")) if text else 0


class _Outline:
    """A file's lines from 1, each with its scope. A line that no file has stands at either end."""

    def __init__(self, path: str, data: bytes) -> None:
        lines = data.removesuffix(b"\n").split(b"\n") if data else []
        self._lines = [b"\nstart", *lines, b"\nend"]
        self._scopes: list[Scope] = [(), *_nesting(lines), ()]
        if language_of(path) and len(data) <= SIZE_LIMIT:
            starts = list(itertools.accumulate((len(line) + 1 for line in lines), initial=0))
            for found in definitions(path, data):
                first, stop = bisect_left(starts, found.start + 1), bisect_left(starts, found.end)
                self._scopes[first : stop + 1] = [found.names] * (stop + 1 - first)
        self._filled = [n for n, line in enumerate(self._lines) if line.strip()]
        """The numbers of the lines that are not blank."""

    def scopes_in(self, start: int, end: int) -> list[Scope]:
        filled = self._filled[bisect_left(self._filled, start) : bisect_left(self._filled, end)]
        return list(dict.fromkeys(self._scopes[n] for n in filled))

    def landmarks(self, start: int, end: int) -> Iterator[object]:
        """The runs of lines just above, in and just below a range that occur only once."""
        first, stop = bisect_left(self._filled, start), bisect_left(self._filled, end)
        for size in range(1, _WIDEST + 1):
            sides = {"above": first - size, "below": stop} | ({"at": first} if stop > first else {})
            for side, index in sides.items():
                if self._windows[window := self._window(index, size)] == 1:
                    yield side, window

    def rank(self, start: int) -> object:
        """For a place with no landmark: which of how many like places it is."""
        like = self._gaps[gap := self._gap(start)]
        return gap, bisect_left(like, start), len(like)

    def _window(self, index: int, size: int) -> object:
        numbers = self._filled[index : index + size] if index >= 0 else []
        if len(numbers) < size:
            return None
        return tuple((self._scopes[n], self._lines[n]) for n in numbers)

    @functools.cached_property
    def _windows(self) -> Counter[object]:
        sizes, count = range(1, _WIDEST + 1), len(self._filled)
        return Counter(self._window(i, size) for size in sizes for i in range(count - size + 1))

    def _gap(self, line: int) -> object:
        return self._scopes[line], self._lines[line - 1], self._lines[line]

    @functools.cached_property
    def _gaps(self) -> dict[object, list[int]]:
        found = defaultdict(list)
        for line in range(1, len(self._lines)):
            found[self._gap(line)].append(line)
        return found


def _nesting(lines: Sequence[bytes]) -> Iterator[Scope]:
    """For each line, its `[section]` and the less indented lines that it stands under."""
    section: Scope = ()
    above: list[tuple[int, bytes]] = []
    for line in lines:
        indent, opens = len(line) - len(line.lstrip()), _OPENER.match(line)
        if _SECTION.match(line):
            section, above = (), []
        while opens and above and above[-1][0] >= indent:
            above.pop()
        yield (*section, *(text for at, text in above[:_DEEPEST] if at < indent))
        if _SECTION.match(line):
            section = (line.strip(),)
        elif opens:
            above.append((indent, line.strip()))
