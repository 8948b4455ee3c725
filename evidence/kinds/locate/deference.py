"""When a selector may be asked. Nothing here does I/O."""

import re
import unicodedata

from evidence.model.suggestions import Confidence

_FRONT_END = (".js", ".jsx", ".mjs", ".ts", ".tsx", ".vue", ".svelte")
_COMMENT = re.compile(r"^[ \t]*(?://|/?\*).*", re.MULTILINE)
# How React, Solid, Vue, Svelte, Angular and their stores declare state.
_NAMED_STATE = re.compile(
    r"\b(?:const|let|var|readonly)\s+(?:\[\s*)?([\w$]+)[^=;\n]{0,120}=\s*(?:React\.)?"
    r"(?:useState|useReducer|createSignal|ref|reactive|signal|writable|\$state)\s*[(<]"
)
_OTHER_STATE = re.compile(r"\bthis\.setState\(|\b(?:createSlice|defineStore)\(")
# The word itself, and the states that WAI-ARIA gives to widgets.
_STATE_WORDS = re.compile(
    r"\b(?:states?|toggl\w+|loading|busy|checked|disabled|expanded|hidden|pressed|selected)\b|상태",
    re.ASCII,
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_FILLER = frozenset({"has", "can", "the", "set", "new", "and", "for", "should", "with"})


def reason_not_to_ask(confidence: Confidence, *, ai: bool, ui_state: bool) -> str | None:
    """Why the deterministic pick stands unasked. None if a configured selector is to be asked."""
    if confidence == "high":
        return "confidence is high"
    if confidence == "medium" and not ai:
        return "confidence is medium, and --ai was not given"
    if confidence == "medium" and ui_state:
        return "the request is about UI state, and the pick owns state"
    return None


def concerns_own_state(request: str, path: str, text: str) -> bool:
    """Whether a front-end file owns state, and the request speaks of state or names a piece."""
    if not path.endswith(_FRONT_END):
        return False
    code = _COMMENT.sub("", text)
    names = _NAMED_STATE.findall(code)
    if not names and not _OTHER_STATE.search(code):
        return False
    request = unicodedata.normalize("NFKC", request)
    said = _words(request)
    named = any(words and words <= said for words in map(_words, names))
    return named or _STATE_WORDS.search(request.lower()) is not None


def _words(text: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(text) if len(word) > 2} - _FILLER
