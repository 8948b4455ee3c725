"""What the reports say about a command's scenario."""

from evidence.kinds.command.details import CommandDetails
from evidence.model.display import Description, KindView
from evidence.model.records import Record


def _describe(record: Record) -> Description:
    details = record.details
    if not isinstance(details, CommandDetails):
        return Description()
    facts = [("Question", details.question), ("Fixture", details.fixture or "")]
    return Description(facts=facts, answer_keys=("preview",))


VIEW = KindView(describe=_describe)
