"""A tool's answer: as it came, and as it is stored and hashed."""

import contextlib
import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from attrs import frozen

from evidence.kinds.command.keys import QuestionKeys
from evidence.kinds.command.queries import NoValue, Query, search
from evidence.model.codec import encode, parse_json
from evidence.model.errors import InvalidInput
from evidence.model.outcomes import Finding

_NOT_JSON = object()
_JSON_START = re.compile(r'\s*[\[{"\dtfn-]')
_DEEPEST = 200
_PREVIEW = 200


@frozen(kw_only=True)
class Raw:
    """All that grading looks at. This machine's folders are already placeholders."""

    text: str = ""
    exit_code: int | None = None
    files: frozenset[str] = frozenset()
    """Those of `expect_file` that were there afterwards."""
    log: str = ""
    latency_ms: int | None = None
    error: Finding | None = None
    unknown: str | None = None
    """How the tool said that it doesn't know a pending question."""
    unasked: Finding | None = None
    """An earlier answer lacked a value that the question needs."""


class Answer:
    def __init__(self, text: str) -> None:
        self.text = text
        self.document: Any = _NOT_JSON
        if _JSON_START.match(bare := text.removeprefix("\ufeff")):
            with contextlib.suppress(InvalidInput):
                document = parse_json(bare.encode(), "the answer")
                self.document = document if _is_shallow(document) else _NOT_JSON

    @property
    def is_json(self) -> bool:
        return self.document is not _NOT_JSON

    def search(self, query: Query) -> Any:
        if not self.is_json:
            raise NoValue("the answer is not JSON")
        return search(query, self.document)

    def readings(self) -> Iterator[str]:
        """The text, then each string in it without JSON's escapes."""
        yield self.text
        if self.is_json and "\\" in self.text:
            yield from _strings(self.document)

    def stored(self, keys: QuestionKeys) -> tuple[str, bytes]:
        """A file name, and the bytes that are hashed: masked, and one value to a line."""
        name, text = "answer.txt", self.text
        if isinstance(self.document, dict | list):
            kept = _without(self.document, keys.mask) if keys.mask else self.document
            name = "answer.json"
            text = json.dumps(kept, ensure_ascii=False, indent=2, sort_keys=True) + "\n"
        for pattern in keys.mask_regex:
            name, text = "answer.txt", re.sub(pattern, "{masked}", text, flags=re.MULTILINE)
        return name, encode(text)


def preview(data: bytes) -> str:
    text = " ".join(data[: 20 * _PREVIEW].decode(errors="ignore").split())
    return text if len(text) <= _PREVIEW else text[: _PREVIEW - 1] + "…"


def _is_shallow(document: Any) -> bool:
    level = [document]
    for _ in range(_DEEPEST):
        level = [inner for value in level for inner in _children(value)]
        if not level:
            return True
    return False


def _children(value: Any) -> Collection[Any]:
    return value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from value
    for inner in _children(value):
        yield from _strings(inner)


def _without(value: Any, mask: Collection[str]) -> Any:
    if isinstance(value, dict):
        return {key: _without(inner, mask) for key, inner in value.items() if key not in mask}
    return [_without(inner, mask) for inner in value] if isinstance(value, list) else value
