"""What ledger entries say. Each is the predicate of a signed Statement."""

from enum import StrEnum
from typing import Literal

from attrs import frozen

from evidence.model.codec import sha256
from evidence.model.contract import ReviewRules


class Choice(StrEnum):
    ACCEPT = "accept"
    DEFER = "defer"
    REJECT = "reject"


@frozen(kw_only=True)
class LedgerEntry:
    version: Literal[1] = 1
    parents: tuple[str, ...]
    """The ledger's heads when it was signed. These order the entries; times don't."""
    signer: str
    """The key's fingerprint, so that the same entry signed by another key is refused."""
    time: str
    """The signer's claim."""


@frozen(kw_only=True)
class Decision(LedgerEntry):
    packet: str
    decision: Choice
    notes: str
    waived: tuple[str, ...]
    """Records, as SUITE/ID."""
    pr_number: int | None = None
    """The packet's pull request. With it, a hold reaches other packets though this one is lost."""
    edits: str | None = None
    """For a packet from `try`, the digest of its edits, by which a rebased one finds this."""

    @property
    def subjects(self) -> dict[str, str]:
        return {"packet": self.packet}


@frozen(kw_only=True)
class Move:
    """A suite's baseline file, by digest, before and after. None where there is none."""

    before: str | None
    after: str | None
    supersedes: tuple[str, ...] = ()
    """The suite's latest promotions until this one: several where it ends a fork."""

    @property
    def action(self) -> Literal["created", "replaced", "retired"]:
        return "retired" if not self.after else "replaced" if self.before else "created"


@frozen(kw_only=True)
class Promotion(LedgerEntry):
    packet: str
    baselines: dict[str, Move]
    approvals: tuple[str, ...]
    """The decisions that were counted."""
    contract: str
    """The digest of the packet's contract."""
    rules: ReviewRules
    """As applied: the stricter of the packet's and the project's."""
    signers: str | None
    """The text of `allowed_signers` as applied, if there was one."""
    earlier: dict[str, tuple[str, ...]] | None = None
    """For every suite, its latest promotions before this one, valid or not. Only release 1.0
    writes it."""

    @property
    def subjects(self) -> dict[str, str]:
        return {"packet": self.packet}


@frozen(kw_only=True)
class Retirement(LedgerEntry):
    """Of what a key signed, only the entries that this one descends from still count."""

    key: str
    """The retired key's fingerprint."""
    principals: tuple[str, ...]
    """Whose it was."""
    notes: str

    @property
    def subjects(self) -> dict[str, str]:
        return {"key": sha256(self.key.encode())}
