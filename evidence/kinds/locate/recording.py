"""A selector's answers, kept with the digest of each question so that they replay offline."""

import json
from collections.abc import Mapping
from typing import Literal

from attrs import frozen

from evidence.model.codec import converter, decode, encode, load
from evidence.model.limits import Size

FILE = "selector.jsonl"
"""In a scenario's folder of a packet. A recording is these files, joined."""
LIMIT = 64 << 20


@frozen(kw_only=True)
class Recorded:
    version: Literal[1] = 1
    scenario: str
    question: str
    model: str
    answer: str

    def to_bytes(self) -> bytes:
        return encode(json.dumps(converter.unstructure(self), ensure_ascii=False) + "\n")


def read_recording(data: bytes, where: str) -> Mapping[str, Recorded]:
    """By scenario. Its last line counts, so that fresh answers can be appended."""
    Size(LIMIT, "Record it afresh.").check(len(data), where)
    lines = enumerate(decode(data, where).encode().splitlines(), 1)
    entries = (load(line, Recorded, f"{where}, line {n}") for n, line in lines if line.strip())
    return {entry.scenario: entry for entry in entries}


def why_stale(entry: Recorded | None, question: str, model: str | None) -> str | None:
    if entry is None:
        return f"the recording has no answer for this scenario (question {question[:12]})"
    if entry.question != question:
        return (
            f"the selector's question is now {question[:12]}, and {entry.question[:12]} was "
            "recorded: the request, the candidates or their intents changed"
        )
    if model not in (None, entry.model):
        return f"the recorded answer is from {entry.model}, and `selector_model` is {model}"
    return None
