"""The source, indexed from several points of view."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import chain
from pathlib import PurePosixPath
from unicodedata import normalize

from attrs import frozen

from evidence.kinds.locate.ranking.anchors import Anchor, outline
from evidence.kinds.locate.ranking.bm25 import Field
from evidence.kinds.locate.ranking.sources import is_aside
from evidence.kinds.locate.ranking.words import Vocabulary, squashed, words
from evidence.syntax.grammars import language_of

_PYTHON_PROSE = re.compile(r'("""(?s:.*?)"""|# .*)')
_OTHER_PROSE = re.compile(r"(/(?<!\S/)(?:/.*|\*(?s:.*?)(?:\*/|\Z)))")
_BRANCHES = frozenset({"if", "elif", "for", "while", "case", "match", "except", "catch"})
_FOLDER_FILES = frozenset({"__init__", "index", "mod"})


@frozen
class _Content:
    """An anchor's words, and the terms cut from them."""

    words: list[str]
    code: list[str]
    """Terms, less those of comments and docstrings."""
    intent: list[str]
    terms: list[str]
    branches: int


class Corpus:
    """Files and anchors go by their places in `files` and `anchors`."""

    def __init__(self, texts: Mapping[str, str], intents: Mapping[str, str]) -> None:
        self.vocabulary = Vocabulary()
        self.files = tuple(texts)
        outlines = [outline(path, text) for path, text in texts.items()]
        self.anchors = tuple(chain.from_iterable(one.anchors for one in outlines))
        self.file_of = [n for n, one in enumerate(outlines) for _ in one.anchors]
        self.members: list[list[int]] = [[] for _ in outlines]
        for number, file in enumerate(self.file_of):
            self.members[file].append(number)
        self._spelled = cache(squashed)
        prose = {p: _PYTHON_PROSE if language_of(p) == "python" else _OTHER_PROSE for p in texts}
        contents = [self._read(a, prose[a.path], intents.get(a.name, "")) for a in self.anchors]
        self._index_anchors(contents)
        self._index_files(contents)
        self._index_names([one.types for one in outlines], contents)

    def _read(self, anchor: Anchor, prose: re.Pattern[str], intent: str) -> _Content:
        pieces, cut = prose.split(anchor.text), self.vocabulary.cut
        in_code, in_prose = words(" ".join(pieces[::2])), words(" ".join(pieces[1::2]))
        code, meant = cut(in_code), self.vocabulary.terms(normalize("NFC", intent))
        branches = sum(map(_BRANCHES.__contains__, in_code))
        return _Content(in_code + in_prose, code, meant, code + cut(in_prose) + meant, branches)

    def _index_anchors(self, contents: Sequence[_Content]) -> None:
        self.body = Field((one.terms for one in contents), k=2, b=0.6)
        self.code = Field((one.code + one.intent for one in contents), k=2, b=0.6)
        self.intent = Field((one.intent for one in contents), b=0.5)
        self.spelling = Field([*map(self._spelled, one.words)] for one in contents)
        self.in_order = [f" {' '.join(one.terms)} " for one in contents]
        self.sizes = [len(one.code) for one in contents]

    def _index_files(self, contents: Sequence[_Content]) -> None:
        terms: list[list[str]] = [[] for _ in self.files]
        compounds: list[list[str]] = [[] for _ in self.files]
        self.branches = [0] * len(self.files)
        several = {word for word, parts in self.vocabulary.items() if len(parts) > 1}
        for anchor, file, one in zip(self.anchors, self.file_of, contents, strict=True):
            # A comment pair's text is also in a function's, or in the file's own.
            terms[file] += one.intent if anchor.marked else one.terms
            if not anchor.marked:
                compounds[file] += map(self._spelled, filter(several.__contains__, one.words))
                self.branches[file] += one.branches
        self.text = Field(terms, k=2)
        self.compound = Field(compounds, b=0.5)

    def _index_names(self, types: Sequence[Sequence[str]], contents: Sequence[_Content]) -> None:
        def terms(names: Iterable[str]) -> list[str]:
            return self.vocabulary.terms(" ".join(names))

        def exactly(documents: Iterable[Iterable[str]]) -> Field:
            return Field(([*map(self._spelled, names)] for names in documents), k=0.5, b=0)

        places = [terms([path.rpartition(".")[0] or path]) for path in self.files]
        labels = [(*a.names, a.name) if a.marked else a.names for a in self.anchors]
        named = [terms(names) for names in labels]
        self.path = Field(places)
        self.programs = [n for n, path in enumerate(self.files) if not is_aside(path)]
        self.stems = [terms([_stem(path)]) for path in self.files]
        self.name = Field(named)
        self.owner = Field(terms(anchor.names[:-1]) for anchor in self.anchors)
        self.full_name = Field(places[f] + own for f, own in zip(self.file_of, named, strict=True))
        self.exact = exactly(labels)
        self.exact_name = exactly(anchor.names[-1:] for anchor in self.anchors)
        self.defines = exactly(
            chain(own, *(self.anchors[n].names[-1:] for n in members))
            for own, members in zip(types, self.members, strict=True)
        )
        self.naming = set(chain(*places, *named, *map(terms, types), *(c.intent for c in contents)))


def _stem(path: str) -> str:
    """What people call a file: `parser/mod.rs` is the parser."""
    file = PurePosixPath(path)
    return file.parent.name if file.stem in _FOLDER_FILES else file.stem
