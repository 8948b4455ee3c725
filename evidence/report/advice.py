"""The next command to type."""

import os
from pathlib import Path

from evidence.kinds.change.details import ChangeDetails
from evidence.model.findings import COMPARISON_RULES, Rule
from evidence.model.records import Record
from evidence.model.results import PacketView, ReviewState
from evidence.model.run import Status
from evidence.report import inert, wording
from evidence.report.screen import Screen
from evidence.report.terminal import near
from evidence.tree.git import git_root


def _naming(view: PacketView) -> list[str]:
    """No argument where the default is this packet."""
    latest = Path("build/latest").resolve() == view.packet.resolve()
    return [] if latest else [near(view.packet)]


def _only_differs_from_baseline(record: Record) -> bool:
    rules = {finding.rule for finding in record.findings}
    if record.is_control or rules.isdisjoint(COMPARISON_RULES) or Rule.CONTRACT_UNMET in rules:
        return False
    return not record.is_scenario or record.observation().outcome is record.expected


def waivers(failed: list[Record]) -> list[str]:
    names = [record.name if len(failed) <= 3 else f"{record.suite}/*" for record in failed]
    return [word for name in dict.fromkeys(names) for word in ("--waive", name)]


def next_step(screen: Screen, view: PacketView) -> None:
    name = _naming(view)
    failed = wording.worst_first(record for record in view.records if not record.passed)
    if view.run.command == "try":
        _after_try(screen, view, name, failed)
    elif view.review is ReviewState.ACCEPTED:
        if not all(suite.partial for suite in view.run.suites):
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
                ["review", *name, "--decision", "accept", *waivers(failed), "--notes", "WHY"],
            )
    elif view.run.status is Status.PASSED:
        screen.suggest(
            "Next, record your decision (accept, defer or reject):",
            ["review", *name, "--decision", "accept"],
        )


def _after_try(screen: Screen, view: PacketView, name: list[str], failed: list[Record]) -> None:
    details = view.records[0].details if view.records else None
    if view.review is ReviewState.REJECTED or not isinstance(details, ChangeDetails):
        return
    diff, accept = ["show", *name, "--diff"], ["review", *name, "--decision", "accept"]
    if view.review is ReviewState.ACCEPTED:
        # From a subfolder, `git apply` skips what lies outside it, and exits 0.
        top = os.path.relpath(git_root(Path.cwd()) or ".")
        check = ["verify", *name, "--tree", os.path.normpath(f"{top}/{details.git_prefix}")]
        if view.run.source.base or not details.diff:
            screen.suggest("To check that a tree is the one accepted:", check)
            return
        screen.heading("Next, apply it, and check that the tree is the one accepted:")
        apply = ["git", *([] if top == "." else ["-C", top]), "apply"]
        screen.whole(f"  evidence {inert.command(diff)} | {inert.command(apply)}", "cyan")
        screen.whole(f"  evidence {inert.command(check)}", "cyan")
    elif failed:
        whole = ["show", *name, "--scenario", failed[0].id]
        screen.suggest("Next, look closer:", *([diff] if details.diff else []), whole)
    else:
        screen.suggest("Next, read the diff, then accept, defer or reject it:", diff, accept)
