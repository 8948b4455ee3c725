import attrs

from evidence.api.answers import answers_of, first_diffs
from evidence.api.packets import open_packet
from evidence.api.project import Project, StrPath
from evidence.model.results import PacketView


def show(packet: StrPath | None = None, *, project: StrPath | None = None) -> PacketView:
    """A packet's records and review. One that is not intact is refused."""
    found, view = open_packet(packet, Project.find(project))
    diffs = first_diffs(view.records, lambda record: answers_of(found, record))
    return attrs.evolve(view, answer_diffs=diffs)
