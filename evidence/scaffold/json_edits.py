"""Adding to a JSON file as text, so that its layout, numbers and comments stay as they are."""

import json
import re
from collections.abc import Sequence

_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\r\n]*|/\*.*?\*/', re.S)
_BETWEEN_VALUES = re.compile(r"[\s,:]*")


def without_comments(text: str) -> str:
    """The text with blanks for its comments, so that every position is the same."""
    return _STRING_OR_COMMENT.sub(lambda found: found[1] or re.sub(".", " ", found[0]), text)


def append(text: str, path: Sequence[str], value: object, key: str | None = None) -> str:
    """Add `value` to the end of the list at `path`, or under `key` to the object there."""
    bare = without_comments(text)
    start = _next_value(bare, 0)
    for name in path:
        start = _members(bare, start)[name]
    close = json.JSONDecoder().raw_decode(bare, start)[1] - 1
    # The comma follows the last value, and the new one follows any comment after that.
    last, end = len(bare[:close].rstrip()), len(text[:close].rstrip())
    newline = "\r\n" if "\r\n" in text else "\n"
    step = found[1] if (found := re.search(r'(?m)^([ \t]+)"', bare)) else "  "
    item = json.dumps(value, indent=step, ensure_ascii=False)
    item = item if key is None else f"{json.dumps(key)}: {item}"
    lines = "".join(newline + step * (len(path) + 1) + line for line in item.split("\n"))
    comma = "," if last > start + 1 else ""
    return text[:last] + comma + text[last:end] + lines + newline + step * len(path) + text[close:]


def _next_value(bare: str, position: int) -> int:
    return found.end() if (found := _BETWEEN_VALUES.match(bare, position)) else position


def _members(bare: str, start: int) -> dict[str, int]:
    """Where each value starts, in the object that starts at `start`."""
    decode, found = json.JSONDecoder().raw_decode, {}
    position = _next_value(bare, start + 1)
    while bare[position] != "}":
        name, position = decode(bare, position)
        found[name] = _next_value(bare, position)
        position = _next_value(bare, decode(bare, found[name])[1])
    return found
