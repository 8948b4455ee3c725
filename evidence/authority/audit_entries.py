"""An audit's reading of ledger entries: it goes on past a bad one, to report them all."""

from collections.abc import Collection, Iterable
from graphlib import TopologicalSorter

from attrs import evolve

from evidence.authority import ancestry
from evidence.authority.entries import author, body_of
from evidence.authority.keys import Role
from evidence.authority.policy import Signed
from evidence.authority.retirement import retired_by
from evidence.authority.signers import Signers
from evidence.model.audits import Remark
from evidence.model.ledger import Entry, Retirement
from evidence.packet.envelope import DIGEST, Envelope


class Remarks:
    def __init__(self) -> None:
        self.problems: set[Remark] = set()
        self.notes: set[Remark] = set()

    def problem(self, file: str, message: str) -> None:
        self.problems.add(Remark(file, message))

    def note(self, file: str, message: str) -> None:
        self.notes.add(Remark(file, message))


def read_entry(data: bytes, signers: Signers) -> Signed[Entry]:
    envelope = Envelope.parse(data, "this entry")
    body = body_of(envelope)
    return Signed(envelope.id, body, signers.identify(author(envelope, body), Role.REVIEW))


class Trail:
    """The entries that are intact, oldest first.

    They are split into chains, and each knows how far along every chain its ancestors reach.
    So asking whether one follows another takes no walk through the ledger.
    """

    def __init__(self, found: dict[str, Signed[Entry]], signers: Signers) -> None:
        """`found` is by file."""
        self.signers = signers
        self.files = {entry.id: file for file, entry in found.items()}
        self.history = {
            entry.id: evolve(
                entry.body, parents=tuple(p for p in entry.body.parents if p in self.files)
            )
            for entry in found.values()
        }
        retirements = (
            Signed(entry.id, entry.body, entry.signer)
            for entry in found.values()
            if signers.checked and isinstance(entry.body, Retirement)
        )
        self.retired = retired_by(retirements, self.history)
        order = TopologicalSorter({entry: body.parents for entry, body in self.history.items()})
        self.entries: dict[str, Signed[Entry]] = {}
        self.whole: set[str] = set()
        """Those with no ancestor missing."""
        self._lengths: list[int] = []
        self._chain: dict[str, int] = {}
        self._reach: dict[str, dict[int, int]] = {}
        for id in order.static_order():
            entry = found[self.files[id]]
            self.entries[id] = evolve(entry, signer=self.retired.at(entry.signer, id))
            if self.whole.issuperset(entry.body.parents):
                self.whole.add(id)
            self._place(id)

    def _place(self, entry: str) -> None:
        reach: dict[int, int] = {}
        for parent in self.history[entry].parents:
            for chain, length in self._reach[parent].items():
                reach[chain] = max(length, reach.get(chain, 0))
        ended = (chain for chain, length in reach.items() if length == self._lengths[chain])
        if (chain := next(ended, len(self._lengths))) == len(self._lengths):
            self._lengths.append(0)
        self._lengths[chain] += 1
        self._chain[entry], self._reach[entry] = chain, reach | {chain: self._lengths[chain]}

    def follows(self, entry: str, earlier: str) -> bool:
        chain = self._chain[earlier]
        return entry != earlier and self._reach[entry].get(chain, 0) >= self._reach[earlier][chain]

    def latest(self, ids: Collection[str]) -> frozenset[str]:
        return frozenset(id for id in ids if not any(self.follows(other, id) for other in ids))

    @property
    def heads(self) -> tuple[str, ...]:
        return tuple(ancestry.latest(self.history, self.history))

    def check(
        self, remarks: Remarks, listed: Iterable[str], expected: Iterable[str], pattern: str
    ) -> None:
        """Signers, parents and heads. `listed` has every file's name, intact or not.

        `pattern` makes the name of a missing entry's file from its id.
        """
        there = {match[0] for name in listed if (match := DIGEST.search(name))}
        for entry in self.entries.values():
            file, signer = self.files[entry.id], entry.signer
            for parent in set(entry.body.parents) - there:
                remarks.problem(pattern.format(parent), f"It is missing: {file} follows it.")
            if signer.listed or not self.signers.checked:
                continue
            if signer.retired:
                remarks.note(file, f"It doesn't count: no retirement of {signer.key} follows it.")
            else:
                remarks.problem(file, f"Its key, {signer.key}, is not listed for `{Role.REVIEW}`.")
        for head in set(expected) - self.entries.keys():
            remarks.problem(pattern.format(head), "This expected head is missing or not intact.")
