"""What the commands return."""

from enum import StrEnum
from pathlib import Path
from typing import Literal

from attrs import frozen

from evidence.model.ledger import Choice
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
class DecisionView:
    entry: str
    """The id of its ledger entry."""
    reviewer: str
    """The review key's principal where it is listed, else its fingerprint."""
    decision: Choice
    notes: str
    waived: tuple[str, ...]
    time: str
    key_retired: bool = False
    """The review key was retired after this decision."""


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
    decisions: tuple[DecisionView, ...] = ()
    """Those that stand: each reviewer's latest."""
    approvals: int = 0
    approvals_needed: int = 1
    key_retired: bool = False
    """The run key has since been retired."""


@frozen(kw_only=True)
class Verified:
    view: PacketView
    files: int
    """How many files the signature covers. Each was hashed."""
    tree: Path | None = None
    """The folder that was found to be in the packet's after state, if one was given."""
    required: Literal["accepted"] | None = None
    base: str | None = None
    """The commit whose signers and contract applied, unless others were named."""
    outside_diff: tuple[str, ...] = ()
    """Files with a change since `base` that is not in this packet's diff."""
    unshown: tuple[str, ...] = ()
    """Those that no accepted diff shows. Only a packet from `run` passes with any."""


@frozen(kw_only=True)
class Reviewed:
    view: PacketView
    """The packet with this decision counted."""
    decision: DecisionView
    archive: Path


@frozen(kw_only=True)
class BaselineChange:
    suite: str
    action: Literal["created", "replaced", "retired", "restored"]
    """`restored`: the ledger already named this baseline, and its file was written again."""
    path: Path
    digest: str | None
    """None if it was retired."""
    scenarios: int


@frozen(kw_only=True)
class Promoted:
    view: PacketView
    entry: str
    """The id of the promotion's ledger entry."""
    baselines: tuple[BaselineChange, ...]
