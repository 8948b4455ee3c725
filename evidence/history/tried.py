"""The change that a packet from `try` judged, in the form that is compared with another's."""

from evidence.kinds.change.details import ProofReport
from evidence.model.hunks import Places
from evidence.packet.hunks import hunks_of
from evidence.packet.reading import Packet
from evidence.trust.carry import TriedChange


def tried_change(packet: Packet) -> TriedChange | None:
    """None for a packet from `run`, or one with no diff of the project and places that fit it."""
    record = next((record for record in packet.records if record.is_scenario), None)
    if not (packet.run.is_try and record and record.details.changes_project):
        return None
    diff, places, *proofs = (
        f"{record.folder}/{name}"
        for name in ("proposed.diff", "places.json", "focused-proof.json", "full-proof.json")
    )
    if diff not in packet.names or places not in packet.names:
        return None
    change = TriedChange(
        hunks=hunks_of(packet.read(diff)),
        places=packet.document(places, Places).places,
        proofs=frozenset(
            proof.command
            for name in proofs
            if name in packet.names
            for proof in packet.document(name, ProofReport).proofs
        ),
        pr_number=packet.run.source.pr_number,
    )
    # A packet whose diff is false must still open, so that it can be rejected.
    return change if len(change.hunks) == len(change.places) else None
