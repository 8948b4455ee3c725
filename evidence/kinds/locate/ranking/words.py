"""Code and prose, cut into the same terms."""

import re
from collections.abc import Iterable
from itertools import chain, pairwise
from threading import Lock
from unicodedata import normalize

import Stemmer  # type: ignore[import-not-found]

# Hangul, kana and Han. Their words take endings or run together, so pairs of characters stand in.
_SYLLABIC = "\uac00-\ud7a3\u3040-\u30ff\u4e00-\u9fff"
_WORD = re.compile(rf"[{_SYLLABIC}]+|[^\W{_SYLLABIC}]+")
_ASCII_WORD = re.compile(r"\w+", re.ASCII)
_IS_SYLLABIC = re.compile(f"[{_SYLLABIC}]")
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")
_STOP = frozenset(
    re.findall(
        r"\w+",
        """a an the and or but if of to in on at by for from with as is are was were be been it its
        this that these those we i you our not no do does don t s should would can will when which
        so than then there has have had also now into""",
    )
)


def words(text: str) -> list[str]:
    return (_ASCII_WORD if text.isascii() else _WORD).findall(text)


def is_syllabic(word: str) -> bool:
    return _IS_SYLLABIC.match(word) is not None


def squashed(name: str) -> str:
    """The same for `content_type`, `contentType` and `Content-Type`."""
    return name.replace("_", "").replace("-", "").casefold()


class Vocabulary(dict[str, tuple[str, ...]]):
    """The terms of each word. Code repeats its words, so each is cut once."""

    def __init__(self) -> None:
        # Its own cache is off: this is one.
        self._stem = Stemmer.Stemmer("english", 0).stemWord
        # Scenarios share a vocabulary, and a stemmer is not to be used by two threads at once.
        self._stemming = Lock()

    def __missing__(self, word: str) -> tuple[str, ...]:
        if is_syllabic(word):
            # The first syllable alone finds a short noun under any particle.
            terms = [word[0], *map("".join, pairwise(word))]
        else:
            plain = normalize("NFKC", word)
            parts = _PART.findall(plain) if plain.isascii() else plain.split("_")
            kept = (part for part in map(str.casefold, parts) if part and part not in _STOP)
            with self._stemming:
                terms = [self._stem(part) for part in kept]
        self[word] = tuple(terms)
        return self[word]

    def terms(self, text: str) -> list[str]:
        return self.cut(words(text))

    def cut(self, said: Iterable[str]) -> list[str]:
        return list(chain.from_iterable(map(self.__getitem__, said)))
