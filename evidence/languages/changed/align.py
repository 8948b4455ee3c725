"""Line up two sequences, in time that grows about as their length does."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Sequence
from difflib import SequenceMatcher

_SMALL = 40_000
"""A search for the best match is quadratic, so it is made only among this many pairs."""
_DEPTH = 8

Gap = tuple[range, range]
"""A stretch of the old sequence, and the stretch of the new one that took its place."""


def gaps(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Gap]:
    """Where the two differ, in order. This is the patience diff."""
    return _gaps(old, new, range(len(old)), range(len(new)), _DEPTH)


def _gaps(
    old: Sequence[Hashable], new: Sequence[Hashable], a: range, b: range, depth: int
) -> list[Gap]:
    while a and b and old[a[0]] == new[b[0]]:
        a, b = a[1:], b[1:]
    while a and b and old[a[-1]] == new[b[-1]]:
        a, b = a[:-1], b[:-1]
    if not a or not b or not depth:
        return [(a, b)] if a or b else []
    left, right = old[a.start : a.stop], new[b.start : b.stop]
    if len(a) * len(b) <= _SMALL:
        steps = SequenceMatcher(None, left, right, autojunk=False).get_opcodes()
        return [(a[i:j], b[k:m]) for step, i, j, k, m in steps if step != "equal"]
    found, i, k = [], 0, 0
    for j, m in _anchors(left, right):
        found += _gaps(old, new, a[i:j], b[k:m], depth - 1)
        i, k = j + 1, m + 1
    return found + _gaps(old, new, a[i:], b[k:], depth - 1) if i else [(a, b)]


def _anchors(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    """The positions of the most items that occur once on each side, and in the same order."""
    in_old, in_new = Counter(old), Counter(new)
    place = {item: n for n, item in enumerate(new) if in_new[item] == 1 == in_old[item]}
    ends: list[int] = []
    previous: dict[int, int | None] = {}
    origin = {place[item]: n for n, item in enumerate(old) if item in place}
    for at in origin:
        length = bisect_left(ends, at)
        previous[at] = ends[length - 1] if length else None
        ends[length : length + 1] = [at]
    chain, last = [], ends[-1] if ends else None
    while last is not None:
        chain.append((origin[last], last))
        last = previous[last]
    return chain[::-1]
