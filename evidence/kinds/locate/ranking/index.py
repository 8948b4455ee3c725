"""A tree, read once and asked many times."""

from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from types import MappingProxyType
from unicodedata import normalize

from attrs import frozen

from evidence.kinds.locate.ranking.anchors import outline
from evidence.kinds.locate.ranking.bm25 import Field
from evidence.kinds.locate.ranking.sources import read_sources
from evidence.kinds.locate.ranking.words import Vocabulary
from evidence.model.suggestions import Confidence


@frozen
class RankedFile:
    path: str
    score: float
    anchor: str
    symbol: str | None
    line: int
    why: tuple[str, ...]


@frozen
class Ranking:
    files: tuple[RankedFile, ...]
    """Best first, ties by path. Empty if nothing matches."""
    confidence: Confidence


class Index:
    def __init__(
        self, root: Path, paths: Iterable[str], intents: Mapping[str, str] = MappingProxyType({})
    ) -> None:
        self._texts = dict(read_sources(root, paths))
        self.files = tuple(self._texts)
        self.intents = dict(intents)
        outlines = [outline(path, text).anchors for path, text in self._texts.items()]
        self.anchors = tuple(chain.from_iterable(outlines))
        self._terms = Vocabulary().terms
        own = {a: self._terms(f"{a.name} {a.text} {intents.get(a.name, '')}") for a in self.anchors}
        self._files = Field(chain.from_iterable(own[a] for a in each) for each in outlines)
        self._anchors = Field(own[anchor] for anchor in self.anchors)

    def text(self, path: str) -> str:
        return self._texts[path]

    def rank(self, request: str) -> Ranking:
        query = dict.fromkeys(self._terms(normalize("NFC", request)), 1.0)
        whole = {self.files[n]: score for n, score in self._files.scores(query).items()}
        best: dict[str, RankedFile] = {}
        for number, score in sorted(self._anchors.scores(query).items(), key=lambda p: -p[1]):
            a = self.anchors[number]
            total = round(score + whole[a.path], 4)
            why = ("Its text has words of the request.",)
            best.setdefault(a.path, RankedFile(a.path, total, a.name, a.symbol, a.line, why))
        files = sorted(best.values(), key=lambda file: (-file.score, file.path))
        lead = 1 - files[1].score / files[0].score if len(files) > 1 else len(files)
        return Ranking(tuple(files), "high" if lead > 0.4 else "medium" if lead > 0.1 else "low")
