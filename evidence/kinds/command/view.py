"""What the reports say about a command's scenario."""

import io
import json

from evidence.kinds.command.details import CommandDetails
from evidence.model.cases import FAILED, LISTING, Cases, part_of, status_of
from evidence.model.display import (
    Attachments,
    Description,
    DisplayTable,
    KindView,
    ReadFile,
    TableCell,
    TableRow,
)
from evidence.model.records import Record
from evidence.rules.cases import changes_of

_ROWS = 50


def _describe(record: Record) -> Description:
    details = record.details
    if not isinstance(details, CommandDetails):
        return Description()
    facts = [("Question", details.question), ("Fixture", details.fixture or "")]
    if cases := details.cases:
        counts = (f"{count:,} {status}" for status, count in cases.counts.items() if count)
        facts.append(("Cases", ", ".join(counts)))
    return Description(facts=facts, answer_keys=("preview",))


def _attachments(record: Record, read: ReadFile) -> Attachments:
    """A table of the cases that moved or fail, the gravest first."""
    now = record.details.cases
    if now is None or record.is_control:
        return Attachments()
    then = record.baseline.cases if record.baseline else None
    moved = changes_of(record, record.baseline)
    groups = {"fails": tuple(now.ids(FAILED))}
    if moved:
        groups = {
            "broke": moved.broke,
            "gone": moved.gone,
            "mended": moved.mended,
            "new": (*moved.new_failing, *moved.new),
            "scored lower": moved.score_fell,
            "scored higher": moved.score_rose,
            "answered otherwise": moved.answer_changed,
            "still fails": groups["fails"],
        }
    listed: set[str] = set()
    for change, ids in groups.items():
        groups[change] = tuple(id for id in dict.fromkeys(ids) if id not in listed)
        listed.update(ids)
    shown = {id for ids in groups.values() for id in ids[:_ROWS]}
    answers = _answers(read(f"{record.folder}/{LISTING}") or b"", shown) if shown else {}
    rows = []
    for change, ids in groups.items():
        for id in ids[:_ROWS]:
            cells = (TableCell(id, "code"), TableCell(change), _result(then, id), _result(now, id))
            rows.append(TableRow((*cells, TableCell(answers.get(id, "")))))
        if more := len(ids[_ROWS:]):
            rows.append(TableRow([TableCell(f"{change}: {more:,} more, which `--json` lists")]))
    columns = ("Case", "Change", "Baseline", "Now", "Answer")
    return Attachments([DisplayTable("Cases", columns, rows)] if rows else ())


def _result(cases: Cases | None, id: str) -> TableCell:
    line = cases.results.get(id, "") if cases else ""
    score = part_of(line, "score")
    return TableCell(status_of(line), "result" if line else "plain", score and f"score {score}")


def _answers(listing: bytes, ids: set[str]) -> dict[str, str]:
    try:
        entries = map(json.loads, io.BytesIO(listing))
        return {one["id"]: str(one.get("answer", "")) for one in entries if one["id"] in ids}
    except (ValueError, TypeError, KeyError):
        return dict.fromkeys(ids, f"({LISTING} can't be read)")


VIEW = KindView(attachments=_attachments, describe=_describe)
