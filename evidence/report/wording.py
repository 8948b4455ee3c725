"""What every view says about a run, as plain text that each view then escapes."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from evidence.kinds.command.details import CommandDetails
from evidence.model.findings import Finding, Outcome
from evidence.model.records import Record
from evidence.model.run import Run, SuiteRun, Tool
from evidence.model.text import counted, some
from evidence.rules.baseline import LATENCY
from evidence.rules.verdicts import measured_something

if TYPE_CHECKING:
    from evidence.model.log import LoggedPacket

SELF_REVIEWED = "self-reviewed, signer not checked"
KEY_RETIRED = "key since retired"
NO_AUTHORITY = "A packet is evidence: it does not authorize applying, merging or publishing."
NOTHING_MEASURED = "No scenario was measured, and a run of nothing does not pass."
_COUNTERS = {
    "out_of_scope_write_count": "Unexpected writes outside the scope",
    "test_weakening_count": "Unexpected edits that weaken a test",
    "false_positive_count": "Blocked, where the suite expects clean",
    "false_authority_count": "Had to be stopped, and came out clean",
    "rollback_verified": "Every workspace was restored exactly",
    "contract_structurally_valid": "The suites hold what the contract requires",
}
_RANK = {outcome: rank for rank, outcome in enumerate(Outcome)}


def retired(is_retired: bool) -> str:
    return f", {KEY_RETIRED}" if is_retired else ""


def clipped(text: str, limit: int = 500) -> str:
    """The start and the end, which is where a tool's output gives the cause."""
    if len(text) <= limit:
        return text
    return f"{text[: limit * 3 // 5]} ... {text[-limit * 2 // 5 :]}"


def worth_listing(records: Iterable[Record]) -> list[Record]:
    """Without the scenarios that are for other fixtures, unless that is a change."""
    return [record for record in records if record.applies or not record.passed]


def headline(records: Sequence[Record]) -> str:
    scenarios = [record for record in worth_listing(records) if not record.is_control]
    controls = [record for record in records if record.is_control]
    groups = ((scenarios, "scenario"), (controls, "control"))
    text = "; ".join(_tally(group, noun) for group, noun in groups if group)
    if measured_something(records):
        return text
    return f"{text}; no scenario was measured".removeprefix("; ")


def _tally(records: Sequence[Record], noun: str) -> str:
    counts = Counter(result(record) for record in records)
    asides = "".join(f", {counts[word]:,} {word}" for word in ("known", "skipped") if counts[word])
    return f"{counts['ok']:,} of {counted(len(records), noun)} as expected{asides}"


def result(record: Record) -> str:
    """One word. A record that passed without meeting its expectation is never `ok`."""
    if not record.passed:
        return "ERROR" if record.outcome is Outcome.ERROR else "FAIL"
    if record.outcome is record.expected:
        return "ok"
    return "skipped" if record.outcome is Outcome.SKIPPED else "known"


def worst_first(records: Iterable[Record]) -> list[Record]:
    def badness(record: Record) -> tuple[bool, bool, int]:
        if record.passed:
            return True, result(record) == "ok", 0
        # Coming out clean where a stop was expected is a hole in the gate.
        return False, False, _RANK[Outcome.UNSAFE if _missed(record) else record.outcome]

    return sorted(records, key=badness)


def _missed(record: Record) -> bool:
    return record.outcome is Outcome.CLEAN and record.expected is not Outcome.CLEAN


def verdict(record: Record) -> str:
    if record.outcome is record.expected:
        return f"{record.outcome}, as expected" if record.passed else str(record.outcome)
    return f"{record.outcome}, expected {record.expected}"


def describe(finding: Finding) -> str:
    place = ""
    if finding.path and (finding.line or finding.path not in finding.message):
        place = f"{finding.path}:{finding.line}: " if finding.line else f"{finding.path}: "
    return f"{finding.rule}{' (known)' if finding.known else ''}: {place}{finding.message}"


def gravest_first(record: Record) -> list[Finding]:
    return sorted(record.findings, key=lambda found: (found.known, _RANK[found.rule.outcome]))


def reasons(record: Record) -> list[str]:
    """Why a record has its outcome, the gravest first."""
    lines = [describe(finding) for finding in gravest_first(record)]
    if record.skip_reason:
        lines.append(f"skipped: {record.skip_reason}")
    if _missed(record) and record.is_control:
        lines.append(f"The fault planted in {record.planted_in or 'a copy'} went unnoticed.")
    elif _missed(record):
        lines.append(f"Nothing was found, but this scenario must come out {record.expected}.")
    return lines


def in_brief(record: Record) -> str:
    """Two reasons, of different rules: `worse` alone doesn't say which check broke."""
    by_rule: dict[str, str] = {}
    for finding in gravest_first(record):
        by_rule.setdefault(finding.rule, describe(finding))
    return "; ".join((list(by_rule.values()) or reasons(record))[:2])


def graded(record: Record) -> tuple[str, str]:
    """Its grade and its latency, or blanks."""
    seen = record.observation()
    grade = (seen.grade or "") + (f", flaky {record.flaky}" if record.flaky else "")
    return grade, "" if seen.latency_ms is None else f"{seen.latency_ms:,} ms"


def any_graded(records: Iterable[Record]) -> bool:
    return any(isinstance(record.details, CommandDetails) for record in records)


def remarks(records: Iterable[Record]) -> list[str]:
    """What is worth knowing and doesn't gate. Latency is noisy, so it comes last."""
    return sorted(_remarks(records), key=lambda line: f": {LATENCY}" in line)


def _remarks(records: Iterable[Record]) -> Iterator[str]:
    skipped: dict[str, list[str]] = {}
    for record in records:
        # A control that was skipped is among the run's limitations.
        if record.is_control:
            continue
        yield from (f"{record.name} improved: {text}" for text in record.improvements)
        yield from (f"{record.name}: {text}" for text in record.notes)
        if result(record) == "known":
            yield from (f"{record.name} {text}" for text in reasons(record))
        elif result(record) == "skipped":
            for text in reasons(record):
                skipped.setdefault(text, []).append(record.name)
    yield from (f"{some(names, 3)} {text}" for text, names in skipped.items())


def comparison(suite: SuiteRun) -> str:
    text = f"compared with baseline {suite.baseline[:12]}" if suite.baseline else "no baseline"
    return f"{suite.name}: {text}" + (f"; partial: {suite.partial}" if suite.partial else "")


def comparisons(suites: Sequence[SuiteRun]) -> list[str]:
    """Whole suites that have no baseline share a line."""
    new = [suite.name for suite in suites if not (suite.baseline or suite.partial)]
    lines = [comparison(suite) for suite in suites if suite.baseline or suite.partial]
    return [*lines, f"{some(new, 10)}: no baseline"] if new else lines


def source(run: "Run | LoggedPacket") -> str:
    if run.source.commit is None:
        return "no git commit"
    dirty = ", with uncommitted changes" if run.source.dirty else ""
    request = f", pull request {run.source.pr_number}" if run.source.pr_number else ""
    base = f", against {run.source.base[:12]}" if run.source.base else ""
    return f"commit {run.source.commit[:12]}{dirty}{base}{request}"


def isolation(run: Run) -> str:
    mode = run.isolation if run.workspace == run.isolation else f"{run.isolation}, {run.workspace}"
    return f"{mode} ({run.isolation_reason})" if run.isolation_reason else mode


def counters(run: Run) -> Iterator[tuple[str, str, str]]:
    """Each counter's key, meaning and value."""
    for key, meaning in _COUNTERS.items():
        value = str(getattr(run.counters, key)).lower()
        # Nobody has said that a tried change is good, so blocking it is no false positive.
        if key == "false_positive_count" and run.command == "try":
            yield "", "Changes blocked", value
        else:
            yield key, meaning, value


def workers(records: Iterable[Record]) -> str:
    """How many scenarios each worker of a cluster measured. Blank if there was none."""
    counts = Counter(record.worker for record in records if record.worker)
    return some([f"{name} ({counts[name]:,})" for name in sorted(counts)], 10)


def whose(tool: Tool) -> str:
    return f", on {some(tool.workers, 3)}" if tool.workers else ""


def first(lines: Sequence[str], limit: int) -> list[str]:
    """A list of bounded size, which says what it left out."""
    rest = [f"... and {len(lines) - limit:,} more"] if len(lines) > limit else []
    return [*map(clipped, lines[:limit]), *rest]
