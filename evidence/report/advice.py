"""The commands that a reader of a report may want to type next."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from attrs import frozen

from evidence.model.findings import COMPARISON_RULES, Rule
from evidence.model.results import PacketView, ReviewState
from evidence.model.run import Status
from evidence.report import inert, wording
from evidence.report.model import Report
from evidence.report.records import ReportedRecord
from evidence.tree.git import git_root


@frozen
class NextStep:
    title: str
    commands: Sequence[str]
    """Lines for a shell, already quoted."""


def decisions(report: Report, *, acceptable: bool) -> dict[str, list[str]]:
    """Each decision that can be made, with the options of `review` that record it."""
    failed = [record for record in report.records if not record.passed]
    accept = {"accept": _accept(failed)} if acceptable else {}
    return accept | {word: ["--decision", word, "--notes", "WHY"] for word in ("defer", "reject")}


def promotable(report: Report) -> bool:
    """Whether the run covers a suite whole, so that it could become a baseline."""
    return not report.is_try and not all(suite.partial for suite in report.run.suites)


def next_steps(report: Report) -> Iterator[NextStep]:
    """What to do with a verified packet, given its result and its review."""
    view, failed = report.view, report.failed
    if view is None or view.review is ReviewState.REJECTED:
        return
    # The commands default to the latest packet, which then needs no name.
    is_latest = Path("build/latest").resolve() == view.packet.resolve()
    name = [] if is_latest else [wording.typed_path(view.packet)]
    if report.is_try:
        yield from _after_try(report, view, name)
    elif view.review is ReviewState.ACCEPTED:
        if promotable(report):
            yield _step("Next, make it the baseline:", ["promote", *name])
    elif view.review is ReviewState.PROMOTED:
        return
    elif failed:
        yield _step("Next, look at the worst:", ["show", *name, "--scenario", failed[0].name])
        if any(found.rule is Rule.PIN_MISMATCH for record in failed for found in record.findings):
            yield _step("If the inputs were meant to change, pin them and run again:", ["pin"])
        elif all(map(_only_differs_from_baseline, failed)):
            title = "If these differences from the baseline are intended:"
            yield _step(title, ["review", *name, *_accept(failed)])
    elif view.run.status is Status.PASSED:
        title = "Next, record your decision (accept, defer or reject):"
        yield _step(title, ["review", *name, *_accept([])])


def _after_try(report: Report, view: PacketView, name: list[str]) -> Iterator[NextStep]:
    change = report.records[0].change if report.records else None
    if change is None:
        return
    diff = ["show", *name, "--diff"]
    if view.review is ReviewState.ACCEPTED:
        if view.run.source.base or not change.diff_file:
            top = os.path.relpath(git_root(Path.cwd()) or ".")
            check = ["verify", *name, "--tree", os.path.normpath(f"{top}/{change.git_prefix}")]
            yield _step("To check that a tree is the one accepted:", check)
        else:
            yield _step("Next, apply it to your files:", ["apply", *name])
    elif report.failed:
        whole = ["show", *name, "--scenario", report.failed[0].stored.id]
        yield _step("Next, look closer:", *([diff] if change.diff_file else []), whole)
        rules = {finding.rule for finding in report.failed[0].stored.findings}
        if rules & {Rule.CHECK_FAILED, Rule.MISSING_TOOL}:
            yield _step("If the tests can't run here, this says why:", ["doctor"])
    else:
        title = "Next, read the diff, then accept, defer or reject it:"
        yield _step(title, diff, ["review", *name, *_accept([])])


def _accept(failed: Sequence[ReportedRecord]) -> list[str]:
    names = [one.name if len(failed) <= 3 else f"{one.stored.suite}/*" for one in failed]
    waivers = [word for name in dict.fromkeys(names) for word in ("--waive", name)]
    return ["--decision", "accept", *waivers, *(["--notes", "WHY"] if failed else [])]


def _only_differs_from_baseline(record: ReportedRecord) -> bool:
    rules = {finding.rule for finding in record.findings}
    if record.is_control or rules.isdisjoint(COMPARISON_RULES) or Rule.CONTRACT_UNMET in rules:
        return False
    return not record.stored.is_scenario or record.observed.outcome is record.stored.expected


def _step(title: str, *commands: Sequence[str]) -> NextStep:
    return NextStep(title, [_line(words) for words in commands])


def _line(words: Sequence[str]) -> str:
    return f"evidence {inert.command(words)}"
