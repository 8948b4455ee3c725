"""The ledger entries that come in an auditor's zip."""

from evidence.authority.entries import author, body_of
from evidence.authority.ledger import Ledger
from evidence.model.errors import Refused
from evidence.model.text import shown
from evidence.packet.envelope import Envelope
from evidence.packet.reading import Packet

_MEND = "Get an intact copy, made with `evidence archive`."


def count_carried(ledger: Ledger, packet: Packet) -> None:
    """Check them, and let them count beside the ledger's own. Such a ledger is only for reading."""
    envelopes = [
        Envelope.parse(data, f"{name} in {packet.path}") for name, data in packet.decisions.items()
    ]
    held = {envelope.id for envelope in envelopes}
    for name, envelope in zip(packet.decisions, envelopes, strict=True):
        if name != f"decisions/{envelope.id}.json":
            raise Refused(f"{envelope.where} is not the entry that its name says.", _MEND)
        body = body_of(envelope)
        author(envelope, body, _MEND)
        for parent in body.parents:
            if parent not in held and parent not in ledger.history:
                gap = f"missing: decisions/{shown(parent)}.json"
                raise Refused(f"{envelope.where} follows an entry that is not there.\n{gap}", _MEND)
    for envelope in envelopes:
        ledger.include(envelope)
