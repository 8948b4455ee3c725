"""A packet, and one of its records, on a terminal."""

import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from rich.text import Text

from evidence.kinds.locate.details import LocateDetails
from evidence.model.answers import Answers
from evidence.model.codec import converter
from evidence.model.findings import Rule
from evidence.model.records import Record
from evidence.model.results import PacketView, ReviewState
from evidence.model.run import Status
from evidence.model.text import counted, shown_lines, some
from evidence.report import accuracy_screen, answers, inert, wording
from evidence.report.screen import DIFF_STYLES, STYLES, Screen

_ROWS = 40
_FAILURES = 15
_LINES = 10
_SHARED = (Rule.REDEFINED, Rule.PIN_MISMATCH, Rule.DIRTY_FIXTURE)


def near(path: Path) -> str:
    """The path as it is typed from the working folder."""
    here, whole = Path.cwd(), path.absolute()
    text = str(whole.relative_to(here) if whole.is_relative_to(here) else whole)
    return os.path.join(".", text) if text.startswith("-") else text


def packet(screen: Screen, view: PacketView, answer_diffs: Mapping[str, str] | None = None) -> None:
    """The verdict comes last, where it is still on the screen."""
    listed = wording.worth_listing(view.records)
    if len(listed) <= _ROWS and wording.any_graded(listed):
        headers = ("Result", "Record", "Outcome", "Grade", "Latency")
        screen.table(headers, ((*_row(r)[:3], *wording.graded(r)) for r in listed))
    elif len(listed) <= _ROWS:
        screen.table(("Result", "Record", "Outcome", "Expected", "Time"), map(_row, listed))
    else:
        _totals(screen, listed)
    accuracy_screen.suites(screen, view.records)
    screen.bullets(wording.first(wording.remarks(view.records), _LINES), "Notes")
    for name, diff in (answer_diffs or {}).items():
        screen.heading(f"The answer of {name} changed")
        answers.diff(screen, diff, answers.SHORT)
    screen.bullets(wording.first(view.run.limitations, _ROWS), "Not proven")
    _failures(screen, view.records)
    screen.print()
    summary(screen, view)


def summary(screen: Screen, view: PacketView) -> None:
    run = view.run
    screen.fact("Status", f"{run.status}: {wording.headline(view.records)}", STYLES[run.status])
    if run.command == "run":
        screen.fact("Baseline", "\n".join(wording.first(wording.comparisons(run.suites), _LINES)))
    screen.fact("Source", wording.source(run))
    screen.fact("Isolation", wording.isolation(run))
    if workers := wording.workers(view.records):
        screen.fact("Workers", workers)
    standing(screen, view)


def standing(screen: Screen, view: PacketView) -> None:
    screen.fact("Packet", near(view.packet))
    screen.fact("Id", view.id)
    screen.fact("Signer", f"{view.signer} ({view.trust}{wording.retired(view.key_retired)})")
    caveat = f" ({wording.SELF_REVIEWED})" if view.self_reviewed else ""
    screen.fact("Review", f"{view.review}{caveat}", STYLES[view.review])
    if view.approvals_needed > 1:
        screen.fact("Approvals", f"{view.approvals} of {view.approvals_needed}")
    for made in view.decisions:
        reviewer = made.reviewer + wording.retired(made.key_retired)
        screen.fact("Decision", f"{made.decision} at {made.time} by {reviewer}")
        if made.waived:
            screen.fact("  Waived", some(made.waived, _LINES))
        if made.notes:
            screen.fact("  Notes", made.notes)


def _row(record: Record) -> tuple[str, ...]:
    time = f"{record.duration_ms / 1000:.1f} s" if record.executed else "not run"
    return wording.result(record), record.name, record.outcome, record.expected, time


def _totals(screen: Screen, records: Sequence[Record]) -> None:
    suites: dict[str, Counter[str]] = defaultdict(Counter)
    for record in wording.worst_first(records):
        suites[record.suite][wording.result(record)] += 1
    words = ("ok", "known", "skipped", "FAIL", "ERROR")
    rows = [(name, *(f"{counts[word]:,}" for word in words)) for name, counts in suites.items()]
    screen.table(("Suite", *words), rows[:_ROWS])
    if len(rows) > _ROWS:
        screen.say(f"... and {counted(len(rows) - _ROWS, 'more suite')}")


def _failures(screen: Screen, records: Sequence[Record]) -> None:
    failed = wording.worst_first(record for record in records if not record.passed)
    if failed:
        screen.heading("Did not pass")
    # A change to a suite's defaults, or to a fixture, gives many scenarios the same reasons.
    alike: dict[tuple[str, ...], list[Record]] = defaultdict(list)
    for record in failed:
        shared = any(finding.rule in _SHARED for finding in record.findings)
        story = (wording.verdict(record), *wording.reasons(record))
        alike[story if shared else (record.name,)].append(record)
    groups = list(alike.values())
    for group in groups[:_FAILURES]:
        names, record = some([one.name for one in group], 3), group[0]
        screen.say(f"{names}: {wording.verdict(record)}", STYLES[wording.result(record)])
        screen.bullets(wording.first(wording.reasons(record), 4))
    if rest := sum(map(len, groups[_FAILURES:])):
        screen.say(f"... and {rest:,} more; `evidence show --json` has all.")


def scenario(
    screen: Screen, view: PacketView, record: Record, given: Answers | None = None
) -> None:
    """Everything that a record holds. Only a long answer is cut."""
    screen.say(f"{record.name}: {wording.verdict(record)}", STYLES[wording.result(record)])
    screen.bullets(wording.reasons(record), "Findings")
    screen.bullets(record.improvements, "Improvements")
    screen.bullets(record.notes, "Notes")
    if record.metrics:
        screen.print()
        _metrics(screen, record)
    screen.bullets(record.writes, "Writes")
    _details(screen, record, given)
    if given:
        answers.both(screen, given)
    screen.print()
    screen.fact("Executed", "yes" if record.executed else "no")
    screen.fact("Scope", ", ".join(record.scope) or "nothing may be written")
    if record.rollback_verified is not None:
        screen.fact("Rollback", "verified" if record.rollback_verified else "NOT verified")
    if record.worker:
        screen.fact("Worker", record.worker)
    if record.planted_in:
        screen.fact("Made from", record.planted_in)
    if (view.packet / record.folder).is_dir():
        screen.fact("Files", near(view.packet / record.folder))
    standing(screen, view)
    if view.run.command == "run" and (record.is_scenario or record.planted_in):
        screen.suggest("To run it again:", answers.rerun(record))


def _details(screen: Screen, record: Record, given: Answers | None) -> None:
    if isinstance(record.details, LocateDetails):
        accuracy_screen.scenario(screen, record.details)
        return
    table = converter.unstructure(record.details)
    details = (table | {"preview": None} if given and given.new else table).items()
    screen.bullets((f"{key}: {_value(item)}" for key, item in details if _given(item)), "Details")


def _metrics(screen: Screen, record: Record) -> None:
    columns = {"Value": record.metrics}
    if record.baseline:
        columns["Unplanted" if record.is_control else "Baseline"] = record.baseline.metrics
    rows = ((name, *(_value(c.get(name)) for c in columns.values())) for name in record.metrics)
    screen.table(("Metric", *columns), rows)


def _given(value: object) -> bool:
    return value not in (None, "", (), [])


def _value(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


_OBJECT_ID = re.compile(r"\b([0-9a-f]{7})[0-9a-f]{33,}")
_ESCAPE = re.compile(rb"\\(?:([23][0-7][0-7])|.)")


def _readable(header: str) -> str:
    """With short object ids, and names in their own script, which git writes in octal."""
    if header.startswith("index "):
        return _OBJECT_ID.sub(r"\1", header)
    data = header.encode(errors="surrogateescape")
    data = _ESCAPE.sub(lambda match: bytes([int(match[1], 8)]) if match[1] else match[0], data)
    return data.decode(errors="surrogateescape")


def git_diff(screen: Screen, diff: bytes) -> None:
    text, part = Text(), "header"
    for line in diff.decode(errors="surrogateescape").removesuffix("\n").split("\n"):
        if line.startswith("diff --git "):
            part = "header"
        elif part == "binary":
            continue
        elif line.startswith("@@ "):
            part = "hunks"
        elif line == "GIT binary patch":
            part, line = "binary", "Binary data, not shown"
        if part == "header":
            line = _readable(line)
        style = DIFF_STYLES.get(line[:1], "") if part == "hunks" else "bold"
        text.append(inert.line(shown_lines(line)) + "\n", style)
    screen.print(text, soft_wrap=True, end="")


def diff_caveats(screen: Screen, view: PacketView) -> None:
    if view.review not in (ReviewState.ACCEPTED, ReviewState.PROMOTED):
        screen.whole(f"This packet is not accepted: its review is {view.review}.", "yellow")
    if view.run.status is not Status.PASSED:
        screen.whole(f"Its status is {view.run.status}: `evidence show` says why.", "yellow")
