"""The gate: is this tree, byte for byte, what the reviewers accepted?"""

import functools
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from evidence.gate import trees
from evidence.gate.base import committed
from evidence.gate.proposals import Chains, Proposals
from evidence.gate.standards import SIGNERS, laxities, rewrites, unmeasured
from evidence.gate.store_contents import require_only_records
from evidence.history.baselines import believed, require_follows
from evidence.history.ledger import Ledger
from evidence.history.packets import OpenPacket
from evidence.history.project import CONTRACT, Project
from evidence.history.signers import Signers
from evidence.history.store import Store, visible
from evidence.model.codec import sha256
from evidence.model.contract import DEFAULT_CONTRACT
from evidence.model.errors import Refused
from evidence.model.ledger import Choice, Decision, Promotion
from evidence.model.results import ReviewState
from evidence.model.text import shown, some
from evidence.packet.containers import Zip
from evidence.packet.reading import Packet
from evidence.tree.inventory import inventory_file
from evidence.tree.snapshot import Snapshot
from evidence.trust import ancestry, policy
from evidence.trust.policy import Signed

_KEPT_OPEN = 16
_REVIEW_IT = "Make a packet with `evidence try --base REV`, have it accepted, commit .evidence/."


class Gate:
    def __init__(self, project: Project, signers: Signers, base: str | None) -> None:
        self._project, self._signers, self._base = project, signers, base
        self._store, self._contract = Store(project.store), project.contract()
        self._archived = functools.lru_cache(_KEPT_OPEN)(
            lambda id: OpenPacket.archived(id, project, signers)
        )
        # Many packets can leave one tree, and these read the archive for each.
        self._holds_on = functools.cache(self._standing_holds)
        self._adopted = functools.cache(lambda contract: any(self._adopts(contract)))
        self.proposals = Proposals(project.root, base)
        self._chains = functools.cache(
            lambda tree: Chains(
                str(base), tree, self.proposals, self._with_diff_to, self._newly_accepted
            )
        )
        self._at_base: set[Path] = set()
        if base:
            listed = committed(project.root, base, ".evidence/")
            self._at_base = {project.root / name for name in listed}
        self._require_whole_ledger()
        self.ledger = Ledger(self._store, signers)

    def accepted_packet(self, tree: Snapshot) -> OpenPacket:
        """An archived packet that leaves this tree and passes `require`: with no gap, if any."""
        archived, wanted = self._listings, inventory_file(tree.stored.inventory.digest)
        likely = [id for id, names in archived.items() if wanted in names]
        with_gap: OpenPacket | None = None
        refusals: list[Refused] = []
        nearest: tuple[int, str] | None = None
        for id in dict.fromkeys([*likely, *archived]):
            opened = self._archived(id)
            distance = trees.distance(opened.packet, tree)
            if distance == 0:
                try:
                    self.require(opened, tree)
                    if not (self._needs_diff(opened) and self._gaps(opened, tree)):
                        return opened
                    with_gap = with_gap or opened
                except Refused as refusal:
                    refusals.append(_about(f"Packet {id[:12]} leaves this tree.", refusal))
            elif distance is not None:
                nearest = min(nearest or (distance, id), (distance, id))
        if refusals:
            if with_gap:
                refusals.insert(0, self._gap_refusal(self._gaps(with_gap, tree)))
            raise Refused("\n".join(refusal.problem for refusal in refusals), refusals[0].mend)
        if with_gap:
            return with_gap
        if nearest is None:
            raise Refused(f"No packet in {self._store.archive} has an after state.", _REVIEW_IT)

        head = f"No archived packet leaves this tree. The nearest is {nearest[1][:12]}."
        raise _about(head, trees.mismatch(self._archived(nearest[1]).packet, tree))

    def require(self, opened: OpenPacket, tree: Snapshot | None) -> None:
        # 1. The packet has its approvals, under the stricter of the two contracts' review rules.
        standing = opened.standing(self.ledger)
        policy.require_accepted(opened.case(self.ledger), standing)
        # 2. It was judged no less strictly than the contract demands.
        self._require_strict(opened)
        # 3. Nobody holds the same content under another packet's name.
        if tree:
            self._require_no_hold(standing.decisions, self._holds_on(tree))
            # 4. It ran what the contract requires.
            if left_out := unmeasured(opened.packet, self._contract.rules):
                raise Refused(
                    f"The packet did not run what the contract requires: {some(left_out)}.",
                    "Run again without --suite and --only, and review that packet.",
                )
            # 5. Its diff is the change that it records.
            self.proposals.require_true(opened.packet)
            # 6. Its submodules are commits, which every clone can have.
            trees.require_clean_submodules(tree)

    def require_only_records(self) -> None:
        require_only_records(self.ledger, self._base, self._archived)

    def require_earned_authority(self, tree: Snapshot) -> None:
        """What will judge the next change has moved only with its approvals."""
        if self._base:
            self._require_shown(self._base, CONTRACT, tree)
            if self._signers.checked:
                self._require_shown(self._base, SIGNERS, tree)
                self._require_open_retirements()
        # No inventory covers the baselines, so each must follow from an accepted packet.
        files = self._store.read_baselines()
        for suite in sorted(files.keys() | self.ledger.promoted_suites()):
            believed(self.ledger, suite, files)
            # Not only the latest: a packet passes against whatever baseline came before it.
            latest = [tip.id for tip in self.ledger.latest_promotions(suite)]
            for id, promotion in self.ledger.promotions(suite).items():
                if (self._base or id in latest) and self._is_new(id) and not self.ledger.flaw(id):
                    try:
                        self._require_earned(id, promotion, suite)
                    except Refused as refusal:
                        head = f"The promotion {id[:12]} of `{suite}` doesn't hold."
                        raise _about(head, refusal) from None

    def require_no_gap(self, opened: OpenPacket, tree: Snapshot) -> tuple[str, ...]:
        """Accepted diffs lead from the base to this tree.

        A packet from `run` passes without them unless the contract says otherwise. The files that
        no accepted diff shows are then returned.
        """
        paths = self._gaps(opened, tree)
        if paths and self._needs_diff(opened):
            raise self._gap_refusal(paths)
        return paths

    def _gap_refusal(self, paths: Sequence[str]) -> Refused:
        head = "The accepted diffs don't lead from the base to this tree: there is a gap."
        lines = (f"not shown: {shown(path)}" for path in paths)
        return Refused("\n".join([head, *lines]), _REVIEW_IT.replace("REV", f"{self._base:.12}"))

    def outside_diff(self, opened: OpenPacket, tree: Snapshot) -> tuple[str, ...]:
        """Files with a change since the base that this packet's own diff doesn't show."""
        return self._chains(tree).outside_diff(opened.packet) if self._base else ()

    def _needs_diff(self, opened: OpenPacket) -> bool:
        return opened.packet.run.command == "try" or self._contract.rules.require_diff

    def _gaps(self, opened: OpenPacket, tree: Snapshot) -> tuple[str, ...]:
        return self._chains(tree).gaps(opened.packet) if self._base else ()

    def _with_diff_to(self, state: str) -> Iterator[Packet]:
        """The packets that count, and may hold a change that leaves this state."""
        for id, names in self._listings.items():
            likely = inventory_file(state) in names and any(n.endswith(".diff") for n in names)
            if likely and self._counts(opened := self._archived(id)):
                yield opened.packet

    def _newly_accepted(self) -> Iterator[Packet]:
        found = map(self._archived, self._newly_decided())
        return (opened.packet for opened in found if self._counts(opened))

    @functools.cached_property
    def _listings(self) -> dict[str, Collection[str]]:
        return {path.stem: _listing(path) for path in visible(self._store.archive, ".zip")}

    def _counts(self, opened: OpenPacket) -> bool:
        """Whether a packet is accepted, strict enough, and leaves no tree that is held."""
        try:
            self.require(opened, None)
            for state in trees.after_states(opened.packet):
                holds = self._holds_by_state.get(state.inventory, [])
                self._require_no_hold(opened.standing(self.ledger).decisions, holds)
        except Refused:
            return False
        return True

    @functools.cached_property
    def _holds_by_state(self) -> dict[str, list[Signed[Decision]]]:
        found: dict[str, list[Signed[Decision]]] = {}
        for other in map(self._archived, sorted(self._ever_held())):
            for state in trees.after_states(other.packet):
                found.setdefault(state.inventory, []).extend(other.standing(self.ledger).holds)
        return found

    def _newly_decided(self) -> list[str]:
        entries = self.ledger.history.items()
        return sorted(
            {b.packet for id, b in entries if isinstance(b, Decision) and self._is_new(id)}
        )

    def _require_whole_ledger(self) -> None:
        entries = (path for path in self._at_base if self._store.ledger in path.parents)
        gone = sorted(path for path in entries if path.name[0] != "." and not path.is_file())
        if gone:
            lines = (f"missing: {shown(str(p.relative_to(self._project.root)))}" for p in gone)
            raise Refused(
                "\n".join(["The tree lacks ledger entries that the base has.", *lines]),
                "Merge the base, or restore them from it: entries are never removed.",
            )

    def _require_strict(self, opened: OpenPacket) -> None:
        lax = list(laxities(opened.packet, self._contract.rules))
        if lax and not self._adopted(opened.packet.contract_data):
            raise Refused(
                f"The packet was made under a laxer contract: {'; '.join(lax)}.",
                "Judge the change with `evidence try --base REV`, which applies REV's contract.",
            )

    def _adopts(self, contract: bytes) -> Iterator[bool]:
        """For each change from our contract to that one: was it accepted under ours?"""
        for path in visible(self._store.archive, ".zip"):
            opened = self._archived(path.stem)
            packet = opened.packet
            if packet.contract_data != self._contract.data or packet.contract_data == contract:
                continue
            afters = {after or sha256(DEFAULT_CONTRACT) for _, after in rewrites(packet, CONTRACT)}
            if sha256(contract) in afters:
                yield opened.standing(self.ledger).state is ReviewState.ACCEPTED

    def _is_new(self, entry: str) -> bool:
        return self._store.ledger / self.ledger.history.name(entry) not in self._at_base

    def _require_shown(self, base: str, path: str, tree: Snapshot) -> None:
        """An old packet, or one with no diff, must not bring in a signer or a rule unseen."""
        data, entry = self._project.file_at(base, path), tree.stored.inventory.entries.get(path)
        change = None if data is None else sha256(data), entry.sha256 if entry else None
        # A checkout may convert the line ends of a file that nobody changed.
        if change[0] == change[1] or (data and change[1] == sha256(data.replace(b"\n", b"\r\n"))):
            return
        for opened in map(self._archived, self._newly_decided()):
            if change in rewrites(opened.packet, path) and any(
                path in link.shown for link in self.proposals.links(opened.packet)
            ):
                review = opened.standing(self.ledger)
                fresh = any(self._is_new(approval.id) for approval in review.approvals)
                if fresh and review.state is ReviewState.ACCEPTED:
                    return
        raise Refused(
            f"{path} differs from the base's, and no packet accepted since shows that change.",
            _REVIEW_IT,
        )

    def _require_open_retirements(self) -> None:
        """One reviewer signs a retirement, and it can void holds and promotions."""
        files = self._signers, Signers.of(self._store.root)
        history = self.ledger.history
        for found in (found for found in self.ledger.retired.ending if self._is_new(found.id)):
            key, head = found.body.key, f"The ledger's entry {found.id[:12]} retires"
            if all(file.serves(key) for file in files):
                raise Refused(
                    f"{head} {key}, and {SIGNERS} doesn't, so no reviewer was shown it.",
                    "Set that key's `valid-before` and have the change accepted, "
                    "or drop the entry from the branch.",
                )
            apart = history.keys() - ancestry.ancestors(history, [found.id])
            if any(history[id].signer == key and not self._is_new(id) for id in apart):
                raise Refused(
                    f"{head} {key}, and would void what that key signed in the base.",
                    "Retire the key again, on a new branch from the base.",
                )

    def _require_no_hold(
        self, decisions: Sequence[Signed[Decision]], holds: Sequence[Signed[Decision]]
    ) -> None:
        """A reviewer lifts their hold on another packet by accepting this one afterwards."""
        for hold in holds:
            own = [d.id for d in decisions if d.signer.identities & hold.signer.identities]
            if hold.id in ancestry.latest(self.ledger.history, [hold.id, *own]):
                raise Refused(
                    f"Packet {hold.body.packet[:12]} leaves the same tree, and has a standing "
                    f"{hold.body.decision} by {hold.signer.name}.",
                    "That reviewer lifts it by accepting either packet.",
                )

    def _standing_holds(self, tree: Snapshot) -> list[Signed[Decision]]:
        found = []
        for other in map(self._archived, sorted(self._ever_held())):
            holds = other.standing(self.ledger).holds
            if holds and trees.distance(other.packet, tree) == 0:
                found += holds
        return found

    def _ever_held(self) -> set[str]:
        """Less those whose archive the base had already lost."""
        return {
            body.packet
            for entry, body in self.ledger.history.items()
            if isinstance(body, Decision) and body.decision is not Choice.ACCEPT
            if (archive := self._store.archive_file(body.packet)).exists()
            or archive in self._at_base
            or self._is_new(entry)
        }

    def _require_earned(self, id: str, promotion: Promotion, suite: str) -> None:
        opened, ledger = self._archived(promotion.packet), self.ledger
        # What was decided after the promotion doesn't undo it.
        earlier = ancestry.ancestors(ledger.history, [id])
        seen = [found for found in ledger.about(promotion.packet, Decision) if found.id in earlier]
        case = opened.case(ledger)
        policy.require_accepted(case, policy.standing(case, seen, ledger.history))
        if self._base:
            self._require_strict(opened)
        # A promotion that a retirement voided later was the baseline for those made meanwhile.
        claimed = {e: body for e, body in ledger.promotions(suite).items() if e in earlier}
        tips = {tip.id for tip in ledger.latest_promotions(suite, earlier)}
        replaceable = policy.in_force(suite, (claimed[tip] for tip in tips))
        for tip in ancestry.latest(ledger.history, claimed):
            if not self._base or not self._is_new(tip):
                replaceable.add(claimed[tip].baselines[suite].after)
        require_follows(opened.packet, promotion, suite, replaceable)


def _listing(archive: Path) -> Collection[str]:
    """An archive's inventories and diffs. Unverified, so they only say which packets to read."""
    try:
        names = Zip(archive).listing().sizes if archive.is_file() else {}
    except (Refused, OSError):
        return ()
    return {name for name in names if name.startswith("inventories/") or name.endswith(".diff")}


def _about(head: str, refusal: Refused) -> Refused:
    return Refused(f"{head}\n{refusal.problem}", refusal.mend)
