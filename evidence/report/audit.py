"""What `archive` and `audit` did, on a terminal."""

from evidence.model.results import Archived, Audited
from evidence.model.text import counted
from evidence.report.screen import STYLES, Screen
from evidence.report.terminal import near
from evidence.report.wording import SELF_REVIEWED


def archived(screen: Screen, result: Archived) -> None:
    screen.fact("Archive", near(result.archive), "green")
    screen.fact("Packet", result.id)
    screen.fact("Holds", f"{counted(result.decisions, 'decision')} on it; {_entries(result)}")
    screen.fact("SHA-256", result.sha256)
    screen.suggest("An auditor checks it with:", ["audit", near(result.archive)])


def audited(screen: Screen, result: Audited) -> None:
    for title, remarks in (("Notes", result.notes), ("Problems", result.problems)):
        if remarks:
            screen.say(title, "bold")
            for remark in remarks:
                screen.whole(f"  {remark.file}", "cyan")
                screen.say(remark.message, lead="    ")
            screen.print()
    counts = (
        _entries(result),
        counted(result.packets, "packet"),
        counted(result.promotions, "promotion"),
        counted(result.baselines, "baseline"),
    )
    screen.fact("Checked", f"{near(result.path)}: {', '.join(counts)}")
    if result.signers_checked:
        screen.fact("Signers", "checked against the allowed signers")
    else:
        screen.fact("Signers", SELF_REVIEWED, "yellow")
    for head in result.heads:
        screen.fact("Head", head)
    if result.heads:
        limit = "A deleted last entry shows only against --expect-head: keep each head elsewhere."
        screen.fact("Limit", limit)
    if result.passed:
        screen.fact("Audit", "passed", STYLES["passed"])
    else:
        problems = counted(len(result.problems), "problem")
        screen.fact("Audit", f"failed: {problems}", STYLES["failed"])


def _entries(result: Archived | Audited) -> str:
    return f"{result.entries:,} ledger {'entry' if result.entries == 1 else 'entries'}"
