"""The files of a `proposed.diff`."""

import codecs
import re

# No line of a hunk or of binary data can begin so.
_SECTION = re.compile(rb"^(?=diff --git )", re.MULTILINE)


def sections(diff: bytes) -> list[bytes]:
    return list(filter(None, _SECTION.split(diff)))


def path_of(section: bytes) -> bytes:
    """The diff has no renames, so the header's two halves name one file, or it is a ValueError."""
    names = section[len(b"diff --git ") : section.index(b"\n")]
    name = names[: len(names) // 2]
    if not section.startswith(b"diff --git ") or names != name + b" " + name.replace(b"a", b"b", 1):
        raise ValueError("the header does not name one file")
    return (codecs.escape_decode(name[1:-1])[0] if name.startswith(b'"') else name)[2:]
