"""`evidence archive` and `evidence audit`."""

import os
from collections.abc import Iterable
from pathlib import Path

from evidence.api.arguments import many
from evidence.history.audit import Audit
from evidence.history.packets import OpenPacket
from evidence.history.project import STORE, Project, StrPath
from evidence.history.signers import Signers
from evidence.history.store import Store
from evidence.model.errors import InvalidInput
from evidence.model.ledger import Decision, Promotion, Retirement
from evidence.model.results import Archived, Audited, Progress
from evidence.model.text import shown
from evidence.packet.envelope import DIGEST
from evidence.packet.writing import zip_packet
from evidence.tree.hashing import hash_file
from evidence.trust import ancestry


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
    if place.is_file() and not place.is_symlink():
        return Audit(place, Signers.of(Project.find().store, chosen), heads).of_zip()
    # The audit reports a link as one problem among the others.
    linked = chosen is None and (place.is_symlink() or Store(place).signers.is_symlink())
    allowed = Signers() if linked else Signers.of(place, chosen)
    return Audit(place, allowed, heads).of_store(progress)


def _place(path: StrPath | None) -> Path:
    named = Path(path or ".")
    if named.name == STORE and named.is_symlink():
        return named.parent.resolve() / STORE
    place = named.resolve()
    if not (place.is_dir() or place.is_file()):
        raise InvalidInput(
            f"There is nothing to audit at {path}.",
            "Name a project, a copy of its .evidence folder, or a zip from `evidence archive`.",
        )
    if (place / STORE).is_symlink() or (place / STORE).is_dir():
        return place / STORE
    # A folder that was named is never taken for the project above it.
    if path is None and not any(place.glob("ledger/decision-*.json")):
        return Project.find().root / STORE
    return place


def archive(
    packet: StrPath | None = None, *, to: StrPath, project: StrPath | None = None
) -> Archived:
    """Write a packet, its decisions and the ledger entries that order them to a new zip."""
    opened = OpenPacket.find(packet, Project.find(project))
    target, id = _target(Path(to), opened), opened.packet.id
    ledger = opened.ledger()
    history, decisions = ledger.history, ledger.about(id, Decision)
    # A retirement can void a decision, and another retirement can void that one.
    wanted = {found.id for found in (*decisions, *ledger.about(id, Promotion))}
    wanted.update(history.of_kind(Retirement))
    wanted |= ancestry.ancestors(history, wanted)
    entries = {f"decisions/{entry}.json": history.envelope(entry).data for entry in wanted}
    if lost := sorted(opened.packet.decisions.keys() - entries.keys()):
        raise InvalidInput(
            f"{opened.packet.path} holds {lost[0]}, which this project's ledger would leave out.",
            "Hand over that zip as it is, or archive the packet where it was reviewed.",
        )
    zip_packet(opened.packet, target, entries)
    return Archived(
        id=id,
        archive=target,
        sha256=hash_file(str(target)),
        decisions=len(decisions),
        entries=len(entries),
        heads=tuple(ancestry.latest(history, wanted)),
    )


def _target(to: Path, opened: OpenPacket) -> Path:
    if to.suffix.lower() != ".zip":
        raise InvalidInput(f"{to} does not end in .zip.", "Give --to the name of a new zip file.")
    if os.path.lexists(to):
        raise InvalidInput(f"{to} exists.", "Choose another name, or delete that file first.")
    target = to.resolve()
    for folder in (opened.project.store.resolve(), opened.packet.path):
        if target.is_relative_to(folder):
            raise InvalidInput(f"{to} is inside {folder}.", "Write the zip somewhere else.")
    if not target.parent.is_dir():
        raise InvalidInput(f"There is no folder {to.parent}.", "Make it, or choose another.")
    return target
