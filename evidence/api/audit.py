from collections.abc import Iterable
from pathlib import Path

from evidence.api.arguments import StrPath, many
from evidence.api.project import Project
from evidence.authority.audit import Audit
from evidence.authority.signers import Signers
from evidence.model.audits import Audited
from evidence.model.errors import InvalidInput
from evidence.model.progress import Progress
from evidence.model.text import shown
from evidence.packet.envelope import DIGEST


def audit(
    path: StrPath | None = None,
    *,
    signers: StrPath | None = None,
    expect_heads: Iterable[str] = (),
    progress: Progress | None = None,
) -> Audited:
    """Check a project's `.evidence/`, a copy of that folder, or a zip from `archive`.

    What is wrong is not raised: see the result's `passed` and `problems`.
    """
    heads = [head.strip().lower() for head in many(expect_heads)]
    for head in heads:
        if not DIGEST.fullmatch(head):
            raise InvalidInput(
                f"--expect-head `{shown(head):.80}` is not a digest.",
                "Give all 64 digits of a head that an earlier audit printed.",
            )
    place, chosen = _place(path), None if signers is None else Path(signers)
    if place.is_file():
        return Audit(place, Signers.of(Project.find().store, chosen), heads).of_zip()
    return Audit(place, Signers.of(place, chosen), heads).of_store(progress)


def _place(path: StrPath | None) -> Path:
    place = Path(path or ".").resolve()
    if not (place.is_dir() or place.is_file()):
        raise InvalidInput(
            f"There is nothing to audit at {path}.",
            "Name a project, a copy of its .evidence folder, or a zip from `evidence archive`.",
        )
    if (place / ".evidence").is_dir():
        return place / ".evidence"
    # A folder that was named is never taken for the project above it.
    if path is None and not any(place.glob("ledger/decision-*.json")):
        return Project.find().store
    return place
