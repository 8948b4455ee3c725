from evidence.api.packets import open_packet
from evidence.api.project import Project, StrPath
from evidence.model.results import PacketView


def show(packet: StrPath | None = None, *, project: StrPath | None = None) -> PacketView:
    """A packet's records and review. One that is not intact is refused."""
    return open_packet(packet, Project.find(project))[1]
