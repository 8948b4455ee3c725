"""What `archive` and `audit` return."""

from pathlib import Path

from attrs import frozen


@frozen(kw_only=True)
class Archived:
    id: str
    archive: Path
    sha256: str
    """Of the zip."""
    decisions: int
    """Those on this packet, superseded ones too."""
    entries: int
    """All ledger entries in the zip."""
    heads: tuple[str, ...]


@frozen(order=True)
class Remark:
    file: str
    """From the audited store, such as `ledger/<id>.json`."""
    message: str


@frozen(kw_only=True)
class Audited:
    path: Path
    passed: bool
    signers_checked: bool
    entries: int
    packets: int
    promotions: int
    """Those that were replayed."""
    baselines: int
    heads: tuple[str, ...]
    expected_heads: tuple[str, ...]
    problems: tuple[Remark, ...]
    notes: tuple[Remark, ...]
    """Worth knowing, and no reason to fail."""
