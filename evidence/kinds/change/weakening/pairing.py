"""Which test or helper after a change continues which one before it, in any file."""

from collections.abc import Callable, Hashable, Sequence

from evidence.kinds.change.weakening import reading as read
from evidence.kinds.change.weakening.outline import Unit

_ALIKE = 0.6
_MOST_PAIRS = 250_000


def match(olds: Sequence[Unit], news: Sequence[Unit]) -> dict[Unit, Unit]:
    """Each old unit's successor: by name and body, then by either, then by likeness."""
    found: dict[Unit, Unit] = {}
    free = dict.fromkeys(news)
    keys: tuple[Callable[[Unit], Hashable], ...] = (
        lambda unit: (unit.file.path, unit.names, unit.body),
        lambda unit: (unit.names, unit.body),
        lambda unit: (unit.name, unit.body),
        lambda unit: (unit.file.path, unit.names),
        lambda unit: (unit.header, unit.body) if unit.body else unit,
        lambda unit: unit.body or unit,
        lambda unit: unit.names,
        lambda unit: unit.name,
    )
    for key in keys:
        waiting: dict[Hashable, list[Unit]] = {}
        for new in free:
            waiting.setdefault(key(new), []).append(new)
        for old in olds:
            if old not in found and (same := waiting.get(key(old))):
                found[old] = same.pop(0)
                del free[found[old]]
    left = [old for old in olds if old not in found]
    if len(left) * len(free) <= _MOST_PAIRS:
        pairs = [(_likeness(old, new), old, new) for old in left for new in free]
        for score, old, new in sorted(pairs, key=lambda pair: -pair[0]):
            if score >= _ALIKE and old not in found and new in free:
                found[old] = new
                del free[new]
    return found


def _likeness(old: Unit, new: Unit) -> float:
    if old.body and set(old.body) <= set(new.body):
        return 1
    return read.likeness(old.leaves, new.leaves)
