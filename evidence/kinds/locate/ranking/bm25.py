"""BM25 over one view of the source."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from math import log


class Field:
    """Documents are numbered in the order given."""

    def __init__(self, documents: Iterable[Iterable[str]], k: float = 1.2, b: float = 0.75) -> None:
        self.postings: dict[str, dict[int, int]] = defaultdict(dict)
        self.lengths: list[int] = []
        for number, terms in enumerate(documents):
            counts = Counter(terms)
            self.lengths.append(counts.total())
            for term, count in counts.items():
                self.postings[term][number] = count
        mean = sum(self.lengths) / (sum(map(bool, self.lengths)) or 1) or 1
        self._damping = [k * (1 - b + b * length / mean) for length in self.lengths]

    def rarity(self, term: str) -> float:
        holders = len(self.postings.get(term, ()))
        return log(1 + (len(self.lengths) - holders + 0.5) / (holders + 0.5))

    def scores(self, query: Mapping[str, float]) -> dict[int, float]:
        """Only the documents that hold a term."""
        found: dict[int, float] = defaultdict(float)
        for term, weight in query.items():
            worth = weight * self.rarity(term)
            for number, count in self.postings.get(term, {}).items():
                found[number] += worth * count / (count + self._damping[number])
        return found
