"""What a retired key's signatures still count for. Like the policy, it does no I/O."""

from collections.abc import Iterable, Sequence

from attrs import evolve, frozen

from evidence.model.ledger import Decision, Retirement
from evidence.trust.ancestry import ancestors
from evidence.trust.policy import History, PacketFacts, Signed, Signer


@frozen
class Retired:
    """The retirements in force. Ancestry decides what came before one, since times can be false."""

    history: History
    ending: Sequence[Signed[Retirement]]
    """Those that void what they don't descend from."""
    vouching: Sequence[Signed[Retirement]]
    """Those that also keep what they do descend from. The rest are in dispute."""
    _earlier: dict[str, set[str]]

    def of(self, key: str) -> list[Signed[Retirement]]:
        return [found for found in self.ending if found.body.key == key]

    def since(self, signer: Signer) -> str | None:
        return min((found.body.time for found in self.of(signer.key)), default=signer.retired)

    def at(self, signer: Signer, entry: str | None) -> Signer:
        """The signer of an entry, or with None of one that is yet to be made."""
        if (since := self.since(signer)) is None:
            return signer
        return evolve(signer, retired=since, listed=signer.granted and self._keeps(signer, entry))

    def case(
        self, case: PacketFacts, finished: str, seen: Sequence[Signed[Decision]]
    ) -> PacketFacts:
        """A case in the light of its run key's retirement. `seen` are the packet's decisions."""
        runner = self._runner(case.runner, finished, seen)
        return evolve(case, runner=runner, too_late=self._too_late(case.runner, seen))

    def _runner(self, signer: Signer, finished: str, seen: Iterable[Signed[Decision]]) -> Signer:
        """A packet's signer. The time that it claims is enough to verify, never to be accepted."""
        if (since := self.since(signer)) is None:
            return signer
        old = finished <= since or not self._too_late(signer, seen)
        return evolve(signer, retired=since, listed=signer.granted and old)

    def _too_late(self, runner: Signer, decisions: Iterable[Signed[Decision]]) -> bool:
        """Whether a run key was retired before any reviewer's decision named its packet."""
        return self.since(runner) is not None and not any(
            found.signer.listed and self._keeps(runner, found.id) for found in decisions
        )

    def _keeps(self, signer: Signer, entry: str | None) -> bool:
        own = [found for found in self.vouching if found.body.key == signer.key]
        ended = any(not self._follows(found, entry) for found in self.of(signer.key))
        return not ended and (not signer.retired or any(self._follows(r, entry) for r in own))

    def _follows(self, retirement: Signed[Retirement], entry: str | None) -> bool:
        if entry is not None and retirement.id not in self._earlier:
            self._earlier[retirement.id] = ancestors(self.history, [retirement.id])
        return entry is not None and entry in self._earlier[retirement.id]


def retired_by(retirements: Iterable[Signed[Retirement]], history: History) -> Retired:
    """A retirement counts if another listed review key signed it while in service.

    That can turn on other retirements, so the sure ones grow and the possible ones shrink until
    neither changes. Keys that retire each other on two branches both end.
    """
    earlier: dict[str, set[str]] = {}
    possible = [
        found
        for found in retirements
        if found.signer.granted and found.body.key != found.signer.key
    ]
    sure: list[Signed[Retirement]] = []
    while True:
        strict = Retired(history, possible, sure, earlier)
        lenient = Retired(history, sure, possible, earlier)
        surely, possibly = (
            [found for found in possible if view.at(found.signer, found.id).listed]
            for view in (strict, lenient)
        )
        if (surely, possibly) == (sure, possible):
            return strict
        sure, possible = surely, possibly
