"""Random histories: the gate passes exactly when a plain model of it does."""

import random
from dataclasses import dataclass, field

import pytest
from gating import Repository
from support import sh

import evidence

FILES = ("a.txt", "b.txt", "c.txt")
REVIEWERS = ("first", "second")
CONTRACT = "version = 1\nrequire_diff = true\n[review]\napprovals = 2\n"


@dataclass(eq=False)
class Proposal:
    path: object
    before: dict
    after: dict
    decisions: dict = field(default_factory=dict)
    """By reviewer, the latest: when, and which."""


def counts(packet, packets):
    """All accepted it, each of them after any hold of theirs on the same tree."""
    accepted = {by: at for by, (at, choice) in packet.decisions.items() if choice == "accept"}
    return len(accepted) == len(REVIEWERS) and all(
        choice == "accept" or at < accepted[by]
        for other in packets
        if other.after == packet.after
        for by, (at, choice) in other.decisions.items()
    )


def model(base, tree, packets):
    """Every byte that differs from the base lies in a series of accepted diffs."""
    good = [packet for packet in packets if counts(packet, packets)]
    reached = [base]
    for state in reached:
        reached += [p.after for p in good if p.before == state and p.after not in reached]
    return tree in reached and any(packet.after == tree for packet in good)


class History:
    def __init__(self, root, seed):
        self.random, self.repo, self.clock = random.Random(seed), Repository(root), 0
        self.packets, self.states = {}, {}
        self.repo.suite("s", [{"id": "one", "command": ["true"]}], kind="command")
        self.repo.branch(*REVIEWERS, contract=CONTRACT)
        self.repo.git("checkout", "-q", ".")
        self.commit()
        self.base = self.tree()

    def tree(self):
        paths = (self.repo.root / name for name in FILES)
        return {p.name: (p.read_text(), p.stat().st_mode & 0o100) for p in paths if p.exists()}

    def script(self):
        self.clock += 1
        name = self.random.choice(FILES)
        forms = [f"echo {self.clock} >> {name}"] * 3
        if name in self.tree():
            forms += [f"rm {name}", f"echo {self.clock} >> {name}; chmod +x {name}"]
        return self.random.choice(forms)

    def edit(self, script=None):
        self.repo.git("-c", f"alias.do=!{script or self.script()}", "do")

    def commit(self):
        self.states[self.repo.commit()] = self.tree()

    def made(self, path, before):
        packet = self.packets[path] = Proposal(path, before, self.tree())
        for reviewer in REVIEWERS:
            if self.random.random() < 0.9:
                self.decide(packet, reviewer, "accept")

    def try_from_a_commit(self):
        commit = self.random.choice(list(self.states)[-3:])
        self.edit()
        if self.states[commit] != self.tree():
            self.made(self.repo.propose(base=commit), self.states[commit])

    def try_from_main(self):
        if self.base != self.tree():
            self.made(self.repo.propose(), self.base)

    def try_a_command(self):
        before, script = self.tree(), self.script()
        path = self.repo.propose(base=None, command=sh(script))
        self.edit(script)
        self.made(path, before)

    def run(self):
        self.made(self.repo.run(key=self.repo.key("runner")).packet, self.tree())

    def decide(self, packet=None, reviewer=None, choice=None):
        if self.packets:
            packet = packet or self.random.choice(list(self.packets.values())[-3:])
            reviewer = reviewer or self.random.choice(REVIEWERS)
            choice = choice or self.random.choice(["accept", "defer", "reject"])
            self.repo.decide(packet.path, choice, by=reviewer)
            self.clock += 1
            packet.decisions[reviewer] = self.clock, choice

    def land(self):
        self.commit()
        self.repo.git("branch", "-f", "main")
        self.base = self.tree()

    def merge_a_moved_main(self):
        self.commit()
        self.repo.git("checkout", "-q", "main")
        self.edit()
        self.commit()
        self.base = self.tree()
        self.repo.git("checkout", "-q", "topic")
        self.edit("git merge -q -X ours -m merge main || git add -A")
        self.commit()

    def gate(self):
        try:
            assert self.repo.gate().unshown == ()
        except evidence.Refused as refusal:
            return "gap" if "there is a gap" in refusal.problem else "refused"
        return "passed"


STEPS = {
    History.edit: 2,
    History.commit: 2,
    History.try_from_a_commit: 3,
    History.try_from_main: 2,
    History.try_a_command: 4,
    History.run: 2,
    History.decide: 2,
    History.land: 1,
    History.merge_a_moved_main: 1,
}


@pytest.mark.parametrize("seed", [0, 1])
def test_the_gate_agrees_with_the_model(tmp_path, seed):
    history, seen = History(tmp_path / "project", seed), []
    steps = [step for step, times in STEPS.items() for _ in range(times)]
    history.random.shuffle(steps)
    for step in steps:
        step(history)
        seen.append((step.__name__, said := history.gate()))
        expected = model(history.base, history.tree(), list(history.packets.values()))
        assert (said == "passed") == expected, seen
    assert {said for _, said in seen} == {"passed", "gap", "refused"}
