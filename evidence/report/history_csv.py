"""`evidence log --csv`: one row for each run, decision, promotion and retirement."""

import csv
import io
from collections.abc import Iterator

from evidence.model.log import History, LoggedDecision, LoggedPacket
from evidence.model.text import shown
from evidence.report import inert
from evidence.report.history import Step, moves, newest_first, steps

COLUMNS = (
    *("packet", "suites", "status", "review", "commit", "event", "time", "signer", "weight"),
    *("reason", "notes", "waived", "baselines", "retired_key", "entry", "self_reviewed"),
)


def render(history: History) -> bytes:
    text = io.StringIO()
    # Quoted throughout, for spreadsheets that also split on `;`.
    writer = csv.DictWriter(text, COLUMNS, quoting=csv.QUOTE_ALL)
    writer.writeheader()
    for row in _rows(history):
        row["self_reviewed"] = str(history.self_reviewed).lower()
        writer.writerow({column: _inert(cell) for column, cell in row.items()})
    return text.getvalue().encode()


def _inert(cell: str) -> str:
    """A spreadsheet runs a cell that starts like a formula."""
    risky = cell.startswith(("\t", "\r")) or cell.lstrip().startswith(("=", "+", "-", "@"))
    return "'" * risky + inert.line(shown(cell))


def _rows(history: History) -> Iterator[dict[str, str]]:
    for item in newest_first(history):
        if isinstance(item, LoggedPacket):
            yield from _packet(item)
        else:
            yield _step("retire", item.signer, item) | {
                "retired_key": item.key,
                "notes": item.notes,
            }


def _packet(packet: LoggedPacket) -> Iterator[dict[str, str]]:
    shared = {
        "packet": packet.id,
        "suites": " ".join(packet.suites),
        "status": packet.status,
        "review": packet.review,
        "commit": packet.source.commit or "",
    }
    yield shared | {"event": packet.command, "time": packet.started, "signer": packet.signer}
    for step in steps(packet):
        if isinstance(step, LoggedDecision):
            said = {"notes": step.notes, "waived": " ".join(step.waived)}
            yield shared | _step(step.decision, step.reviewer, step) | said
        else:
            yield shared | _step("promote", step.promoter, step) | {"baselines": moves(step)}


def _step(event: str, signer: str, step: Step) -> dict[str, str]:
    return {
        "event": event,
        "time": step.time,
        "signer": signer,
        "weight": step.weight,
        "reason": step.reason or "",
        "entry": step.entry,
    }
