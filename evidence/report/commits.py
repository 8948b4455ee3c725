"""`evidence audit --commits`: on a terminal, and as CSV."""

from collections import Counter

from evidence.model.commits import AuditedCommit, AuditedCommits, CommitStatus
from evidence.model.text import counted, some
from evidence.report import history, wording
from evidence.report.screen import STYLES, Screen

COLUMNS = (
    *("commit", "time", "author", "subject", "status", "reviewers", "packets", "accepted_at"),
    *("base", "carried", "self_reviewed", "unshown", "reason"),
)
_UNDER = " " * 14
_REASON_LINES = 8


def commits(screen: Screen, result: AuditedCommits) -> None:
    """Those that were not accepted come last, where they are still on the screen."""
    for status, title in (
        (CommitStatus.ACCEPTED, "Accepted"),
        (CommitStatus.NOT_ACCEPTED, "Not accepted"),
    ):
        if found := [commit for commit in result.commits if commit.status is status]:
            screen.say(f"{title} ({len(found):,})", "bold")
            for commit in found:
                screen.say(commit.subject or "(no subject)", "cyan", f"{commit.commit[:12]}  ")
                for line in _details(commit):
                    screen.say(line, lead=_UNDER)
            screen.print()
    counts = Counter(commit.status for commit in result.commits)
    screen.fact("Checked", f"{counted(len(result.commits), 'commit')} of {result.range}")
    if records := counts[CommitStatus.RECORD_ONLY]:
        screen.fact(
            "Records", f"{counted(records, 'commit')} changed no source, and needed no review"
        )
    if result.passed:
        screen.fact("Audit", "passed: every change was accepted", STYLES["passed"])
    else:
        failed = counted(len(result.not_accepted), "commit")
        screen.fact("Audit", f"failed: {failed} not accepted", STYLES["failed"])


def _details(commit: AuditedCommit) -> list[str]:
    if commit.status is CommitStatus.NOT_ACCEPTED:
        why = wording.first(commit.reason.split("\n"), _REASON_LINES)
        return [f"{commit.author}, {commit.time[:10]}", *why]
    how = "carried from packet" if commit.carried else "packet"
    lines = [f"by {found.reviewer}, {how} {found.packet[:12]}" for found in commit.approvals]
    if commit.accepted_at != commit.commit:
        lines.append(f"as part of {commit.base:.12}..{commit.accepted_at:.12}")
    if commit.self_reviewed:
        lines.append(wording.SELF_REVIEWED)
    if commit.unshown:
        lines.append(f"no accepted diff shows {some(commit.unshown)}")
    return lines


def to_csv(result: AuditedCommits) -> bytes:
    """One row for each commit."""
    return history.csv_table(COLUMNS, map(_row, result.commits))


def _row(commit: AuditedCommit) -> dict[str, str]:
    return {
        "commit": commit.commit,
        "time": commit.time,
        "author": commit.author,
        "subject": commit.subject,
        "status": commit.status,
        "reviewers": ", ".join(dict.fromkeys(found.reviewer for found in commit.approvals)),
        "packets": " ".join(dict.fromkeys(found.packet for found in commit.approvals)),
        "accepted_at": commit.accepted_at or "",
        "base": commit.base or "",
        "carried": str(commit.carried).lower(),
        "self_reviewed": str(commit.self_reviewed).lower(),
        "unshown": ", ".join(commit.unshown),
        "reason": commit.reason.replace("\n", " "),
    }
