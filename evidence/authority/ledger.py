"""The ledger: one signed file an entry, each naming its parents by digest."""

from collections import defaultdict
from collections.abc import Container
from functools import cached_property
from typing import TypeVar

from evidence.authority import ancestry, policy
from evidence.authority.entries import Entries, author, require_ledger_length
from evidence.authority.keys import PublicKey, Role
from evidence.authority.policy import Signed, Signer
from evidence.authority.retirement import Retired, retired_by
from evidence.authority.signers import Signers
from evidence.authority.store import Store
from evidence.model.ledger import Decision, Entry, Promotion, Retirement
from evidence.packet.envelope import Envelope

E = TypeVar("E", Decision, Promotion)


class Ledger:
    """Every entry is read and held to its name: at once, or with `lazy` when it is needed.

    A signature is checked once it is relied on.
    """

    def __init__(self, store: Store, signers: Signers, *, lazy: bool = False) -> None:
        self.store = store
        self.signers = signers
        self.history = Entries(store)
        self._signers: dict[str, Signer] = {}
        self._by_packet: dict[type[Entry], dict[str, list[str]]] = {}
        if not lazy:
            self.history.open_all()

    @cached_property
    def retired(self) -> Retired:
        entries = self.history.of_kind(Retirement) if self.signers.checked else []
        found = (
            Signed(entry, body, self._signer(entry))
            for entry in entries
            if isinstance(body := self.history[entry], Retirement)
        )
        return retired_by(found, self.history)

    def signed(self, entry: str) -> Signed[Entry]:
        """An entry with its signature checked. Its signer is `listed` only if it counts."""
        return Signed(entry, self.history[entry], self.retired.at(self._signer(entry), entry))

    def identify(self, key: PublicKey, role: Role) -> Signer:
        """Whoever is about to sign."""
        return self.retired.at(self.signers.identify(key, role), None)

    def about(self, packet: str, kind: type[E]) -> list[Signed[E]]:
        if kind not in self._by_packet:
            index = defaultdict(list)
            for entry in self.history.of_kind(kind):
                if isinstance(body := self.history[entry], kind):
                    index[body.packet].append(entry)
            self._by_packet[kind] = index
        return [
            Signed(entry, body, self.signed(entry).signer)
            for entry in self._by_packet[kind].get(packet, ())
            if isinstance(body := self.history[entry], kind)
        ]

    def flaw(self, promotion: str) -> str | None:
        """Why a promotion moves no baseline. None if it is valid."""
        found = self.signed(promotion)
        assert isinstance(found.body, Promotion)
        if not self.signers.checked:
            return None
        cited = [self.signed(entry) for entry in found.body.approvals if entry in self.history]
        return policy.flaw(found.body, found.signer, cited)

    def promoted_suites(self) -> set[str]:
        return set(self._claims)

    def promotions(self, suite: str) -> dict[str, Promotion]:
        """All that claim to move a suite's baseline, with no signature checked."""
        return self._claims.get(suite, {})

    def latest_claims(self) -> dict[str, tuple[str, ...]]:
        """What a new promotion records as `earlier`."""
        return {
            suite: tuple(ancestry.latest(self.history.links, claims))
            for suite, claims in sorted(self._claims.items())
        }

    def latest_promotions(
        self, suite: str, among: Container[str] | None = None
    ) -> list[Signed[Promotion]]:
        """Of those that are valid. More than one is a fork."""
        left = {
            entry: body
            for entry, body in self.promotions(suite).items()
            if among is None or entry in among
            if self.signers.knows(body.signer)
        }
        while True:
            tips = ancestry.latest(self.history.links, left)
            if not (void := [tip for tip in tips if self.flaw(tip)]):
                return [Signed(tip, left[tip], self.signed(tip).signer) for tip in tips]
            for tip in void:
                del left[tip]

    def heads(self) -> tuple[str, ...]:
        heads = ancestry.latest(self.history, self.history)
        # A new entry fixes its parents for good, so none of them may be a forgery.
        for head in heads:
            self._signer(head)
        return tuple(heads)

    def include(self, envelope: Envelope) -> None:
        """Count an entry from elsewhere, without storing it."""
        if envelope.id not in self.history:
            self._admit(envelope)

    def add(self, envelope: Envelope) -> None:
        """Record a new entry, inside `Store.writing`."""
        require_ledger_length(len(self.history) + 1)
        name = self._admit(envelope)
        self.signers.require(self.signed(envelope.id).signer, Role.REVIEW, "The review key")
        self.store.put(self.store.ledger / name, envelope.data)

    def _admit(self, envelope: Envelope) -> str:
        for derived in ("retired", "_claims"):
            self.__dict__.pop(derived, None)
        self._by_packet.clear()
        return self.history.admit(envelope)

    @cached_property
    def _claims(self) -> dict[str, dict[str, Promotion]]:
        found: dict[str, dict[str, Promotion]] = {}
        for entry in self.history.of_kind(Promotion):
            if isinstance(body := self.history[entry], Promotion):
                for suite in body.baselines:
                    found.setdefault(suite, {})[entry] = body
        return found

    def _signer(self, entry: str) -> Signer:
        if entry not in self._signers:
            key = author(self.history.envelope(entry), self.history[entry])
            self._signers[entry] = self.signers.identify(key, Role.REVIEW)
        return self._signers[entry]
