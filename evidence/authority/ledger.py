"""The ledger: one signed file an entry, each naming its parents by digest."""

import time
from typing import TypeVar

from evidence.authority import policy
from evidence.authority.keys import Key, Role
from evidence.authority.policy import Signed, Signer
from evidence.authority.signatures import signer_of
from evidence.authority.signers import Signers
from evidence.authority.store import Store, visible
from evidence.model.codec import converter
from evidence.model.errors import Refused
from evidence.model.ledger import Decision, Entry, Promotion
from evidence.model.text import shown
from evidence.packet.envelope import (
    UPGRADE,
    Envelope,
    Statement,
    predicate_type,
    seal,
    signed_document,
)

E = TypeVar("E", Decision, Promotion)
_TYPES: dict[type[Entry], str] = {
    Decision: predicate_type("decision"),
    Promotion: predicate_type("promotion"),
}
_CLASSES = {name: kind for kind, name in _TYPES.items()}
_RESTORE = "Restore .evidence/ledger/ from git: its entries are never edited or removed."


class Ledger:
    """Every entry is read and held to its name. A signature is checked once it is relied on."""

    def __init__(self, store: Store, signers: Signers) -> None:
        self.store = store
        self.signers = signers
        self.history: dict[str, Entry] = {}
        self._envelopes: dict[str, Envelope] = {}
        self._signers: dict[str, Signer] = {}
        for path in visible(store.ledger):
            where = f".evidence/ledger/{shown(path.name)}"
            if path.suffix != ".json" or not path.is_file():
                raise Refused(f"{where} is not a ledger entry.", "Move it out of the ledger.")
            envelope = Envelope.parse(path.read_bytes(), where)
            if envelope.id != path.stem:
                raise Refused(f"{where} is not the entry that its name is the digest of.", _RESTORE)
            self._envelopes[envelope.id], self.history[envelope.id] = envelope, _body(envelope)
        for entry, body in self.history.items():
            for parent in body.parents:
                if parent not in self.history:
                    raise Refused(
                        f".evidence/ledger/{shown(parent)}.json is missing: "
                        f"the entry {entry[:12]} follows it.",
                        _RESTORE,
                    )

    def about(self, packet: str, kind: type[E]) -> list[Signed[E]]:
        return [
            Signed(entry, body, self._signer(entry))
            for entry, body in self.history.items()
            if isinstance(body, kind) and body.packet == packet
        ]

    def promoted_suites(self) -> set[str]:
        return {suite for body in self._promotions().values() for suite in body.baselines}

    def promotions(self, suite: str) -> dict[str, Promotion]:
        """All that moved a suite's baseline, with no signature checked."""
        return {
            entry: body for entry, body in self._promotions().items() if suite in body.baselines
        }

    def latest_promotions(self, suite: str) -> list[Signed[Promotion]]:
        """More than one is a fork."""
        promotions = self.promotions(suite)
        tips = [
            Signed(entry, promotions[entry], self._signer(entry))
            for entry in policy.latest(self.history, promotions)
        ]
        for tip in tips:
            self.signers.require(tip.signer, Role.REVIEW, f"The key that promoted `{suite}`")
        return tips

    def heads(self) -> tuple[str, ...]:
        heads = policy.latest(self.history, self.history)
        # A new entry fixes its parents for good, so none of them may be a forgery.
        for head in heads:
            self._signer(head)
        return tuple(heads)

    def add(self, envelope: Envelope) -> None:
        """Record a new entry, inside `Store.writing`."""
        self._envelopes[envelope.id], self.history[envelope.id] = envelope, _body(envelope)
        self._signer(envelope.id)
        self.store.put(self.store.entry_file(envelope.id), envelope.data)

    def _promotions(self) -> dict[str, Promotion]:
        return {entry: body for entry, body in self.history.items() if isinstance(body, Promotion)}

    def _signer(self, entry: str) -> Signer:
        if entry not in self._signers:
            envelope = self._envelopes[entry]
            key = signer_of(envelope, Role.REVIEW)
            if key.fingerprint != self.history[entry].signer:
                raise Refused(f"{envelope.where} is not signed by the key that it names.", _RESTORE)
            self._signers[entry] = self.signers.identify(key, Role.REVIEW)
        return self._signers[entry]


def now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def sign_entry(body: Decision | Promotion, key: Key) -> Envelope:
    statement = Statement(
        subjects={"packet": body.packet},
        predicate_type=_TYPES[type(body)],
        predicate=converter.unstructure(body),
    )
    return Envelope.parse(seal(statement.data, key.sign), "the new ledger entry")


def _body(envelope: Envelope) -> Entry:
    statement = Statement.parse(envelope.payload, envelope.where)
    # An entry that isn't understood can't be passed over: it might withdraw another.
    if statement.predicate_type not in _CLASSES:
        kind = shown(statement.predicate_type)
        raise Refused(f"{envelope.where} is of an unknown type, {kind:.200}.", UPGRADE)
    body = signed_document(statement.predicate, _CLASSES[statement.predicate_type], envelope.where)
    if isinstance(body, Decision | Promotion) and statement.subjects != {"packet": body.packet}:
        raise Refused(f"{envelope.where} has a subject that is not its packet.", _RESTORE)
    return body
