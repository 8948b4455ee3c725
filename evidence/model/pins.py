"""Pins: the SHA-256 of a file or a tree, or a git commit."""

import re

from attrs import frozen

COMMIT = re.compile("[0-9a-f]{7,40}")
_PIN = re.compile("|[0-9a-f]{7,40}|[0-9a-f]{64}")


def check_pin_form(pin: str) -> None:
    """An empty pin waits for `evidence pin`, and matches nothing."""
    if not _PIN.fullmatch(pin.lower()):
        raise ValueError(f"`{pin:.70}` is not a pin: a SHA-256, a git commit, or empty")


@frozen(kw_only=True)
class PinUpdate:
    suite: str
    path: str
    old: str | None
    new: str
