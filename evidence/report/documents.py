"""What `--json` prints. Keys may be added, but never renamed or removed."""

from collections.abc import Iterable

from evidence.model.codec import Table, converter
from evidence.model.pins import PinUpdate
from evidence.model.results import PacketView, Promoted, Reviewed, Verified

_plain = converter.unstructure


def _standing(view: PacketView) -> Table:
    return {
        "packet": str(view.packet),
        "id": view.id,
        "status": view.run.status,
        "review": view.review,
        "trust": view.trust,
        "signer": view.signer,
        "self_reviewed": view.self_reviewed,
        "key_retired": view.key_retired,
        "approvals": view.approvals,
        "approvals_needed": view.approvals_needed,
        "decisions": _plain(view.decisions),
        "isolation": view.run.isolation,
        "results_digest": view.run.results_digest,
        "counters": _plain(view.run.counters),
        "authority": _plain(view.run.authority),
    }


def packet(view: PacketView) -> Table:
    return _standing(view) | {
        "suites": _plain(view.run.suites),
        "limitations": view.run.limitations,
        "records": _plain(view.records),
    }


def verification(result: Verified) -> Table:
    tree = None if result.tree is None else str(result.tree)
    return _standing(result.view) | {
        "verified": True,
        "files": result.files,
        "tree": tree,
        "required": result.required,
        "base": result.base,
        "outside_diff": result.outside_diff,
    }


def review(result: Reviewed) -> Table:
    recorded = {"recorded": _plain(result.decision), "archive": str(result.archive)}
    return _standing(result.view) | recorded


def promotion(result: Promoted) -> Table:
    return _standing(result.view) | {"entry": result.entry, "baselines": _plain(result.baselines)}


def pins(updates: Iterable[PinUpdate]) -> Table:
    return {"pins": [_plain(update) for update in updates]}
