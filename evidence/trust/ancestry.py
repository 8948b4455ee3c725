"""The order of a ledger: which entry descends from which."""

from collections.abc import Collection, Iterable, Mapping
from typing import Protocol


class Linked(Protocol):
    @property
    def parents(self) -> tuple[str, ...]: ...


def ancestors(history: Mapping[str, Linked], ids: Iterable[str]) -> set[str]:
    """Every entry that one of `ids` descends from."""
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


class AncestryIndex:
    """Says whether one entry descends from another, with no walk through the ledger.

    Entries are split into chains, and each knows how far along every chain its ancestors reach.
    """

    def __init__(self) -> None:
        self._lengths: list[int] = []
        self._chain: dict[str, int] = {}
        self._reach: dict[str, dict[int, int]] = {}

    def add(self, entry: str, parents: Iterable[str]) -> None:
        """Add an entry whose parents were added before."""
        reach: dict[int, int] = {}
        for parent in parents:
            for chain, length in self._reach[parent].items():
                reach[chain] = max(length, reach.get(chain, 0))
        ended = (chain for chain, length in reach.items() if length == self._lengths[chain])
        if (chain := next(ended, len(self._lengths))) == len(self._lengths):
            self._lengths.append(0)
        self._lengths[chain] += 1
        self._chain[entry], self._reach[entry] = chain, reach | {chain: self._lengths[chain]}

    def follows(self, entry: str, earlier: str) -> bool:
        chain = self._chain[earlier]
        return entry != earlier and self._reach[entry].get(chain, 0) >= self._reach[earlier][chain]

    def latest(self, ids: Collection[str]) -> frozenset[str]:
        return frozenset(id for id in ids if not any(self.follows(other, id) for other in ids))
