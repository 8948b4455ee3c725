"""The ledger's files: `KIND-ID[-PARENT].json`.

A name repeats the entry's kind and the start of its only parent's id. A file is opened when it is
needed, and refused if its name is not the one that its content gives.
"""

import re
import time
from collections.abc import Iterator, Mapping

import attrs

from evidence.history.keys import Key, PublicKey, Role, signer_of
from evidence.history.store import Store, visible_names
from evidence.model import limits
from evidence.model.codec import converter
from evidence.model.errors import InvalidInput, Refused
from evidence.model.ledger import Decision, LedgerEntry, Promotion, Retirement
from evidence.model.text import shown
from evidence.packet.envelope import (
    UPGRADE,
    Envelope,
    Statement,
    predicate_type,
    seal,
    signed_document,
)

RESTORE = "Restore .evidence/ledger/ from git: its entries are never edited, renamed or removed."
_KINDS: dict[type[LedgerEntry], str] = {
    Decision: "decision",
    Promotion: "promotion",
    Retirement: "retirement",
}
_CLASSES = {predicate_type(name): kind for kind, name in _KINDS.items()}
_SHORT = 16
_NAME = re.compile(r"([a-z]+)-([0-9a-f]{64})(?:-([0-9a-f]{16}))?\.json")


class Entries(Mapping[str, LedgerEntry]):
    """The ledger's entries, by id. No signature is checked here."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._names: dict[str, re.Match[str]] = {}
        self._read: dict[str, tuple[Envelope, LedgerEntry]] = {}
        names = visible_names(store.ledger)
        require_ledger_length(len(names))
        for name in names:
            if not (match := _NAME.fullmatch(name)) or match[2] in self._names:
                raise Refused(
                    f"{_where(name)} is not a ledger entry.", "Move it out of the ledger."
                )
            self._names[match[2]] = match

    def __getitem__(self, entry: str) -> LedgerEntry:
        return self._open(entry)[1]

    def __contains__(self, entry: object) -> bool:
        return entry in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def envelope(self, entry: str) -> Envelope:
        return self._open(entry)[0]

    def name(self, entry: str) -> str:
        return self._names[entry][0]

    def open_all(self) -> None:
        """Read every entry, and refuse one that is changed, renamed or lacks a parent."""
        for entry in self._names:
            self._open(entry)

    def of_kind(self, kind: type[LedgerEntry]) -> list[str]:
        return [entry for entry, match in self._names.items() if match[1] == _KINDS[kind]]

    def admit(self, envelope: Envelope) -> str:
        """Take in an entry that is about to be written, and give its file's name."""
        body = body_of(envelope)
        match = _NAME.fullmatch(file_name(envelope.id, body))
        assert match
        self._names[envelope.id], self._read[envelope.id] = match, (envelope, body)
        return match[0]

    def _open(self, entry: str) -> tuple[Envelope, LedgerEntry]:
        if entry not in self._read:
            name = self._names[entry][0]
            path, where = self._store.ledger / name, _where(name)
            if not path.is_file():
                raise Refused(f"{where} is not a ledger entry.", "Move it out of the ledger.")
            envelope = Envelope.parse(limits.ENTRY.read(path, where), where)
            if envelope.id != entry:
                raise Refused(f"{where} is not the entry that its name is the digest of.", RESTORE)
            body = body_of(envelope)
            if name != file_name(entry, body):
                raise Refused(f"{where} was renamed from {file_name(entry, body)}.", RESTORE)
            for parent in body.parents:
                if parent not in self._names:
                    raise Refused(
                        f"The entry {shown(parent)} is missing from .evidence/ledger/: "
                        f"{name} follows it.",
                        RESTORE,
                    )
            self._read[entry] = envelope, body
        return self._read[entry]


def file_name(entry: str, body: LedgerEntry) -> str:
    parent = f"-{body.parents[0][:_SHORT]}" if len(body.parents) == 1 else ""
    return f"{_KINDS[type(body)]}-{entry}{parent}.json"


def now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def sign_entry(body: Decision | Promotion | Retirement, key: Key) -> Envelope:
    predicate = converter.unstructure(body)
    if isinstance(body, Decision):
        # The first release refuses keys that it doesn't know, so later ones go in only when set.
        for field in attrs.fields(Decision):
            if field.name != "version" and getattr(body, field.name) == field.default:
                del predicate[field.name]
    statement = Statement(
        subjects=body.subjects,
        predicate_type=predicate_type(_KINDS[type(body)]),
        predicate=predicate,
    )
    data = seal(statement.data, key.sign)
    if len(data) > limits.ENTRY.most:
        raise InvalidInput(
            f"The ledger entry would be larger than the limit of {limits.ENTRY.most >> 20} MiB.",
            "Write shorter notes, or waive fewer records.",
        )
    return Envelope.parse(data, "the new ledger entry")


def require_ledger_length(entries: int) -> None:
    if entries > limits.LEDGER_ENTRIES:
        raise Refused(
            f"The ledger has reached its limit of {limits.LEDGER_ENTRIES:,} entries.",
            "Keep .evidence/ elsewhere for auditors, and begin a new one with its allowed_signers.",
        )


def body_of(envelope: Envelope) -> LedgerEntry:
    """What an entry says. Its signature is not checked."""
    statement = Statement.parse(envelope.payload, envelope.where)
    # An entry that isn't understood can't be passed over: it might withdraw another.
    if statement.predicate_type not in _CLASSES:
        kind = shown(statement.predicate_type)
        raise Refused(f"{envelope.where} is of an unknown type, {kind:.200}.", UPGRADE)
    body = signed_document(statement.predicate, _CLASSES[statement.predicate_type], envelope.where)
    assert isinstance(body, Decision | Promotion | Retirement)
    if statement.subjects != body.subjects:
        [what] = body.subjects
        raise Refused(f"{envelope.where} has a subject that is not its {what}.", RESTORE)
    return body


def author(envelope: Envelope, body: LedgerEntry, mend: str = RESTORE) -> PublicKey:
    """The key that signed an entry, which must be the one that it names."""
    key = signer_of(envelope, Role.REVIEW)
    if key.fingerprint != body.signer:
        raise Refused(f"{envelope.where} is not signed by the key that it names.", mend)
    return key


def _where(name: str) -> str:
    return f".evidence/ledger/{shown(name)}"
