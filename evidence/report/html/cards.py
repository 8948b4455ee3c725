"""A record in full, as a packet's page shows it."""

from collections.abc import Sequence

from attrs import frozen

from evidence.model.display import ShownExample
from evidence.model.findings import Finding
from evidence.report import wording
from evidence.report.html import diffs
from evidence.report.html.artifacts import Gallery, ShownArtifact
from evidence.report.html.diffs import DiffBudget, DiffRow, ShownDiff
from evidence.report.records import ReportedRecord


@frozen
class Card:
    """A record in full, with as much of its diffs as the page has room for."""

    record: ReportedRecord
    anchor: str
    diff: ShownDiff | None
    answer_diff: tuple[DiffRow, ...]
    artifacts: Sequence[ShownArtifact]
    artifacts_left_out: int

    def link(self, finding: Finding | ShownExample) -> str:
        """The anchor of a finding's line or file. Empty if the diff shows neither."""
        old_line = finding.old_line if isinstance(finding, Finding) else None
        return self.diff.link(finding.path, finding.line, old_line) if self.diff else ""

    @property
    def remarks(self) -> list[str]:
        stored = self.record.stored
        improvements = (f"Improved: {text}" for text in stored.improvements)
        return wording.first([*self.record.other_reasons, *improvements, *stored.notes], 12)


def card_of(record: ReportedRecord, anchor: str, budget: DiffBudget, gallery: Gallery) -> Card:
    diff = None
    if record.change and (data := record.diff) is not None:
        diff = diffs.of_change(
            data, [*record.findings, *record.advisories], record.change, anchor, budget
        )
    answer_diff = diffs.of_answers(record.answers.diff() or "", budget)
    return Card(record, anchor, diff, answer_diff, *gallery.of(record.stored, record.read))
