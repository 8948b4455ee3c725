"""`evidence apply`."""

from evidence.api import reports
from evidence.applying.change import PacketChange
from evidence.gate.facts import GateRun
from evidence.history.ledger import include_exported_entries
from evidence.history.packets import OpenPacket
from evidence.history.project import Project, StrPath
from evidence.history.signers import Signers
from evidence.kinds.change.details import ChangeDetails
from evidence.model.errors import InvalidInput, Refused
from evidence.model.findings import Outcome
from evidence.model.records import Record
from evidence.model.results import Applied, PacketView
from evidence.model.text import some
from evidence.report.model import Report
from evidence.report.wording import packet_name


def apply(
    packet: StrPath | None = None, *, scenario: str | None = None, project: StrPath | None = None
) -> Applied:
    """Apply an accepted packet's diff to the project's files, all of it or none.

    Raises `Refused` unless the packet is intact and accepted, the tree is the one that the change
    was judged on, and the result is the one that was accepted. A change that is already applied
    is left as it is. `scenario` chooses among the changes of a packet from `run`.
    """
    found = Project.find(project)
    allowed = Signers.of(found.store)
    gate = GateRun(found, allowed, None)
    opened = OpenPacket.find(packet, found, allowed)
    include_exported_entries(gate.ledger, opened.packet)
    gate.check(opened, None)
    view = opened.view(gate.ledger)
    record, change = change_to_apply(opened, view, scenario)
    wrote = change.apply()
    return Applied(
        view=view,
        scenario=record.name,
        tree=change.root,
        files=change.paths,
        already_applied=not wrote,
        left_out=change.left_out,
    )


def change_to_apply(
    opened: OpenPacket, view: PacketView, scenario: str | None
) -> tuple[Record, PacketChange]:
    root = opened.project.root
    record, source = _chosen(view, scenario)
    change = PacketChange(opened.packet, record, root, source)
    if not change.root.is_relative_to(root):
        raise Refused(
            f"{record.name} changes {change.root}, which is outside the project.",
            "Try the change in that folder, and apply it there.",
        )
    return record, change


def _chosen(view: PacketView, scenario: str | None) -> tuple[Record, str]:
    """The change to apply, and the folder that it was made to."""
    records = view.records
    if scenario is not None:
        records = (reports.find_record(Report.of(view), scenario).stored,)
    changes = [
        (record, record.details.source)
        for record in records
        if isinstance(record.details, ChangeDetails) and record.is_scenario
        if record.expected is Outcome.CLEAN and record.writes and "after" in record.inventories
    ]
    changes = [change for change in changes if change[1] == "."] or changes
    if len(changes) > 1:
        names = some([record.name for record, _ in changes], 10)
        raise InvalidInput(
            f"The packet has {len(changes):,} changes.", f"Choose one with --scenario: {names}."
        )
    if not changes:
        holder = "The packet" if scenario is None else records[0].name
        raise InvalidInput(
            f"{holder} has no change to apply: none that changed a file and was meant to pass.",
            f"`evidence show {packet_name(view)}` says what happened.",
        )
    return changes[0]
