"""Random reviews of two pull requests: the gate passes exactly when a plain model of it does."""

import random
from dataclasses import dataclass

import pytest
from gating import Repository

import evidence

NAMES = {"first": "FIRST", "second": "2+second@users.noreply.github.com"}


@dataclass(eq=False)
class Proposal:
    path: object
    text: str
    number: int
    authors: set


def latest(decisions, wanted):
    return {by: choice for packet, by, choice in decisions if wanted(packet)}


def holders(packet, decisions):
    views = (
        latest(decisions, lambda other: other is packet),
        latest(decisions, lambda other: other.number == packet.number),
    )
    return {by for view in views for by, choice in view.items() if choice != "accept"}


def model(packet, decisions):
    own = latest(decisions, lambda other: other is packet)
    if holders(packet, decisions):
        return "held"
    return "passed" if own.keys() - packet.authors else "unapproved"


@pytest.mark.parametrize("seed", [0, 1])
def test_the_gate_agrees_with_the_model(tmp_path, seed):
    chance, repo = random.Random(seed), Repository(tmp_path / "project").branch(*NAMES)
    packets, decisions, seen = [], [], set()
    for number, authors in [(1, set()), (1, {"first"}), (2, {"second"}), (2, set())]:
        repo.write({"a.txt": (text := f"{len(packets)}\n")})
        path = repo.propose(pr_number=number, authors=[NAMES[name] for name in authors])
        packets.append(Proposal(path, text, number, authors))
    for _ in range(14):
        packet, by = chance.choice(packets), chance.choice(list(NAMES))
        choice = chance.choice(["accept"] * 4 + ["defer", "reject"])
        if choice == "accept" and by in packet.authors - holders(packet, decisions):
            with pytest.raises(evidence.Refused, match="is an author"):
                repo.decide(packet.path, choice, by=by)
        else:
            repo.decide(packet.path, choice, by=by)
            decisions.append((packet, by, choice))
        for judged in (other for other in packets if other.number == packet.number):
            repo.write({"a.txt": judged.text})
            try:
                said = repo.gate(judged.path) and "passed"
            except evidence.Refused as refusal:
                said = "unapproved" if "is not accepted" in refusal.problem else "held"
            assert said == model(judged, decisions), decisions
            seen.add(said)
    assert seen == {"passed", "held", "unapproved"}
