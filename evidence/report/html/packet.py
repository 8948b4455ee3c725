"""A packet's page: what needs a person first, and the worst of everything before the rest."""

import shlex
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import attrs
from attrs import frozen

from evidence.model.display import ShownExample
from evidence.model.findings import Finding, Outcome
from evidence.model.records import CONTROLS
from evidence.model.results import ReviewState, RevisedEdit, Revision, Trust
from evidence.model.run import Status
from evidence.model.text import counted, some
from evidence.report import advice, causes, wording
from evidence.report.causes import FindingGroup
from evidence.report.html import diffs, pages
from evidence.report.html.artifacts import Gallery, ShownArtifact
from evidence.report.html.diffs import DiffBudget, DiffRow, FileRows, ShownDiff
from evidence.report.model import Report
from evidence.report.records import ReportedRecord, ResultWord

_ROWS = 5_000
_CARDS = 60
_FINDINGS = 50
_OPEN_FINDINGS = 5
_NEEDS = 3
_BAR = (ResultWord.ERROR, ResultWord.FAIL, ResultWord.KNOWN, ResultWord.SKIPPED, ResultWord.OK)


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
        links = self.diff.links if self.diff else {}
        return links.get((finding.path, finding.line)) or links.get((finding.path, None), "")

    @property
    def remarks(self) -> list[str]:
        stored = self.record.stored
        improvements = (f"Improved: {text}" for text in stored.improvements)
        return wording.first([*self.record.other_reasons, *improvements, *stored.notes], 12)


@frozen
class Need:
    """A line of "Needs a person", which links to a part of the page."""

    title: str
    text: str
    link: str
    tone: str = "FAIL"


def render(report: Report, name: str, *, self_reviewed: bool, obstacle: str | None = None) -> bytes:
    """The page. Its commands call the packet `name`; `obstacle` is why it can't be accepted."""
    ordered = sorted(report.worst_first, key=_interest)
    scenarios = [record for record in ordered if not record.is_control]
    detailed = [record for record in ordered if not (record.is_control and record.passed)]
    # Controls follow the change that they could not be planted in.
    detailed.sort(key=lambda record: report.is_try and record.is_control)
    budget, gallery = DiffBudget(), Gallery()
    cards = [_card(record, f"r{n}", budget, gallery) for n, record in enumerate(detailed[:_CARDS])]
    controls: dict[str, dict[str, ReportedRecord]] = {}
    for record in ordered:
        if record.is_control:
            controls.setdefault(record.stored.suite, {})[record.stored.id] = record
    results = report.results_by_suite(controls=False)
    return pages.render(
        "packet.html",
        report=report,
        run=report.run,
        view=report.view,
        name=shlex.quote(name),
        self_reviewed=self_reviewed,
        obstacle=obstacle,
        needs=[
            *_failures(report, cards),
            *_advisories(report, cards),
            *_to_read(report, cards),
            *_review(report, obstacle),
        ],
        bars=[(suite, list(_bar(results[suite.name]))) for suite in report.run.suites],
        scenarios=scenarios[:_ROWS],
        scenarios_left_out=len(scenarios[_ROWS:]),
        revisions=list(_revisions(report, budget)),
        cards=cards,
        cards_left_out=len(detailed[_CARDS:]),
        causes=causes,
        most_findings=_FINDINGS,
        open_findings=_OPEN_FINDINGS,
        links={card.record.name: card.anchor for card in cards},
        controls=controls,
        control_ids=CONTROLS,
        authority=attrs.asdict(report.run.authority),
        steps=list(advice.every_step(report)),
    )


def _interest(record: ReportedRecord) -> tuple[bool, bool]:
    moved = record.passed and (
        bool(record.stored.improvements or record.advisories or record.stored.artifact_moves)
        or record.has_new_answer
    )
    return record.passed, not moved


def _card(record: ReportedRecord, anchor: str, budget: DiffBudget, gallery: Gallery) -> Card:
    diff = None
    if record.change and (data := record.diff) is not None:
        diff = diffs.of_change(
            data, [*record.findings, *record.advisories], record.change, anchor, budget
        )
    answer_diff = diffs.of_answers(record.answers.diff() or "", budget)
    return Card(record, anchor, diff, answer_diff, *gallery.of(record.stored, record.read))


def _revisions(
    report: Report, budget: DiffBudget
) -> Iterator[tuple[Revision, list[tuple[RevisedEdit, tuple[DiffRow, ...]]]]]:
    for revision in report.view.revisions if report.view else ():
        edits = revision.edits[:_CARDS]
        yield revision, [(edit, diffs.of_answers(edit.diff, budget)) for edit in edits]


def _bar(counts: Counter[ResultWord]) -> Iterator[tuple[str, int, float, float]]:
    """Each result and its count, with its start and width in a bar of 100."""
    # One failure among thousands must still show.
    widths = {word: max(counts[word] / counts.total(), 0.03) for word in _BAR if counts[word]}
    start = 0.0
    for word, width in widths.items():
        share = round(100 * width / sum(widths.values()), 1)
        yield word, counts[word], round(start, 1), share
        start += share


def _failures(report: Report, cards: Sequence[Card]) -> Iterator[Need]:
    """The first records that did not pass or, if there is only one, each of its causes."""
    failed = [card for card in cards if not card.record.passed]
    if len(report.failed) == 1 and failed[0].record.groups:
        yield from (_cause(report, failed[0], group, "FAIL") for group in failed[0].record.groups)
    else:
        for card in failed[:_NEEDS]:
            record = card.record
            why = record.summary if record.reasons else record.verdict
            yield Need(record.name, why, card.anchor, record.result)
        if rest := len(report.failed[_NEEDS:]):
            yield Need(f"and {counted(rest, 'more record')}", "", "details", "more")
    if not report.measured_something:
        yield Need("No scenario was measured", "Nothing passes on nothing.", "details")


def _cause(report: Report, card: Card, group: FindingGroup, tone: str) -> Need:
    first = group.findings[0]
    link = card.link(first) or card.anchor
    if group.title:
        return Need(group.title, _on_one_line(causes.describe(first)), link, tone)
    named = causes.place(first) or ("" if report.is_try else card.record.name)
    title = f"{first.rule} in {named}" if named else str(first.rule)
    return Need(title, _on_one_line(causes.message(first)), link, tone)


def _on_one_line(message: str) -> str:
    sentence, edit = causes.split_edit(message)
    return " ".join([sentence, *(f"`{line}`" for line in edit)])


def _advisories(report: Report, cards: Sequence[Card]) -> Iterator[Need]:
    """The advisories by rule or, if several records have some, their count."""
    advised = [card for card in cards if card.record.advisories]
    if len(advised) == len(report.advised) == 1:
        [card] = advised
        yield from (_cause(report, card, group, "known") for group in card.record.advisory_groups)
    elif found := [one.rule for record in report.advised for one in record.advisories]:
        text = ", ".join(f"{rule}: {count:,}" for rule, count in Counter(found).items())
        link = advised[0].anchor if advised else "details"
        yield Need(wording.to_look_at(len(found)), text, link, "known")


def _to_read(report: Report, cards: Sequence[Card]) -> Iterator[Need]:
    """What fails no run, and is left to the reviewer."""
    if quiet := [r for r in report.worst_first if r.passed and r.has_new_answer]:
        text = "Only a reader can tell whether that is right."
        link = next((card.anchor for card in cards if card.record is quiet[0]), "scenarios")
        yield Need(f"{counted(len(quiet), 'passing answer')} changed", text, link, "known")
    if moved := [record for record in report.worst_first if record.stored.artifact_moves]:
        paths = [path for record in moved for path, _ in record.stored.artifact_moves]
        link = next((card.anchor for card in cards if card.record is moved[0]), "scenarios")
        yield Need(f"{counted(len(paths), 'artifact')} changed", some(paths, 3), link, "known")
    shown = [c.diff for c in cards if c.diff and c.record.stored.expected is Outcome.CLEAN]

    def first_file(wanted: Callable[[FileRows], bool]) -> str:
        return next((f.anchor for diff in shown for f in diff.files if wanted(f)), "details")

    if hiding := sum(diff.hiding for diff in shown):
        title = f"Hidden characters added to {counted(hiding, 'file')}"
        yield Need(title, "The diff spells them out.", first_file(lambda f: f.hiding), "known")
    if not report.failed and (sensitive := sum(diff.sensitive for diff in shown)):
        title = f"{counted(sensitive, 'test or configuration file')} changed"
        text = "They decide what passes, so read them first."
        yield Need(title, text, first_file(lambda f: f.sensitive), "known")
    if report.run.status is not Status.PASSED:
        return
    if report.is_try:
        if diff := cards[0].diff:
            text = f"{counted(diff.added, 'line')} added, {diff.removed:,} removed."
            text += " This page has room for only a part." * diff.cut
            yield Need("The diff", text, f"{cards[0].anchor}-diff", "todo")
    elif new := [suite.name for suite in report.run.suites if not suite.baseline]:
        text = f"Not compared with an accepted run: {some(new, 5)}."
        yield Need(f"No baseline for {counted(len(new), 'suite')}", text, "scenarios", "known")


def _review(report: Report, obstacle: str | None) -> Iterator[Need]:
    view = report.view
    for number, revision in enumerate(view.revisions if view else (), 1):
        legend = wording.revision_legend(revision)
        yield Need(wording.since(revision), legend, f"since-{number}", "todo")
    if view and view.trust is Trust.UNLISTED and not view.self_reviewed:
        yield Need("The signer is not listed", "It is not in allowed_signers.", "provenance")
    if obstacle or report.run.status is Status.ERROR:
        yield Need("It can't be accepted", "Mend the cause, and run again.", "review", "known")
    elif view is None:
        yield Need("A decision", "A run can't approve itself.", "review", "todo")
    elif view.review is ReviewState.REVIEW_REQUIRED:
        so_far = f"{wording.approvals(view.approvals, view.approvals_needed)} so far."
        yield Need("A decision", so_far, "review", "todo")
    elif view.review in (ReviewState.DEFERRED, ReviewState.REJECTED):
        text = "It is held until that reviewer decides again."
        yield Need(f"A reviewer {view.review} it", text, "review", "known")
    else:
        yield Need("No further decision", f"It was {view.review}.", "review", "ok")
