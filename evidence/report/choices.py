"""What `try` chose where no flag said, and how to choose otherwise."""

from attrs import asdict

from evidence.model.choices import TryChoice
from evidence.model.codec import Table
from evidence.report.screen import Screen

_LABELS = {"change": "Judging", "pass_env": "Pass env"}
_ORIGINS = {"detected": " (detected)", "contract": " (from the contract)"}


def say(screen: Screen, choice: TryChoice) -> None:
    if not choice.chosen:
        return
    for each in choice.chosen:
        origin = "" if each.part == "change" else _ORIGINS.get(each.origin, "")
        screen.fact(_LABELS.get(each.part, each.part.capitalize()), each.value + origin)
    ways = [f"for another change, {each.flag}" for each in choice.chosen if each.part == "change"]
    if flags := [each.flag for each in choice.chosen if each.part != "change"]:
        ways.append(f"{', '.join(flags)}, or [try] in the contract")
    screen.fact("Otherwise", "; ".join(reversed(ways)), "dim")
    for note in choice.notes:
        screen.fact("Note", note, "yellow")
    screen.print()


def document(choice: TryChoice) -> Table:
    """What `try --json` prints besides the packet."""
    if not choice.chosen:
        return {}
    return {"chosen": [asdict(each) for each in choice.chosen], "notes": choice.notes}
