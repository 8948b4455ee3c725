"""One record in full, with what its folder in the packet holds."""

import shlex
from collections import Counter
from collections.abc import Callable, Iterator

from attrs import frozen

from evidence.kinds.change.details import ChangeDetails, Proof, ProofReport, ProofRun
from evidence.kinds.command.details import CommandDetails
from evidence.kinds.locate.details import LocateDetails
from evidence.kinds.replay.details import ReplayDetails
from evidence.kinds.transcripts.details import Rate, TranscriptDetails
from evidence.model.answers import Answers
from evidence.model.codec import Metric, load
from evidence.model.findings import Finding
from evidence.model.records import Record
from evidence.model.text import counted, some
from evidence.report import wording
from evidence.report.html import diffs
from evidence.report.html.diffs import Diff, Room, Row

LOG_BYTES = 6_000
_LISTED = 50
_EXCERPT_LINES = 40


@frozen
class PageFiles:
    """A packet's files, which need not be sealed yet."""

    read: Callable[[str], bytes | None]
    sensitive: Callable[[str], bool]
    """Whether a judged path is a test or configuration."""


@frozen
class Reason:
    finding: Finding
    link: str

    @property
    def place(self) -> str:
        found = self.finding
        return f"{found.path}:{found.line}" if found.path and found.line else found.path or ""


@frozen
class Tests:
    stage: str
    command: str
    runs: tuple[str, ...]
    """Before, after, and the original tests on the changed code."""
    moved: list[tuple[str, ...]]
    """Each test that differs or fails, with its result in those three."""


@frozen
class Excerpt:
    title: str
    text: str
    whole: str
    """The file that holds it all, if this is only a part."""


@frozen(kw_only=True)
class Card:
    record: Record
    anchor: str
    reasons: list[Reason]
    remarks: list[str]
    facts: list[tuple[str, str]]
    metrics: list[tuple[str, str, str]]
    tests: list[Tests]
    rates: list[tuple[str, list[Rate]]]
    diff: Diff | None
    answer_diff: tuple[Row, ...]
    excerpts: list[Excerpt]


def card(record: Record, anchor: str, files: PageFiles, room: Room) -> Card:
    diff, details = None, record.details
    if isinstance(details, ChangeDetails) and details.diff:
        data = files.read(f"{record.folder}/proposed.diff") or b""
        diff = diffs.of_change(data, record.findings, files.sensitive, anchor, room)
    links = diff.links if diff else {}
    answers = Answers.of(record, files.read)
    proofs = list(_proofs(record, files)) if isinstance(details, ChangeDetails) else []
    remarks = wording.reasons(record)[len(record.findings) :]
    remarks += [*(f"Improved: {text}" for text in record.improvements), *record.notes]
    return Card(
        record=record,
        anchor=anchor,
        reasons=[
            Reason(found, links.get((found.path, found.line)) or links.get((found.path, None), ""))
            for found in wording.gravest_first(record)[:_LISTED]
        ],
        remarks=wording.first(remarks, 12),
        facts=[(label, text) for label, text in _facts(record) if text],
        metrics=_metrics(record),
        tests=[_tests(stage, proof) for stage, proof in proofs],
        rates=_rates(record),
        diff=diff,
        answer_diff=diffs.of_answers(answers.diff() or "", room),
        excerpts=[*_answers(record, answers), *_logs(record, [p for _, p in proofs], files)],
    )


def value(metric: Metric) -> str:
    if metric is None:
        return "—"
    return f"{metric:,.6g}" if isinstance(metric, float) else f"{metric}".lower()


def _metrics(record: Record) -> list[tuple[str, str, str]]:
    """Those that moved come first."""
    then = record.baseline.metrics if record.baseline else record.metrics
    now = record.metrics
    names = [name for name in now | then if (then.get(name), now.get(name)) != (None, None)]
    names.sort(key=lambda name: (then.get(name) == now.get(name), now.get(name) is not False))
    return [(name, value(then.get(name)), value(now.get(name))) for name in names]


def _facts(record: Record) -> Iterator[tuple[str, str]]:
    match record.details:
        case ChangeDetails() as change:
            yield "Change", change.candidate
            yield "Folder", "" if change.source == "." else change.source
            yield "Claims", some(change.claims or (), 10)
        case CommandDetails() as command:
            yield "Question", command.question
            yield "Fixture", command.fixture or ""
            was = record.baseline and record.baseline.grade
            grade, latency = wording.graded(record)
            yield "Grade", f"{was} → {grade}" if was and was != command.grade else grade
            yield "Latency", latency
        case ReplayDetails() as replay:
            yield "Fixture", f"{replay.fixture} ({replay.fixture_sha256[:12]})"
            yield "Replay", f"{replay.task}, {replay.status}"
        case LocateDetails() as locate:
            yield from _locate_facts(locate)
        case TranscriptDetails(comparison=verdict, scans=scans):
            yield "Verdict", verdict.verdict + ", inconclusive" * verdict.inconclusive
            yield from (("Met" if c.met else "NOT met", c.message) for c in verdict.conditions)
            if verdict.baseline is None and verdict.baseline_rate is not None:
                yield "Baseline rate", f"{verdict.baseline_rate:.1%}, as given: it has no interval"
            for side, scan in scans.items():
                found = counted(scan.transcripts, "transcript")
                yield f"Read, {side}", f"{found}, of which {scan.qualifying:,} qualify"
    if record.writes or record.scope:
        yield "Scope", some(record.scope, 10) or "nothing may be written"
        yield "Wrote", some(record.writes, 6) or "nothing"
    if record.rollback_verified is not None:
        yield "Rollback", "verified" if record.rollback_verified else "NOT verified"
    yield "Executed", "" if record.executed else "no"
    yield "Worker", record.worker or ""
    yield "Made from", record.planted_in or ""


def _locate_facts(details: LocateDetails) -> Iterator[tuple[str, str]]:
    def at(files: str, anchor: str | None) -> str:
        return f"{files}, at {anchor}" if anchor else files

    yield "Request", details.request
    yield "Correct", at(", ".join(details.correct_files), details.correct_anchor)
    yield "Forbidden", ", ".join(details.forbidden_files)
    for mode, pick in (("det", details.det), ("ai", details.ai)):
        if pick:
            sure = f" ({pick.confidence} confidence)" if pick.confidence else ""
            yield f"Pick, {mode}", at(pick.file or "nothing", pick.anchor) + sure
    yield "Top three", ", ".join(details.det.top) if details.det else ""
    yield "Selector", details.selector.message if details.selector else ""


def _rates(record: Record) -> list[tuple[str, list[Rate]]]:
    if not isinstance(record.details, TranscriptDetails):
        return []
    verdict = record.details.comparison
    sides = (("baseline", verdict.baseline), ("post", verdict.post))
    return [(name, [r.all, r.short, r.medium, r.long]) for name, r in sides if r]


def _proofs(record: Record, files: PageFiles) -> Iterator[tuple[str, Proof]]:
    for stage in ("focused", "full"):
        name = f"{record.folder}/{stage}-proof.json"
        if data := files.read(name):
            yield from ((stage, proof) for proof in load(data, ProofReport, name).proofs)


def _tests(stage: str, proof: Proof) -> Tests:
    runs = [run for run in (proof.before, proof.after, proof.original_tests) if run]
    moved = []
    for name in dict.fromkeys(name for run in runs for name in run.tests or ()):
        results = [(run.tests or {}).get(name, "absent") for run in runs]
        if len(set(results)) > 1 or results[0] in ("failed", "error"):
            moved.append((name, *results))
    moved.sort(key=lambda row: (row[1] != "passed", row[2] == "passed"))
    return Tests(stage, shlex.join(proof.command), tuple(map(_ending, runs)), moved)


def _ending(run: ProofRun) -> str:
    counts = Counter((run.tests or {}).values())
    tally = [f"{counts[word]:,} {word}" for word in sorted(counts, key=lambda w: w != "passed")]
    if run.tests is None and run.passes is not None:
        tally = [f"{run.passes:,} passed, by its output"]
    if run.error or run.exit_code or not tally:
        tally.append(str(run.error.rule) if run.error else f"exit {run.exit_code}")
    return ", ".join(tally)


def _answers(record: Record, answers: Answers) -> Iterator[Excerpt]:
    both = (
        ("Old answer", answers.old, record.baseline_answer_file),
        ("Answer" if answers.old is None else "New answer", answers.new, record.answer_file),
    )
    for title, text, name in both:
        if text and name:
            start = "".join(text[:LOG_BYTES].splitlines(keepends=True)[:_EXCERPT_LINES])
            yield Excerpt(title, start, name if start != text else "")


def _logs(record: Record, proofs: list[Proof], files: PageFiles) -> Iterator[Excerpt]:
    """The end of each, which is where a tool gives the cause."""
    if record.passed:
        return
    runs = (run for proof in proofs for run in (proof.after, proof.original_tests, proof.before))
    failed = [run.log for run in runs if run and run.exit_code != 0][:2]
    for name in (*failed, "candidate.log", "setup.log", "stderr.log", "stdout.log"):
        if data := files.read(path := f"{record.folder}/{name}"):
            end = b"".join(data[-LOG_BYTES:].splitlines(keepends=True)[-_EXCERPT_LINES:])
            yield Excerpt(name, end.decode(errors="surrogateescape"), path if end != data else "")
