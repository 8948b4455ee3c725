"""BM25 over one view of the source."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from math import log

Scores = dict[int, float]
"""By document number. One that is missing scores 0."""
_SHORT = 16


def rarity(holders: int, documents: int) -> float:
    return log(1 + (documents - holders + 0.5) / (holders + 0.5))


class Field:
    """Documents are numbered in the order given. `k` and `b` are BM25's k1 and b."""

    def __init__(self, documents: Iterable[list[str]], k: float = 1.2, b: float = 0.75) -> None:
        postings: dict[str, dict[int, int]] = defaultdict(dict)
        self.lengths: list[int] = []
        for number, terms in enumerate(documents):
            self.lengths.append(len(terms))
            # Most documents are names, for which a Counter costs more than it saves.
            if len(terms) < _SHORT:
                for term in terms:
                    postings[term][number] = terms.count(term)
            else:
                for term, count in Counter(terms).items():
                    postings[term][number] = count
        self._postings = postings
        filled = sum(map(bool, self.lengths))
        mean = sum(self.lengths) / filled if filled else 1
        self._damping = [k * (1 - b + b * length / mean) for length in self.lengths]

    def counts(self, term: str) -> Mapping[int, int]:
        return self._postings.get(term, {})

    def strengths(self, term: str) -> Scores:
        """From 0 to 1, before the term's rarity is counted."""
        return {n: count / (count + self._damping[n]) for n, count in self.counts(term).items()}

    def scores(self, query: Mapping[str, float]) -> Scores:
        found: Scores = defaultdict(float)
        for term, weight in query.items():
            worth = weight * rarity(len(self.counts(term)), len(self.lengths))
            for number, strength in self.strengths(term).items():
                found[number] += worth * strength
        return found
