from evidence.api.packets import Opened
from evidence.api.project import Project, StrPath
from evidence.authority.keys import Role
from evidence.model.results import Verified


def verify(
    packet: StrPath | None = None,
    *,
    project: StrPath | None = None,
    signers: StrPath | None = None,
) -> Verified:
    """Check that a packet is intact and, where signers are listed, from one of them.

    A packet of a failed run verifies too. One that doesn't raises `Refused`.
    """
    opened = Opened.find(packet, Project.find(project), signers)
    opened.signers.require(opened.runner, Role.RUN, "The packet's key")
    return Verified(view=opened.view(opened.ledger()), files=len(opened.packet.names))
