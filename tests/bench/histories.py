"""Synthetic projects with a long history of reviews.

The commands would take an hour to make one. So the first packet is theirs, and each later one is
a real run's, signed again under another pull request's number. `audit` passes the result.
"""

import shutil
import subprocess

import workloads
from attrs import evolve
from timing import EVIDENCE

import evidence
from evidence.history.entries import Entries, file_name, sign_entry
from evidence.history.keys import Role, signing_key
from evidence.history.store import Store
from evidence.kinds import KINDS
from evidence.model.codec import dump, sha256
from evidence.model.ledger import Move
from evidence.packet.envelope import Statement, seal
from evidence.packet.reading import read_packet
from evidence.packet.writing import zip_packet
from evidence.trust.promotions import baseline_of


def histories(folder, sizes, promote_every):
    """A project at each of these numbers of accepted packets. Its signers are listed."""
    history, roots = _History(workloads.echoes(folder / "growing", 1)), []
    for number in range(1, max(sizes) + 1):
        if number > 1:
            history.add(number, promoted=(number - 1) % promote_every == 0)
        if number in sizes:
            roots.append(shutil.copytree(history.root, folder / str(number), symlinks=True))
    return roots


class _History:
    def __init__(self, root):
        self.root, self.store = root, Store(root / ".evidence")
        for role in Role:
            add = [EVIDENCE, "signers", "add", f"{role.word}@example.invalid", "--role", role.word]
            subprocess.run(add, cwd=root, check=True, capture_output=True)
        self.keys = {role: signing_key(role) for role in Role}
        evidence.run(project=root, isolation="copy")
        decided = evidence.review(decision="accept", project=root).decision.entry
        self.head = self.promoted = evidence.promote(project=root).entry
        entries = Entries(self.store)
        self.decision, self.promotion = entries[decided], entries[self.head]
        self.packet = _read(evidence.run(project=root, isolation="copy").packet)

    def add(self, number, promoted):
        baseline = self.store.baseline_file("echo")
        before = sha256(baseline.read_bytes())
        packet = self._packet(number, before)
        zip_packet(packet, self.store.archive_file(packet.id))
        self._append(self.decision, packet=packet.id)
        if promoted:
            baseline.write_bytes(baseline_of(packet, packet.run.suites[0]))
            self._append(
                self.promotion,
                packet=packet.id,
                baselines={"echo": self._move(before, sha256(baseline.read_bytes()))},
                approvals=(self.head,),
            )
            self.promoted = self.head

    def _move(self, before, after):
        return Move(before=before, after=after, supersedes=(self.promoted,))

    def _packet(self, number, baseline):
        run, folder = self.packet.run, self.packet.path
        suite = evolve(run.suites[0], baseline=baseline)
        data = dump(evolve(run, source=evolve(run.source, pr_number=number), suites=(suite,)))
        statement = Statement.parse(self.packet.envelope.payload, "the packet")
        statement.subjects["run.json"] = sha256(data)
        (folder / "run.json").write_bytes(data)
        (folder / "envelope.json").write_bytes(seal(statement.data, self.keys[Role.RUN].sign))
        return _read(folder)

    def _append(self, like, **changes):
        body = evolve(like, parents=(self.head,), **changes)
        envelope = sign_entry(body, self.keys[Role.REVIEW])
        (self.store.ledger / file_name(envelope.id, body)).write_bytes(envelope.data)
        self.head = envelope.id


def _read(folder):
    return read_packet(folder, KINDS, lambda envelope: None)[0]
