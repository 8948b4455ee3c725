from pathlib import Path

from evidence.api import trees
from evidence.api.packets import Opened
from evidence.api.project import Project, StrPath
from evidence.authority.keys import Role
from evidence.model.results import Verified


def verify(
    packet: StrPath | None = None,
    *,
    project: StrPath | None = None,
    signers: StrPath | None = None,
    tree: StrPath | None = None,
) -> Verified:
    """Check that a packet is intact and, where signers are listed, from one of them.

    With `tree`, also that this folder is in the packet's after state.
    A packet of a failed run verifies too. One that doesn't raises `Refused`.
    """
    opened = Opened.find(packet, Project.find(project), signers)
    opened.signers.require(opened.runner, Role.RUN, "The packet's key")
    view, root = opened.view(opened.ledger()), None
    if tree is not None:
        snapshot = trees.read_tree(Path(tree), opened.packet.path)
        trees.require_after_state(opened.packet, snapshot)
        root = snapshot.root
    return Verified(view=view, files=len(opened.packet.names), tree=root)
