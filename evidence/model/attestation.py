"""What an attestation says of a packet, for tools that know only DSSE and in-toto."""

from pathlib import Path
from typing import Literal

from attrs import frozen

from evidence.model.codec import Table
from evidence.model.ledger import Choice
from evidence.model.results import PacketView, ReviewState, Trust
from evidence.model.run import Authority, Counters, Source, Status

PredicateName = Literal["evidence", "test-result"]
PREDICATE_TYPES: dict[PredicateName, str] = {
    "evidence": "urn:evidence-packets:attestation:v1",
    "test-result": "https://in-toto.io/attestation/test-result/v0.1",
}


@frozen
class Subject:
    name: str
    digest: dict[str, str]
    """By algorithm: `sha256`, or `gitCommit`."""


@frozen(kw_only=True)
class AttestedDecision:
    entry: str
    """The id of its ledger entry, which also holds the reviewer's notes."""
    reviewer: str
    decision: Choice
    waived: tuple[str, ...]
    time: str
    packet: str
    """The packet on which it was made: another, if it carries or holds a pull request."""


@frozen(kw_only=True)
class Attestation:
    """The predicate that `evidence attest` signs. It grants nothing, and is no decision."""

    version: Literal[1] = 1
    packet: str
    time: str
    """When the review stood so, by the attester's clock."""
    command: Literal["run", "try"]
    status: Status
    tested: Table | None
    """Whether the tests would notice: the `verdict` and its counts, as in `show --json`."""
    advisories: int
    review: ReviewState
    accepted: bool
    """It has its approvals, and no defer or reject stands. A promoted packet may lack this."""
    reviewers: tuple[str, ...]
    """Those whose approvals count."""
    approvals_needed: int
    decisions: tuple[AttestedDecision, ...]
    """Each reviewer's latest."""
    ledger_heads: tuple[str, ...]
    """The last entries of the ledger that was read."""
    self_reviewed: bool
    """There was no `allowed_signers`, so any key counted as a reviewer's."""
    signer: str
    trust: Trust
    key_retired: bool
    isolation: Literal["sandbox", "copy"]
    source: Source
    """Where the run started. Its commit may be the state before the change."""
    partial_suites: tuple[str, ...]
    """The suites that the run doesn't cover whole."""
    added_subjects: tuple[str, ...]
    """Those from `--subject`. Only the attester says that they belong with the packet."""
    results_digest: str
    counters: Counters
    authority: Authority
    limitations: tuple[str, ...]


@frozen(kw_only=True)
class Attested:
    view: PacketView
    attestation: Path
    predicate_type: str
    subjects: tuple[Subject, ...]
    commit: str | None
    """The commit among the subjects. None if no commit is known to hold the judged tree."""
    keyid: str
    timestamp: Path | None = None
    """The authority's reply, which covers the attestation's bytes."""
