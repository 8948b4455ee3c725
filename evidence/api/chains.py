"""Gathering the accepted changes that may lead from the base to a tree."""

import functools
import itertools
from collections.abc import Callable, Iterable

from evidence.api import trees
from evidence.api.base import Base
from evidence.api.proposals import Proposals
from evidence.packet.reading import Packet
from evidence.tree.git import git_value
from evidence.tree.snapshot import Snapshot
from evidence.trust.chain import AcceptedChange, gaps


class Chains:
    """`leaving` gives the accepted packets that may lead to an inventory, by its digest.

    `recent` gives those accepted since the base. They only help to say which files a gap is in.
    """

    def __init__(
        self,
        base: str,
        tree: Snapshot,
        proposals: Proposals,
        leaving: Callable[[str], Iterable[Packet]],
        recent: Callable[[], Iterable[Packet]],
    ) -> None:
        self._base, self._tree, self._proposals = Base(base, tree), tree, proposals
        self._commit = base
        self._leaving, self._recent = leaving, recent
        self.gaps = functools.cache(self._gaps)

    def outside_diff(self, head: Packet) -> tuple[str, ...]:
        state = trees.require_after_state(head, self._tree)
        end = head.inventory(state.inventory)
        changed = set(self._base.edits(end, end))
        for link in self._proposals.links(head):
            if link.after == state.inventory:
                changed &= link.hidden.union(self._base.edits(head.inventory(link.before), end))
        return tuple(sorted(changed))

    def _gaps(self, head: Packet) -> tuple[str, ...]:
        """The files that no accepted diff shows. `head` is accepted, and leaves the tree."""
        found = self._gaps_since(self._base, head)
        # Merging a branch that is behind the base brings in only what it changed since they parted.
        forks = (
            git_value(self._tree.root, "merge-base", "--all", self._commit, "HEAD") or ""
        ).split()
        if found and len(forks) == 1 and forks != [self._commit]:
            return self._gaps_since(Base(forks[0], self._tree), head)
        return found

    def _gaps_since(self, base: Base, head: Packet) -> tuple[str, ...]:
        end = trees.require_after_state(head, self._tree).inventory
        last = head.inventory(end)
        since_base = {end: base.edits(last, last)}
        links: list[AcceptedChange] = []
        # Walk back from the tree, so that each diff yields the bytes that check the one before it.
        states = [end]
        for state in states:
            for packet in itertools.chain([head] if state == end else [], self._leaving(state)):
                for link in (k for k in self._proposals.links(packet) if k.after == state):
                    links.append(link)
                    if link.before not in since_base:
                        before = packet.inventory(link.before)
                        since_base[link.before] = base.edits(before, last)
                        states.append(link.before)
                if not gaps(end, links, since_base):
                    return ()
        for packet in self._recent():
            links += (k for k in self._proposals.links(packet) if k.after not in since_base)
        return gaps(end, links, since_base)
