"""The order of a ledger: which entry descends from which."""

from collections.abc import Collection, Iterable, Mapping
from typing import Protocol


class Linked(Protocol):
    @property
    def parents(self) -> tuple[str, ...]: ...


def ancestors(history: Mapping[str, Linked], ids: Iterable[str]) -> set[str]:
    earlier: set[str] = set()
    queue = [parent for entry in ids for parent in history[entry].parents]
    while queue:
        if (entry := queue.pop()) not in earlier:
            earlier.add(entry)
            queue.extend(history[entry].parents)
    return earlier


def latest(history: Mapping[str, Linked], ids: Collection[str]) -> list[str]:
    """Those of `ids` from which none of the others descends."""
    return sorted(set(ids) - ancestors(history, ids) if len(ids) > 1 else ids)
