"""What a selector is asked, and how its answer is read. Nothing here does I/O."""

import json
import re

from attrs import frozen

from evidence.model.codec import converter, digest_of, dump
from evidence.model.text import storable

_WRAPPING = re.compile(r"\A\s*<think>.*?</think>|^```\w*\s*$", re.DOTALL | re.MULTILINE)


@frozen
class Offer:
    path: str
    symbol: str | None = None
    intent: str | None = None


@frozen
class Question:
    """It holds no score, no source text and no path of this machine."""

    request: str
    candidates: tuple[Offer, ...]

    @property
    def prompt(self) -> str:
        lines = ["Which one file should be edited to make this change?", ""]
        lines += [f"Change: {self.request}", "", "Files:"]
        for offer in self.candidates:
            function = offer.symbol and offer.symbol.removeprefix(offer.path).removeprefix("::")
            notes = ": ".join(" ".join(note.split()) for note in (function, offer.intent) if note)
            lines.append(f"- {offer.path}" + (f" ({notes})" if notes else ""))
        lines += ["", "Answer with the path of one of these files, and nothing else."]
        return storable("\n".join(lines))

    @property
    def digest(self) -> str:
        return digest_of({"version": 1, "prompt": self.prompt})

    def to_bytes(self) -> bytes:
        asked = {"prompt": self.prompt, "digest": self.digest}
        return dump({"version": 1, **converter.unstructure(self), **asked})


def named_file(answer: str) -> str:
    """The path in an answer; empty if there is none. Prose isn't searched: it may say "not X"."""
    text = _WRAPPING.sub("", answer).strip()
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = text.removeprefix("- ").strip("`'")
    if isinstance(value, dict):
        value = value.get("target_file")
    return value.removeprefix("./") if isinstance(value, str) else ""
