"""What the reports say about a replay."""

from evidence.kinds.replay.details import ReplayDetails
from evidence.model.display import Description, KindView
from evidence.model.records import Record


def _describe(record: Record) -> Description:
    details = record.details
    if not isinstance(details, ReplayDetails):
        return Description()
    fixture = f"{details.fixture} ({details.fixture_sha256[:12]})"
    return Description(
        facts=[("Fixture", fixture), ("Replay", f"{details.task}, {details.status}")]
    )


VIEW = KindView(describe=_describe)
