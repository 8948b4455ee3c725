"""The next command to type."""

from pathlib import Path

from evidence.model.outcomes import COMPARISON_RULES, Rule
from evidence.model.records import Record
from evidence.model.results import PacketView, ReviewState
from evidence.model.run import Status
from evidence.report import wording
from evidence.report.screen import Screen
from evidence.report.terminal import near


def _naming(view: PacketView) -> list[str]:
    """No argument where the default is this packet."""
    latest = Path("build/latest").resolve() == view.packet.resolve()
    return [] if latest else [near(view.packet)]


def _only_differs_from_baseline(record: Record) -> bool:
    rules = {finding.rule for finding in record.findings}
    if record.is_control or rules.isdisjoint(COMPARISON_RULES) or Rule.CONTRACT_UNMET in rules:
        return False
    return not record.is_scenario or record.observation().outcome is record.expected


def _waivers(failed: list[Record]) -> list[str]:
    names = [record.name if len(failed) <= 3 else f"{record.suite}/*" for record in failed]
    return [word for name in dict.fromkeys(names) for word in ("--waive", name)]


def next_step(screen: Screen, view: PacketView) -> None:
    name = _naming(view)
    failed = wording.worst_first(record for record in view.records if not record.passed)
    if view.review is ReviewState.ACCEPTED:
        if view.run.command == "run" and not all(suite.partial for suite in view.run.suites):
            screen.suggest("Next, make it the baseline:", ["promote", *name])
    elif view.review in (ReviewState.PROMOTED, ReviewState.REJECTED):
        return
    elif failed:
        screen.suggest("Next, look at the worst:", ["show", *name, "--scenario", failed[0].name])
        if any(found.rule is Rule.PIN_MISMATCH for record in failed for found in record.findings):
            screen.suggest("If the inputs were meant to change, pin them and run again:", ["pin"])
        elif all(map(_only_differs_from_baseline, failed)):
            screen.suggest(
                "If these differences from the baseline are intended:",
                ["review", *name, "--decision", "accept", *_waivers(failed), "--notes", "WHY"],
            )
    elif view.run.status is Status.PASSED:
        screen.suggest(
            "Next, record your decision (accept, defer or reject):",
            ["review", *name, "--decision", "accept"],
        )
