"""A `locate` suite, and one of its scenarios, on a terminal."""

from collections.abc import Iterable, Iterator

from evidence.kinds.locate.details import LOCATE_METRICS, LocateDetails
from evidence.model.records import Record
from evidence.report import wording
from evidence.report.accuracy import LEGEND, MODES, accuracies
from evidence.report.screen import Screen

_ROWS = 50


def suites(screen: Screen, records: Iterable[Record]) -> None:
    for found in accuracies(records):
        screen.heading(f"Accuracy of {found.suite}")
        rows = found.rows if len(found.rows) <= _ROWS else found.telling()[:_ROWS]
        cells = ((row.record.id, *map(row.marks, MODES), row.pick) for row in rows)
        screen.table(("Scenario", *MODES, "Pick"), cells)
        if rest := len(found.rows) - len(rows):
            screen.say(f"... and {rest:,} more; `evidence show --json` has all.")
        screen.say(LEGEND, "dim")
        screen.print()
        totals = ((mode, *map(str, found.totals[mode].values())) for mode in MODES)
        screen.table(("Mode", *LOCATE_METRICS), totals)
        screen.say(found.caveat)


def scenario(screen: Screen, details: LocateDetails) -> None:
    screen.print()
    for label, text in _facts(details):
        screen.fact(label, text)


def _facts(details: LocateDetails) -> Iterator[tuple[str, str]]:
    yield "Request", wording.clipped(details.request, 2000)
    yield "Correct", _at(", ".join(details.correct_files), details.correct_anchor)
    yield "Forbidden", ", ".join(details.forbidden_files)
    for mode, pick in zip(MODES, (details.det, details.ai), strict=True):
        said = _at(pick.file or "nothing", pick.anchor) if pick else "not measured"
        yield f"Pick, {mode}", said
    if details.det:
        yield "Confidence", details.det.confidence or ""
        yield "Top three", ", ".join(details.det.top)
    if asked := details.selector:
        yield "Selector", asked.message
        if asked.model and asked.question:
            how = "replayed" if asked.replayed else "asked"
            yield "Model", f"{asked.model}, {how}; question {asked.question[:12]}"


def _at(files: str, anchor: str | None) -> str:
    return f"{files}, at {anchor}" if anchor else files
