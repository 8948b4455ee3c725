"""What the commands return."""

from enum import StrEnum
from pathlib import Path

from attrs import frozen

from evidence.model.records import Record
from evidence.model.run import Run


class ReviewState(StrEnum):
    REVIEW_REQUIRED = "review_required"
    ACCEPTED = "accepted"
    DEFERRED = "deferred"
    REJECTED = "rejected"
    PROMOTED = "promoted"


class Trust(StrEnum):
    LISTED = "listed"
    UNLISTED = "unlisted"


@frozen(kw_only=True)
class PacketView:
    """A packet whose files and signature were checked, and where its review stands."""

    packet: Path
    id: str
    run: Run
    records: tuple[Record, ...]
    review: ReviewState
    trust: Trust
    signer: str
    """The run key's principal where it is listed, else its fingerprint."""
    self_reviewed: bool
    """There is no `allowed_signers`, so signatures prove integrity only."""
