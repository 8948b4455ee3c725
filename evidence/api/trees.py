"""The trees that a packet vouches for, and how a folder departs from them."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from attrs import frozen

from evidence.model.details import ChangeDetails
from evidence.model.errors import InvalidInput, Refused
from evidence.model.outcomes import Outcome
from evidence.model.text import counted, shown
from evidence.packet.git import git_root, git_value
from evidence.packet.inventory import Entry, Inventory
from evidence.packet.listing import OUTPUT_MARK, Exclusions
from evidence.packet.reading import Packet
from evidence.packet.sighting import Sighting
from evidence.packet.snapshot import Snapshot, describe, maybe_lstat


@frozen
class AfterState:
    inventory: str
    """Its digest."""
    record: str | None = None
    """The change that leads to it. None for the project as it was measured."""
    patch: str | None = None
    """The digest of an inventory that holds the change's patch file."""


def after_states(packet: Packet) -> tuple[AfterState, ...]:
    """What each change proposed for the project leaves; where none is, the project as it was.

    A proposed change that never ran has no after state.
    """
    proposed = [
        record
        for record in packet.records
        if record.is_scenario
        and record.expected is Outcome.CLEAN
        and isinstance(record.details, ChangeDetails)
        and record.details.source == "."
    ]
    if not proposed and packet.run.command != "try":
        return (AfterState(packet.run.source.inventory),)
    return tuple(
        AfterState(record.inventories["after"], record.name, record.inventories.get("patch"))
        for record in proposed
        if "after" in record.inventories
    )


def root_of(folder: Path) -> Path:
    if not folder.is_dir():
        raise InvalidInput(f"{folder} is not a folder.", "Give --tree the project's root.")
    return folder.resolve()


def read_tree(tree: os.PathLike[str] | str, packet: Path | None = None) -> Snapshot:
    """A folder as a project root, less the output folder that holds this packet."""
    folder, outputs = root_of(Path(tree)), []
    if packet and (ignore := packet.parent / ".gitignore").is_file():
        outputs = [packet.parent] if ignore.read_bytes().startswith(OUTPUT_MARK.encode()) else []
    inside = [output for output in outputs if folder in output.resolve().parents]
    begun = tree if isinstance(tree, Sighting) else None
    return Snapshot(folder, Exclusions.of(folder, *inside), begun=begun)


def departures(packet: Packet, state: AfterState, tree: Snapshot) -> Mapping[str, str]:
    """Each path that is `changed`, `missing` or `extra`. Empty if the tree is in this state."""
    if tree.inventory.digest == state.inventory:
        return {}
    wanted = packet.inventory(state.inventory)
    patch = packet.inventory(state.patch).entries if state.patch else {}
    found: dict[str, str] = {}
    for path, how in wanted.differences(tree.inventory).items():
        if how == "missing" and (entry := _unlisted(tree.root, path)):
            if Inventory({path: entry}).differences(Inventory({path: wanted.entries[path]})):
                found[path] = "changed"
        elif how != "extra" or not _is_loose_patch(tree, path, patch):
            found[path] = how
    return found


def _nearest(packet: Packet, tree: Snapshot) -> tuple[Mapping[str, str], AfterState] | None:
    states = after_states(packet)
    exact = [state for state in states if state.inventory == tree.inventory.digest]
    compared = [(departures(packet, state, tree), state) for state in exact or states]
    return min(compared, key=lambda pair: len(pair[0]), default=None)


def distance(packet: Packet, tree: Snapshot) -> int | None:
    """In how many files the tree departs from the nearest after state. None if there is none."""
    nearest = _nearest(packet, tree)
    return len(nearest[0]) if nearest else None


def require_after_state(packet: Packet, tree: Snapshot) -> AfterState:
    nearest = _nearest(packet, tree)
    if nearest is None or nearest[0]:
        raise mismatch(packet, tree)
    return nearest[1]


def mismatch(packet: Packet, tree: Snapshot) -> Refused:
    nearest = _nearest(packet, tree)
    if nearest is None:
        return Refused(
            "The packet has no after state: its change was never made.", "See `evidence show`."
        )
    paths, state = nearest
    what = f"what {state.record} leaves" if state.record else "the project that was measured"
    head = f"{tree.root} is not {what}, in {counted(len(paths), 'file')}."
    lines = (f"{how}: {shown(path)}" for path, how in paths.items())
    return Refused("\n".join([head, *lines]), _mend(packet, state, tree, list(paths.values())))


def _mend(packet: Packet, state: AfterState, tree: Snapshot, kinds: Sequence[str]) -> str:
    for record in packet.records:
        if record.name == state.record:
            before = AfterState(record.inventories["before"], patch=state.patch)
            if not departures(packet, before, tree):
                return "The change is not applied: `evidence show --diff | git apply` does that."
    if {"missing", "extra"} <= set(kinds) and len(kinds) >= len(tree.inventory.entries):
        return "Nothing matches. Is --tree the project's root?"
    return "Undo these differences, or make a packet for the tree as it is."


def _unlisted(root: Path, path: str) -> Entry | None:
    """A change may write a file that git ignores, which no listing then shows."""
    full = root / path
    if not full.is_relative_to(root) or Path(os.path.realpath(full.parent)) != full.parent:
        return None
    status = maybe_lstat(str(full))
    return Entry.of(describe(str(full), status)) if status else None


def _is_loose_patch(tree: Snapshot, path: str, patch: Mapping[str, Entry]) -> bool:
    """The very file that was judged, still lying there. Once git tracks it, it counts."""
    judged = patch.get(os.path.basename(path))
    entry = tree.inventory.entries[path]
    if judged is None or (entry.type, entry.sha256) != ("file", judged.sha256):
        return False
    tracked = ("--literal-pathspecs", "ls-files", "--", path)
    return git_root(tree.root) is None or git_value(tree.root, *tracked) == ""
