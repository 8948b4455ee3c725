"""What `--json` prints. Keys may be added, but never renamed or removed."""

import shlex
from collections.abc import Iterable

import attrs

from evidence.model.codec import Table, converter
from evidence.model.comparison import SECTIONS, Comparison
from evidence.model.records import Record
from evidence.model.results import Applied, PacketView, PinUpdate, Promoted, Reviewed, Verified
from evidence.report.model import Report
from evidence.report.records import ReportedRecord
from evidence.rules.cases import changes_of
from evidence.rules.metric_rows import metric_rows
from evidence.trust.waivers import finding_ids

_plain = converter.unstructure


def _header(view: PacketView) -> Table:
    report = Report.of(view)
    tested = report.tested
    behaviour = next((r.behaviour for r in report.records if r.behaviour), None) if tested else None
    return {
        "packet": str(view.packet),
        "id": view.id,
        "status": view.run.status,
        "tested": tested.document if tested else None,
        "behaviour": behaviour.document if behaviour else None,
        "review": view.review,
        "trust": view.trust,
        "signer": view.signer,
        "self_reviewed": view.self_reviewed,
        "key_retired": view.key_retired,
        "pr_number": view.run.source.pr_number,
        "authors": view.run.source.authors,
        "unlisted_authors": view.unlisted_authors,
        "objections": view.objections,
        "approvals": view.approvals,
        "approvals_needed": view.approvals_needed,
        "decisions": _plain(view.decisions),
        "not_carried": view.not_carried,
        "isolation": view.run.isolation,
        "results_digest": view.run.results_digest,
        "counters": _plain(view.run.counters),
        "authority": _plain(view.run.authority),
    }


def packet(view: PacketView) -> Table:
    return _header(view) | {
        "suites": _plain(view.run.suites),
        "limitations": view.run.limitations,
        "revisions": _plain(view.revisions),
        "history": _plain(view.history),
        "metrics": [_plain(row) for r in view.records for row in metric_rows(r, r.baseline)],
        "records": [_record(record) for record in view.records],
    }


def _record(record: Record) -> Table:
    """As stored, and each finding with the id that is derived from it."""
    table: Table = _plain(record)
    for finding, id in zip(table["findings"], finding_ids(record), strict=True):
        finding["id"] = id
    if moved := changes_of(record, record.baseline):
        table["case_changes"] = _plain(moved)
    return table


def comparison(result: Comparison) -> Table:
    return {
        "verdict": result.verdict,
        "before": _header(result.before),
        "after": _header(result.after),
        "compared": result.compared,
        "not_comparable": result.not_comparable,
        "project_changes": result.project_changes,
        "metrics": _plain(result.metrics),
        "cases": _plain(result.cases),
        "totals": _plain(result.totals),
        "artifacts": _plain(result.artifacts),
        "libraries": _plain(result.libraries),
        "libraries_unknown": result.libraries_unknown,
    } | {section: _plain(getattr(result, section)) for section in SECTIONS}


def scenario(view: PacketView, record: ReportedRecord) -> Table:
    answers = record.answers
    again = shlex.join(["evidence", *record.rerun]) if not view.run.is_try else None
    return packet(attrs.evolve(view, records=(record.stored,))) | {
        "answers": {"old": answers.old, "new": answers.new, "diff": answers.diff()},
        "rerun": again,
    }


def application(result: Applied) -> Table:
    return _header(result.view) | {
        "scenario": result.scenario,
        "tree": str(result.tree),
        "files": result.files,
        "already_applied": result.already_applied,
        "left_out": result.left_out,
    }


def verification(result: Verified) -> Table:
    tree = None if result.tree is None else str(result.tree)
    return _header(result.view) | {
        "verified": True,
        "files": result.files,
        "tree": tree,
        "required": result.required,
        "base": result.base,
        "outside_diff": result.outside_diff,
        "unshown": result.unshown,
    }


def review(result: Reviewed) -> Table:
    recorded = {"recorded": _plain(result.decision), "archive": str(result.archive)}
    delivery = {
        "to_commit": [str(path) for path in result.to_commit],
        "pull_request": _plain(result.pull_request),
        "timestamp": _plain(result.timestamp),
    }
    return _header(result.view) | recorded | delivery


def promotion(result: Promoted) -> Table:
    moved = {"entry": result.entry, "baselines": _plain(result.baselines)}
    return _header(result.view) | moved | {"timestamp": _plain(result.timestamp)}


def pins(updates: Iterable[PinUpdate]) -> Table:
    return {"pins": [_plain(update) for update in updates]}
