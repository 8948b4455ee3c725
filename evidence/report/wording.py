"""Phrases and text helpers that all the reports share. They return plain, unescaped text."""

import math
import os
from collections.abc import Iterable, Sequence
from decimal import Decimal
from pathlib import Path

from evidence.model.codec import Metric
from evidence.model.results import DecisionView, LoggedDecision, PacketView, RevisedEdit, Revision
from evidence.model.run import Source
from evidence.model.text import counted, some

SELF_REVIEWED = "self-reviewed, signer not checked"
NOTES_PLACEHOLDER = "WHY"
KEY_RETIRED = "key since retired"
NO_AUTHORITY = "A packet is evidence: it does not authorize applying, merging or publishing."
NOTHING_MEASURED = "No scenario was measured, and a run of nothing does not pass."
NO_BRANCH_DIFF = (
    "A packet from `run` shows no diff of the files that the branch changed. Unless the contract "
    "sets `require_diff`, its acceptance passes the gate all the same."
)


def clipped(text: str, limit: int = 500) -> str:
    """Shorten a text to its start and its end, which is where a tool gives the cause."""
    if len(text) <= limit:
        return text
    return f"{text[: limit * 3 // 5]} ... {text[-limit * 2 // 5 :]}"


def first(lines: Sequence[str], limit: int) -> list[str]:
    """At most `limit` lines, each clipped, then a line that counts the rest."""
    rest = [f"... and {len(lines) - limit:,} more"] if len(lines) > limit else []
    return [*map(clipped, lines[:limit]), *rest]


def to_look_at(advisories: int) -> str:
    return f"{counted(advisories, 'thing')} to look at" if advisories else ""


def typed_path(path: Path) -> str:
    """The path as a user would type it in the working folder."""
    here, whole = Path.cwd(), path.absolute()
    text = str(whole.relative_to(here) if whole.is_relative_to(here) else whole)
    return os.path.join(".", text) if text.startswith("-") else text


def packet_name(view: PacketView) -> str:
    """What names this packet in a command, whatever has run since."""
    return view.id[:12] if view.prospects.found_by_id else typed_path(view.packet)


def approvals(given: int, needed: int) -> str:
    if given > needed:
        return f"{counted(given, 'approval')} ({needed:,} needed)"
    return f"{given:,} of {counted(needed, 'approval')}"


def standing(made: DecisionView) -> str:
    """Why a decision has no effect. Empty if it has."""
    if not isinstance(made, LoggedDecision) or made.weight == "counts":
        return ""
    if made.weight == "superseded":
        return "Superseded by the same reviewer's later decision."
    return f"Does not count. {made.reason}"


def retired(is_retired: bool) -> str:
    return f", {KEY_RETIRED}" if is_retired else ""


def source(origin: Source) -> str:
    request = f", pull request {origin.pr_number}" if origin.pr_number else ""
    authors = f", by {some([clipped(name, 100) for name in origin.authors], 10)}"
    authors = authors if origin.authors else ""
    if origin.commit is None:
        return f"no git commit{request}{authors}"
    dirty = ", with uncommitted changes" if origin.dirty else ""
    base = f", against {origin.base[:12]}" if origin.base else ""
    return f"commit {origin.commit[:12]}{dirty}{base}{request}{authors}"


def review_notes(view: PacketView) -> list[str]:
    """What the decisions alone don't say: holds from elsewhere, and who counts."""
    notes = [
        f"The {made.decision} by {made.reviewer} was made on packet {made.packet[:12]}, and stands "
        "until they lift it."
        for made in view.decisions
        if made.decision != "accept" and made.packet not in ("", view.id, made.carried_from)
    ]
    notes += view.not_carried
    notes += [f"An acceptance is not counted: {why}" for why in view.objections]
    if view.unlisted_authors and view.self_reviewed:
        notes.append("No signers are listed, so nothing keeps an author from accepting.")
    elif view.unlisted_authors:
        notes.append(
            f"No listed name matches the author {some(view.unlisted_authors)}. If that is a "
            "reviewer, their acceptance counts until `evidence signers add --alias` lists the name."
        )
    return notes


def number(value: float, digits: int = 4) -> str:
    """With that many significant digits and its whole part. Only an extreme has an exponent."""
    if not (math.isfinite(value) and 1e-9 <= abs(value) < 1e15):
        return f"{value:.{digits}g}"
    whole = len(str(int(abs(value))))
    return f"{Decimal(f'{value:.{max(digits, whole)}g}'):,f}"


def digits_to_tell_apart(values: Iterable[float], least: int = 4) -> int:
    """The fewest significant digits at which no two different values read the same."""
    # A float's last two digits are noise from adding and dividing.
    distinct = {float(f"{value:.15g}") for value in values}
    enough = (n for n in range(least, 15) if len({number(v, n) for v in distinct}) == len(distinct))
    return next(enough, 15)


def metric(value: Metric) -> str:
    if value is None:
        return "—"
    return number(value, 6) if isinstance(value, float) else f"{value}".lower()


def hunks(answer_diff: str) -> str:
    """A diff of two answers without its two header lines."""
    return answer_diff.removeprefix("--- old\n+++ new\n")


def carried(packet: str | None) -> str:
    return f"from packet {packet[:12]}, which makes the same edits" if packet else ""


def since(revision: Revision) -> str:
    return f"Since {some(revision.reviewers)} last looked, at packet {revision.packet[:12]}"


def revision_legend(revision: Revision) -> str:
    if not revision.edits:
        return "The edits are the same, and land in the same places."
    return f"{counted(len(revision.edits), 'edit')} changed, from what was seen (-) to this (+)."


def revised_place(edit: RevisedEdit) -> str:
    return f"{edit.path}, in {edit.within}" if edit.within else edit.path
