"""What `--json` prints."""

from evidence.model.codec import Table, converter
from evidence.model.results import PacketView


def packet(view: PacketView) -> Table:
    run = view.run
    return {
        "packet": str(view.packet),
        "id": view.id,
        "status": run.status,
        "review": view.review,
        "trust": view.trust,
        "signer": view.signer,
        "self_reviewed": view.self_reviewed,
        "isolation": run.isolation,
        "results_digest": run.results_digest,
        "counters": converter.unstructure(run.counters),
        "authority": converter.unstructure(run.authority),
        "suites": [converter.unstructure(suite) for suite in run.suites],
        "limitations": run.limitations,
        "records": [converter.unstructure(record) for record in view.records],
    }
