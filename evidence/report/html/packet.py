"""A packet's page: what needs a person first, and the worst of everything before the rest."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence

import attrs
from attrs import frozen

from evidence.model.patterns import outside
from evidence.model.records import CONTROLS, Record
from evidence.model.results import PacketView, ReviewState, Trust
from evidence.model.run import Run, Status
from evidence.model.text import counted, some
from evidence.report import accuracy, trial, wording
from evidence.report.html import grid, pages
from evidence.report.html.cards import Card, PageFiles, card
from evidence.report.html.diffs import Diff, Room
from evidence.rules.baseline import has_new_answer
from evidence.rules.verdicts import measured_something

ROWS = 5_000
CARDS = 60
_NEEDS = 3


@frozen(kw_only=True)
class Subject:
    run: Run
    records: Sequence[Record]
    files: PageFiles
    name: str
    """What a command calls the packet."""
    self_reviewed: bool
    view: PacketView | None = None
    """None for the page inside a packet, which is written before there is anything to verify."""
    obstacle: str | None = None
    """Why the packet can't be accepted."""


@frozen
class Need:
    title: str
    text: str
    link: str
    tone: str = "FAIL"


def render(subject: Subject) -> bytes:
    run, records, room = subject.run, subject.records, Room()
    ordered = sorted(wording.worst_first(wording.worth_listing(records)), key=_interest)
    scenarios = [record for record in ordered if not record.is_control]
    told = [record for record in ordered if not (record.is_control and record.passed)]
    # Controls follow the change that they could not be planted in.
    told.sort(key=lambda record: run.command == "try" and record.is_control)
    cards = [card(r, f"r{n}", subject.files, room) for n, r in enumerate(told[:CARDS])]
    links = {one.record.name: one.anchor for one in cards}
    compared = {suite.name for suite in run.suites if suite.baseline}
    lines = [grid.line(r, r.suite in compared, links.get(r.name, "")) for r in scenarios[:ROWS]]
    controls: dict[str, dict[str, Record]] = {}
    for record in ordered:
        if record.is_control:
            controls.setdefault(record.suite, {})[record.id] = record
    tried = trial.change_and_canary(run, records)
    rollbacks = Counter(record.rollback_verified for record in records)
    return pages.render(
        "packet.html",
        subject=subject,
        run=run,
        view=subject.view,
        name=shlex.quote(subject.name),
        headline=_trial_headline(*tried) if tried else wording.headline(records),
        needs=[*_findings(subject, told, cards), *_reading(run, cards), *_standing(subject)],
        limits=_limits(run),
        compared=bool(compared),
        tallies=list(grid.tallies(run, scenarios)),
        lines=lines,
        unlisted=len(scenarios) - len(lines),
        cards=cards,
        untold=len(told) - len(cards),
        links=links,
        benches=accuracy.accuracies(records),
        accuracy=accuracy,
        controls=controls,
        control_ids=CONTROLS,
        rollbacks=(rollbacks[True], rollbacks[True] + rollbacks[False]),
        authority=attrs.asdict(run.authority),
        commands=list(_commands(subject)),
    )


def _trial_headline(change: Record, canary: Record) -> str:
    if not change.executed:
        return "The change was not tried"
    strays = len(outside(change.scope, change.writes))
    where = f", {strays:,} outside the scope" if strays else ", all in scope" * bool(change.writes)
    found = counted(len(change.findings), "finding") if change.findings else "no findings"
    text = f"{counted(len(change.writes), 'file')} changed{where}; {found}"
    return f"{text}. Canary {trial.canary_result(change, canary)}" if change.passed else text


def _limits(run: Run) -> list[str]:
    telling = trial.limitations(run)
    return telling if run.command == "try" else [*dict.fromkeys([*telling, *run.limitations])]


def _interest(record: Record) -> tuple[bool, bool]:
    moved = record.passed and (bool(record.improvements) or has_new_answer(record))
    return record.passed, not moved


def _findings(subject: Subject, told: Sequence[Record], cards: Sequence[Card]) -> Iterator[Need]:
    failed, needs = [one for one in cards if not one.record.passed], []
    total, noun = sum(not record.passed for record in told), "record"
    if total == 1 and failed[0].reasons:
        only, noun = failed[0], "finding"
        total = len(only.record.findings)
        for reason in only.reasons:
            where = reason.place or (only.record.name if subject.run.command == "run" else "")
            title = f"{reason.finding.rule} {where and 'in'} {where}".strip()
            needs.append(Need(title, reason.finding.message, reason.link or only.anchor))
    else:
        for one in failed:
            why = wording.in_brief(one.record) or wording.verdict(one.record)
            needs.append(Need(one.record.name, why, one.anchor, wording.result(one.record)))
    yield from needs[:_NEEDS]
    if total > _NEEDS:
        link = failed[0].anchor if noun == "finding" else "details"
        yield Need(f"and {counted(total - _NEEDS, f'more {noun}')}", "", link, "more")
    if not measured_something(subject.records):
        yield Need("No scenario was measured", "Nothing passes on nothing.", "details")
    if quiet := [record for record in told if record.passed and has_new_answer(record)]:
        text = "Only a reader can tell whether that is right."
        link = next((one.anchor for one in cards if one.record is quiet[0]), "scenarios")
        yield Need(f"{counted(len(quiet), 'passing answer')} changed", text, link, "known")
    diffs = [one.diff for one in cards if one.diff and one.record.expected == "clean"]
    if hiding := [diff for diff in diffs if diff.hiding]:
        title = f"Hidden characters added to {counted(sum(d.hiding for d in hiding), 'file')}"
        yield Need(title, "The diff spells them out.", _first(hiding, "hidden"), "known")
    if not total and (touching := [diff for diff in diffs if diff.sensitive]):
        files = counted(sum(diff.sensitive for diff in touching), "test or configuration file")
        text = "They decide what passes, so read them first."
        yield Need(f"{files} changed", text, _first(touching, "test or"), "known")


def _reading(run: Run, cards: Sequence[Card]) -> Iterator[Need]:
    """What a pass leaves to the reviewer."""
    if run.status is not Status.PASSED:
        return
    if run.command == "try":
        if diff := cards[0].diff:
            text = f"{counted(diff.added, 'line')} added, {diff.removed:,} removed."
            text += " This page has room for only a part." * diff.cut
            yield Need("The diff", text, f"{cards[0].anchor}-diff", "todo")
    elif new := [suite.name for suite in run.suites if not suite.baseline]:
        text = f"Not compared with an accepted run: {some(new, 5)}."
        yield Need(f"No baseline for {counted(len(new), 'suite')}", text, "scenarios", "known")


def _first(diffs: Sequence[Diff], alert: str) -> str:
    files = (file for diff in diffs for file in diff.files)
    return next((f.anchor for f in files if any(a.startswith(alert) for a in f.alerts)), "details")


def _standing(subject: Subject) -> Iterator[Need]:
    view = subject.view
    if view and view.trust is Trust.UNLISTED and not view.self_reviewed:
        yield Need("The signer is not listed", "It is not in allowed_signers.", "provenance")
    if subject.obstacle or subject.run.status is Status.ERROR:
        yield Need("It can't be accepted", "Mend the cause, and run again.", "review", "known")
    elif view is None:
        yield Need("A decision", "A run can't approve itself.", "review", "todo")
    elif view.review is ReviewState.REVIEW_REQUIRED:
        so_far = f"{view.approvals} of {counted(view.approvals_needed, 'approval')} so far."
        yield Need("A decision", so_far, "review", "todo")
    elif view.review in (ReviewState.DEFERRED, ReviewState.REJECTED):
        text = "It is held until that reviewer decides again."
        yield Need(f"A reviewer {view.review} it", text, "review", "known")
    else:
        yield Need("No further decision", f"It was {view.review}.", "review", "ok")


def _commands(subject: Subject) -> Iterator[tuple[str, str, str]]:
    """A label, the command, and what follows the packet's name."""
    view = subject.view
    if view is None:
        # `latest` may be another packet by now, so no command here decides without showing it.
        yield "Verify it, read it and decide", "review", ""
        yield "Only verify it, and see the decisions so far", "show", ""
    elif view.review is ReviewState.ACCEPTED and view.run.command == "try":
        yield "Check that a tree is the one accepted", "verify", " --tree ."
    elif view.review is ReviewState.ACCEPTED:
        if not all(suite.partial for suite in view.run.suites):
            yield "Make it the baseline", "promote", ""
    elif view.review is not ReviewState.PROMOTED:
        if not subject.obstacle:
            from evidence.report.advice import waivers

            failed = [record for record in view.records if not record.passed]
            waive = f" {shlex.join(waivers(failed))} --notes WHY" if failed else ""
            label = f"Accept, waiving {counted(len(failed), 'record')}" if failed else "Accept"
            yield label, "review", f" --decision accept{waive}"
        yield "Defer", "review", " --decision defer --notes WHY"
        yield "Reject", "review", " --decision reject --notes WHY"
