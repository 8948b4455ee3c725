"""A packet spells file names as UTF-8, whatever the locale that it is made or read in."""

import sys
from collections.abc import Iterable

from evidence.model.errors import CouldNotMeasure


def decode_name(name: bytes) -> str:
    return name.decode(errors="surrogateescape")


def encode_name(name: str) -> bytes:
    return name.encode(errors="surrogateescape")


def require_utf8(names: Iterable[str]) -> None:
    """Refuse file names or arguments that this Python would spell otherwise than a packet does.

    The command always runs in UTF-8. A program that calls the API may not.
    """
    if (encoding := sys.getfilesystemencoding()) == "utf-8":
        return
    for name in names:
        if not name.isascii():
            raise CouldNotMeasure(
                f"{name!a} is not ASCII, and this Python takes names to be {encoding}, not UTF-8.",
                "Start Python with `-X utf8`, or in a UTF-8 locale.",
            )
