"""`evidence sign`."""

from pathlib import Path

from evidence.gate import trees
from evidence.history.keys import Role, signing_key
from evidence.history.ledger import Ledger
from evidence.history.packets import OpenPacket
from evidence.history.project import Project, StrPath
from evidence.model.errors import Refused
from evidence.model.results import PacketView
from evidence.model.text import some
from evidence.packet.reading import Packet
from evidence.packet.writing import PacketWriter

_RUN_AGAIN = "Run the suites on a clean checkout of this commit, and sign that packet."


def sign(
    packet: StrPath | None = None,
    *,
    key: StrPath | None = None,
    out_dir: StrPath | None = None,
    project: StrPath | None = None,
) -> PacketView:
    """Write a copy of a packet from `run`, signed with a run key that its suites never met.

    The packet must be intact, and of this project's files and contract. Nothing is measured again.
    """
    found = Project.find(project)
    opened = OpenPacket.find(packet, found)
    measured, folder = opened.packet, found.output_folder(out_dir)
    _require_of_project(measured, found)
    signing = signing_key(Role.RUN, Path(key) if key else None)
    ledger = Ledger(opened.store, opened.signers, lazy=True)
    opened.signers.require(ledger.identify(signing.public, Role.RUN), Role.RUN, "The key")
    with PacketWriter(folder) as writer:
        for name in measured.names:
            writer.add(name, measured.read(name))
        path = writer.seal(signing.sign)
    signed = OpenPacket.find(path, found)
    return signed.view(signed.ledger())


def _require_of_project(packet: Packet, project: Project) -> None:
    if packet.run.is_try:
        raise Refused(
            "A packet from `evidence try` is not signed again: the checkout can't bear out its "
            "base or its authors.",
            "Repeat the `try` with a listed key.",
        )
    if packet.run.version == 1:
        raise Refused("The packet has format 1, which this release doesn't write.", _RUN_AGAIN)
    if packet.contract_data != project.contract().data:
        raise Refused("The packet was made under another contract than the project's.", _RUN_AGAIN)
    measured = trees.AfterState(packet.run.source.inventory)
    if paths := trees.differences(packet, measured, trees.read_tree(project.root, packet.path)):
        differing = some([f"{path} ({how})" for path, how in paths.items()])
        raise Refused(f"The packet measured other files than these: {differing}.", _RUN_AGAIN)
