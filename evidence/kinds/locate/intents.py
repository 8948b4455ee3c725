"""Pinned descriptions of anchors, in any language."""

from collections.abc import Iterable
from unicodedata import normalize

from evidence.model.codec import decode, parse_json
from evidence.model.errors import InvalidInput
from evidence.model.limits import Size
from evidence.model.text import counted, some

LIMIT = 16 << 20
_SHAPE = 'Write it as {"ANCHOR_NAME": {"intent": "what that code does"}}.'


def read_intents(data: bytes, where: str) -> dict[str, str]:
    """Each anchor's intent. Keys beside `intent` are left to the tool that wrote them."""
    Size(LIMIT, "Describe fewer anchors.").check(len(data), where)
    table = parse_json(decode(data, where).encode(), where)
    if not isinstance(table, dict):
        raise InvalidInput(f"{where} is not a JSON object.", _SHAPE)
    for name, entry in table.items():
        if not isinstance(entry, dict) or not isinstance(entry.get("intent"), str):
            raise InvalidInput(f"{where}: `{name:.80}` has no `intent` text.", _SHAPE)
    return {name: normalize("NFC", entry["intent"]) for name, entry in table.items()}


def unused(intents: Iterable[str], anchors: Iterable[str]) -> tuple[str, ...]:
    """A warning if some intents describe nothing: their functions may have been renamed."""
    names = sorted(set(intents).difference(anchors))
    if not names:
        return ()
    return (f"No anchor has the name of {counted(len(names), 'intent')}: {some(names)}.",)
