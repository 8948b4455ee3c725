"""Random pushes, rebases and decisions: the gate passes exactly when a plain model of it does."""

import random
import sys

from gating import Repository

import evidence

REVIEWERS = ("first", "second")
SEED = 0
BODY = "def pay():\n    return {}\n\n\ndef refund():\n    return {}\n"
PROOF = [sys.executable, "-SBc", "import m"]
EDITS = [(1, 0), (0, 1), (2, 0)]
"""The first two are equal edits in different functions."""


def model(packet, decisions):
    """Someone's last word on these edits approves them for these authors, and nobody's holds."""
    edit, authors = packet
    approved = False
    for reviewer in REVIEWERS:
        said = [(on, choice) for on, by, choice in decisions if by == reviewer and on[0] == edit]
        if said and said[-1][1] != "accept":
            return "held"
        while said and said[-1][1] == "accept":
            approved |= said.pop()[0][1] == authors
    # Every version edits one file, so a hold on any stands until its reviewer accepts another.
    last_words = {by: choice for _, by, choice in decisions}
    if approved and set(last_words.values()) != {"accept"}:
        return "held"
    return "passed" if approved else "unreviewed"


def test_the_gate_agrees_with_the_model(tmp_path):
    pick, repo = random.Random(SEED), Repository(tmp_path / "project")
    repo.write({"m.py": BODY.format(0, 0)})
    repo.branch(*REVIEWERS, contract="version = 1\n[review]\ncarry = true\n")
    packets, decisions, seen = [], [], []
    for push in range(7):
        # Main moves, and the branch is made again on top of it.
        top = "# main\n\n" * push
        repo.git("checkout", "-qf", "main")
        repo.write({"m.py": top + BODY.format(0, 0)})
        repo.git("commit", "-qm", "main", "--allow-empty", "m.py")
        repo.git("checkout", "-qB", "topic")
        edit, author = pick.choices(EDITS, [4, 2, 1])[0], pick.choices("ab", [4, 1])[0]
        repo.write({"m.py": top + BODY.format(*edit)})
        packets.append((fresh := repo.propose(authors=[author], proofs=[PROOF]), (edit, author)))
        for _ in range(2):
            try:
                view = repo.gate(fresh).view
                said = "passed"
            except evidence.Refused:
                view = evidence.show(fresh, project=repo.root)
                said = "unreviewed" if view.review == "review_required" else "held"
            seen.append((said, any(made.carried_from for made in view.decisions)))
            assert said == model((edit, author), decisions), (packets, decisions)
            if pick.random() < 0.6:
                (path, on), by = pick.choice(packets[-2:]), pick.choice(REVIEWERS)
                [choice] = pick.choices(["accept", "defer", "reject"], [5, 1, 1])
                repo.decide(path, choice, by=by)
                decisions.append((on, by, choice))
    assert {("passed", True), ("held", True), ("unreviewed", False)} <= set(seen)
