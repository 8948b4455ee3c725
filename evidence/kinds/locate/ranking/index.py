"""A tree, read once and asked many times."""

from collections.abc import Iterable, Mapping
from math import exp
from pathlib import Path
from types import MappingProxyType

from attrs import frozen

from evidence.kinds.locate.details import Confidence
from evidence.kinds.locate.ranking.corpus import Corpus
from evidence.kinds.locate.ranking.features import (
    FITTED,
    SET_FOR_ANCHORS,
    SET_FOR_FILES,
    Features,
    Matches,
    Weights,
    match,
)
from evidence.kinds.locate.ranking.query import Query, parse_request
from evidence.kinds.locate.ranking.sources import read_sources
from evidence.model.text import some

_REASONS = {
    "named": "The request names it.",
    "quote": "It holds the text that the request quotes.",
    "defines": "It defines a name that the request uses.",
    "intent": "An intent of its anchors matches.",
}
_LEAST_COVER = 0.5
"""A pick that has less of the request's words than this is not `high`, however far it leads."""


@frozen
class RankedFile:
    path: str
    score: float
    anchor: str
    symbol: str | None
    """None where the anchor is not a function."""
    line: int
    why: tuple[str, ...]


@frozen
class Ranking:
    files: tuple[RankedFile, ...]
    """Best first, ties by path. Empty if nothing matches."""
    confidence: Confidence
    certainty: float = 0.0
    """From 0 to 1: what `confidence` is read from."""


class Index:
    def __init__(
        self, root: Path, paths: Iterable[str], intents: Mapping[str, str] = MappingProxyType({})
    ) -> None:
        self._texts = read_sources(root, paths)
        self.intents = dict(intents)
        self.corpus = Corpus(self._texts, intents)
        self.files, self.anchors = self.corpus.files, self.corpus.anchors

    def text(self, path: str) -> str:
        return self._texts[path]

    def rank(self, request: str, weights: Weights = FITTED) -> Ranking:
        query = parse_request(request, self.corpus.vocabulary)
        matches = match(self.corpus, query)
        if not matches.eligible:
            return Ranking((), "low")
        totals = _totals(matches.files, {**weights.files, **SET_FOR_FILES}, len(self.files))
        fits = _totals(matches.anchors, {**weights.anchors, **SET_FOR_ANCHORS}, len(self.anchors))
        order = sorted(matches.eligible, key=lambda n: (-round(totals[n], 4), self.files[n]))
        files = []
        for n in order:
            anchor = self.anchors[max(matches.eligible[n], key=fits.__getitem__)]
            score, why = round(totals[n], 4), self._why(n, query, matches)
            files.append(
                RankedFile(anchor.path, score, anchor.name, anchor.symbol, anchor.line, why)
            )
        share = 1 / sum(exp(total - totals[order[0]]) for total in totals)
        certainty = share * min(1, self._cover(order[0], query, matches) / _LEAST_COVER)
        # The thresholds were measured on program files alone.
        if certainty >= weights.high and order[0] in matches.files["program"]:
            return Ranking(tuple(files), "high", certainty)
        return Ranking(tuple(files), "medium" if certainty >= weights.medium else "low", certainty)

    def _cover(self, file: int, query: Query, matches: Matches) -> float:
        if file in matches.files["named"] or file in matches.files["quote"]:
            return 1
        fields = (self.corpus.text, self.corpus.path)
        held = [term for term in query.subject if any(file in f.counts(term) for f in fields)]
        worth = query.terms.__getitem__
        return sum(map(worth, held)) / sum(map(worth, query.subject)) if held else 0

    def _why(self, file: int, query: Query, matches: Matches) -> tuple[str, ...]:
        why = [reason for key, reason in _REASONS.items() if file in matches.files[key]]
        for place, field in (("path", self.corpus.path), ("text", self.corpus.text)):
            held = {term for term in query.terms if file in field.counts(term)}
            if said := [
                w for w, terms in query.said.items() if terms and held.issuperset(terms[:2])
            ]:
                why.append(f"Its {place} matches: {some(said, 8)}.")
        return tuple(why) or ("It has part of a word of the request.",)


def _totals(features: Features, weights: Mapping[str, float], count: int) -> list[float]:
    totals = [0.0] * count
    for key, weight in weights.items():
        for number, value in features[key].items():
            totals[number] += weight * value
    return totals
