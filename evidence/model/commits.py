"""What `audit --commits` returns."""

from enum import StrEnum
from pathlib import Path

from attrs import frozen


class CommitStatus(StrEnum):
    ACCEPTED = "accepted"
    NOT_ACCEPTED = "not_accepted"
    RECORD_ONLY = "record_only"
    """It changes no source, and what it adds to `.evidence/` passes the gate's checks."""


@frozen(kw_only=True)
class Approval:
    reviewer: str
    packet: str
    """The packet that the reviewer decided on."""
    entry: str
    time: str


@frozen(kw_only=True)
class AuditedCommit:
    commit: str
    time: str
    """Git's commit time, in UTC. Like `author`, it is the committer's claim."""
    author: str
    subject: str
    status: CommitStatus
    reason: str = ""
    """Why it is not accepted."""
    approvals: tuple[Approval, ...] = ()
    base: str | None = None
    """The commit that the accepted change starts from, and whose rules applied."""
    accepted_at: str | None = None
    """The commit that passed the gate: this one, or a later one of the same series."""
    carried: bool = False
    """The approvals are of the same edits on an earlier base."""
    self_reviewed: bool = False
    """The base listed no signers, so any key counted."""
    unshown: tuple[str, ...] = ()
    """Changed files that no accepted diff shows. Only a packet from `run` passes with any."""


@frozen(kw_only=True)
class AuditedCommits:
    path: Path
    range: str
    passed: bool
    commits: tuple[AuditedCommit, ...]
    """Newest first."""
    not_accepted: tuple[str, ...]
