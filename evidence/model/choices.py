"""What `try` chose where no flag said."""

from typing import Any, Literal

from attrs import frozen

Origin = Literal["default", "detected", "contract", "flag"]


@frozen(kw_only=True)
class Chosen:
    """One part of a `try` that no flag named."""

    part: str
    """`change`, or a key of the contract's `[try]`."""
    value: str
    origin: Origin
    flag: str
    """How to choose otherwise."""


@frozen(kw_only=True)
class TryChoice:
    arguments: dict[str, Any]
    """For `try_change`."""
    chosen: tuple[Chosen, ...]
    notes: tuple[str, ...]
