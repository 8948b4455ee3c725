"""A scan's totals and a comparison's verdict, for a terminal."""

from evidence.model.text import counted
from evidence.model.transcripts import Rate, Rates, RateVerdict, Scan
from evidence.report.screen import Screen


def stats(screen: Screen, scan: Scan) -> None:
    counts = scan.counts
    screen.fact(
        "Read", f"{counted(counts.transcripts, 'transcript')} in {counted(counts.files, 'file')}"
    )
    screen.fact(
        "Left out",
        f"{counts.outside_window:,} outside the window, {counts.undated:,} undated, "
        f"{counts.too_few_calls:,} with too few calls, {counts.without_tool:,} without the tool, "
        f"{counted(counts.forks, 'fork')}",
    )
    sampled = f", of which {len(scan.records):,} sampled" * (len(scan.records) < counts.qualifying)
    screen.fact("Qualify", f"{counts.qualifying:,}{sampled}")
    _table(screen, {"rate": scan.rates})


def verdict(screen: Screen, found: RateVerdict) -> None:
    style = "green" if found.verdict == "PASS" else "bold red"
    screen.say(found.verdict + " (inconclusive: too few transcripts)" * found.inconclusive, style)
    for condition in found.conditions:
        screen.say(condition.message, lead="  met    " if condition.met else "  UNMET  ")
    _table(screen, ({"baseline": found.baseline} if found.baseline else {}) | {"post": found.post})
    if found.baseline is None:
        screen.say(f"The baseline rate, {found.baseline_rate:.1%}, was given: it has no interval.")


def _table(screen: Screen, sides: dict[str, Rates]) -> None:
    screen.heading("Searched by hand first, with 95% intervals")
    lengths = {"all": "all", "short": "under 30", "medium": "30 to 149", "long": "150 or more"}
    rows = [
        (label, *(_cell(getattr(side, length)) for side in sides.values()))
        for length, label in lengths.items()
    ]
    screen.table(("calls", *sides), rows)


def _cell(rate: Rate) -> str:
    if rate.rate is None:
        return "none"
    share = f"{rate.searched_first}/{rate.transcripts}"
    return f"{share} {rate.rate:.1%} ({rate.low:.1%} to {rate.high:.1%})"
