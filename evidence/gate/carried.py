"""Finds the approval that was carried to a commit, once the rebased packet is gone.

That packet is made in CI and seldom archived. Git's own diff stands in for it here, so this shows
that the edits were accepted, and not that the proofs passed again.
"""

import functools
from collections.abc import Iterator

from evidence.history.ledger import Ledger
from evidence.history.packets import OpenPacket
from evidence.history.project import STORE, Project
from evidence.languages.places import places_of
from evidence.model.hunks import Places
from evidence.packet.hunks import edits_digest, hunks_of
from evidence.tree.git import git
from evidence.trust import carry

_DIFF = ("diff-tree", "-r", "-U3", "--binary", "--full-index", "--no-renames", "--relative")


def with_same_edits(
    project: Project, ledger: Ledger, base: str, commit: str
) -> Iterator[OpenPacket]:
    """The archived packets that make the edits from `base` to `commit`, in the same places.

    There are none unless the project's contract lets decisions carry.
    """
    if not project.contract().rules.review.carry:
        return
    root = project.root
    rules = (f"{STORE}/allowed_signers",), (".", f":(exclude){STORE}")
    hunks = hunks_of(b"".join(git(root, *_DIFF, base, commit, "--", *paths) for paths in rules))

    def versions(path: str) -> tuple[bytes, bytes]:
        before, after = (git(root, "cat-file", "blob", f"{at}:./{path}") for at in (base, commit))
        return before, after

    @functools.cache
    def places() -> Places:
        return places_of(hunks, versions)

    for id in sorted({found.body.packet for found in ledger.on_edits(edits_digest(hunks))}):
        opened = OpenPacket.archived(id, project, ledger.signers)
        if opened.change and not carry.displaced(opened.change, hunks, places().places):
            yield opened
