from evidence.api.arguments import StrPath
from evidence.api.packets import Opened
from evidence.api.project import Project
from evidence.authority.carried import count_carried
from evidence.model.results import PacketView


def show(
    packet: StrPath | None = None, *, html: StrPath | None = None, project: StrPath | None = None
) -> PacketView:
    """A packet's records and review, also as a page in the file `html`.

    A packet that is not intact is refused.
    """
    opened = Opened.find(packet, Project.find(project))
    ledger = opened.ledger()
    count_carried(ledger, opened.packet)
    view = opened.view(ledger)
    if html is not None:
        from evidence.api import pages

        pages.write(html, pages.verified_page(opened, ledger, view), opened.project)
    return view
