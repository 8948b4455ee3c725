"""What `signers` returns, and the variables that may hold a signing key."""

from pathlib import Path
from typing import Literal

from attrs import frozen

KEY_VARIABLES = {"run": "EVIDENCE_RUN_KEY", "review": "EVIDENCE_REVIEW_KEY"}


@frozen(kw_only=True)
class SignerView:
    """One line of `allowed_signers`."""

    principals: tuple[str, ...]
    roles: tuple[str, ...]
    key: str
    """Its fingerprint."""
    key_type: str
    state: Literal["active", "pending", "expired", "retired"]
    """`expired`: its `valid-before` has passed, and the ledger holds no retirement."""
    valid_after: str | None
    valid_before: str | None
    retirement: str | None
    """The id of the ledger entry."""


@frozen(kw_only=True)
class SignerList:
    file: Path | None
    """None if there is no `allowed_signers`."""
    signers: tuple[SignerView, ...]
    changed: tuple[str, ...] = ()
    """The fingerprints of the keys that were added or retired."""
    notes: tuple[str, ...] = ()
    """What follows from the change."""
