"""A page's overview: a line for each scenario, and a bar for each suite."""

from collections import Counter
from collections.abc import Iterator, Sequence

from attrs import frozen

from evidence.kinds.change.details import ChangeDetails
from evidence.kinds.command.details import CommandDetails
from evidence.kinds.locate.details import LocateDetails
from evidence.model.records import Record
from evidence.model.run import Run, SuiteRun
from evidence.model.text import counted
from evidence.report import wording
from evidence.report.html.cards import value
from evidence.rules.baseline import answer_changed

_RESULTS = ("ERROR", "FAIL", "known", "skipped", "ok")


@frozen
class GridRow:
    """A scenario in the grid."""

    name: str
    result: str
    outcome: str
    baseline: str
    changed: bool
    note: str
    link: str


@frozen
class SuiteBar:
    suite: SuiteRun
    parts: list[tuple[str, int, float, float]]
    """Each result and its count, with its start and width in a bar of 100."""


def line(record: Record, compared: bool, link: str) -> GridRow:
    result = wording.result(record)
    outcome = str(record.outcome)
    if record.expected != "clean":
        outcome = wording.verdict(record)
    baseline = _against_baseline(record) if compared else "—"
    note = wording.in_brief(record) if result != "ok" else ""
    text = wording.clipped(note or _measured(record), 160)
    return GridRow(
        record.name, result, outcome, baseline, baseline not in ("same", "—"), text, link
    )


def _against_baseline(record: Record) -> str:
    then, now = record.baseline, record.observation()
    if not record.is_scenario or then is None:
        return "new" if record.is_scenario else "gone"
    moves = ["redefined"] * (then.definition != now.definition)
    if then.grade != now.grade and then.grade and now.grade:
        moves.append(f"{then.grade} → {now.grade}")
    elif then.outcome is not now.outcome:
        moves.append(f"{then.outcome} → {now.outcome}")
    moves += ["answer changed"] * answer_changed(then, now)
    names = [n for n in now.metrics | then.metrics if then.metrics.get(n) != now.metrics.get(n)]
    if len(names) == 1 and not moves:
        old, new = (value(seen.metrics.get(names[0])) for seen in (then, now))
        return wording.clipped(f"{names[0]}: {old} → {new}", 80)
    if names and not moves:
        return f"{counted(len(names), 'metric')} moved"
    return ", ".join(moves) or "same"


def _measured(record: Record) -> str:
    details = record.details
    if isinstance(details, CommandDetails):
        return ", ".join(filter(None, wording.graded(record)))
    if record.findings:
        return ", ".join(dict.fromkeys(finding.rule for finding in record.findings))
    if isinstance(details, ChangeDetails):
        tests = f", {counted(details.tests.passed_after, 'test')} passed" if details.tests else ""
        return f"{counted(len(record.writes), 'file')} written{tests}"
    if isinstance(details, LocateDetails) and details.det:
        wrong = "wrong pick:" if record.metrics.get("det.overall") is False else "picked"
        anchor = f", at {details.det.anchor}" if details.det.anchor else ""
        return f"{wrong} {details.det.file or 'nothing'}{anchor}"
    return record.notes[0] if record.notes else ""


def tallies(run: Run, scenarios: Sequence[Record]) -> Iterator[SuiteBar]:
    counts = Counter((record.suite, wording.result(record)) for record in scenarios)
    for suite in run.suites:
        found = {word: counts[suite.name, word] for word in _RESULTS if counts[suite.name, word]}
        # One failure among thousands must still show.
        widths = [max(count / sum(found.values()), 0.03) for count in found.values()]
        shares = [round(100 * width / sum(widths), 1) for width in widths]
        parts = [
            (word, count, round(sum(shares[:n]), 1), shares[n])
            for n, (word, count) in enumerate(found.items())
        ]
        yield SuiteBar(suite, parts)
