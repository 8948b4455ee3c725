"""Finds the holds that a branch brings, in its ledger and in its commits since the base."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from evidence.history.entries import author, body_of
from evidence.history.keys import Role
from evidence.history.ledger import Ledger
from evidence.history.packets import OpenPacket
from evidence.history.project import STORE
from evidence.model.errors import InvalidInput, Refused
from evidence.model.ledger import Choice, Decision
from evidence.packet.envelope import Envelope
from evidence.tree.git import git, read_blobs
from evidence.trust.holds import DroppedHold
from evidence.trust.policy import Signed, counts

_COMMIT = re.compile("[0-9a-f]{40,64}")
_ADDED = re.compile(r":\d+ 100\d+ \w+ (\w+) A\t(.*/decision-([0-9a-f]{64})[-0-9a-f]*\.json)")


def held_pull_requests(ledger: Ledger, entries: Iterable[str]) -> Iterator[list[Signed[Decision]]]:
    """All the decisions on each pull request that one of these entries defers or rejects."""
    numbers = {
        body.pr_number
        for entry in entries
        if isinstance(body := ledger.history[entry], Decision)
        and body.decision is not Choice.ACCEPT
        and body.pr_number
    }
    return map(ledger.on_pull_request, sorted(numbers))


def on_same_files(
    opened: OpenPacket, ledger: Ledger, entries: Iterable[str]
) -> list[Signed[Decision]]:
    """The holds among these entries that name no pull request, and the acceptances that lift them.

    With no number, a change is known by its files: a packet from `try` that edits one of those
    that `opened` edits is taken for an earlier version of it.
    """
    bodies = {
        entry: body
        for entry in entries
        if isinstance(body := ledger.history[entry], Decision) and body.edits
        if body.decision is Choice.ACCEPT or not body.pr_number
    }
    if all(body.decision is Choice.ACCEPT for body in bodies.values()):
        return []
    return [
        found
        for id in sorted({body.packet for body in bodies.values()})
        if (earlier := opened.earlier(id)) and earlier.paths & opened.paths
        for found in ledger.about(id, Decision)
        if found.id in bodies
    ]


def dropped_holds(root: Path, base: str, ledger: Ledger) -> Iterator[DroppedHold]:
    """The holds that a commit since `base` added, that would count, and that the ledger lacks."""
    lost = [
        (commit, blob, path)
        for commit, blob, path, entry in _added_decisions(root, base)
        if entry not in ledger.history
    ]
    blobs = read_blobs(root, [blob for _, blob, _ in lost])
    for (commit, _, path), data in zip(lost, blobs, strict=True):
        try:
            envelope = Envelope.parse(data, path)
            body = body_of(envelope)
            signer = ledger.identify(author(envelope, body), Role.REVIEW)
        except (Refused, InvalidInput):
            continue  # It was nobody's decision, and deleting it was the mend.
        if isinstance(body, Decision) and body.decision is not Choice.ACCEPT:
            hold = Signed(envelope.id, body, signer)
            if counts(hold, ledger.signers.checked):
                yield DroppedHold(hold, path, commit)


def _added_decisions(root: Path, base: str) -> Iterator[tuple[str, str, str, str]]:
    """The commit, blob, path and entry id of each."""
    # Without --full-history, git would pass over the side of a merge whose ledger was discarded.
    walk = ("rev-list", "--full-history", "--ignore-missing", "HEAD", f"^{base}")
    if not (commits := git(root, *walk, "--", f"{STORE}/ledger")):
        return
    options = ("--stdin", "-r", "-m", "--root", "--relative", "--no-renames", "--diff-filter=A")
    listing = git(root, "diff-tree", *options, "--", f"{STORE}/ledger", stdin=commits)
    commit = ""
    for line in os.fsdecode(listing).splitlines():
        if _COMMIT.fullmatch(line):
            commit = line
        elif added := _ADDED.fullmatch(line):
            yield commit, added[1], added[2], added[3]
