"""A diff's edits without their context, and where each one lands (`places.json`)."""

from typing import Literal

from attrs import field, frozen


@frozen
class Hunk:
    """Adjacent lines that a diff removes and adds. Hunks that differ only in position are equal."""

    path: str
    removed: bytes = b""
    added: bytes = b""
    header: bytes = b""
    """In place of lines: the file's new mode, its creation or removal, or a binary file's ids."""
    old_line: int = field(default=0, eq=False)
    new_line: int = field(default=0, eq=False)
    """Where it starts in each version, from 1. Both are 0 if it is about the whole file."""


@frozen
class Place:
    """Where a hunk lands, without line numbers. Two places that share a mark are the same."""

    within: str
    """The function or type around it, for people to read. Empty if there is none."""
    marks: tuple[str, ...]
    """Digests, each of what encloses the hunk and of lines at it that occur there only once."""


WHOLE_FILE = Place("", ("file",))


@frozen(kw_only=True)
class Places:
    """`places.json`: a place for each run of changed lines or header in `proposed.diff`."""

    version: Literal[1] = 1
    places: tuple[Place, ...]
