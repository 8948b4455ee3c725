"""A suggestion, for a terminal."""

from pathlib import Path

from evidence.model.suggestions import Suggestion
from evidence.report import inert
from evidence.report.screen import Screen

_STYLES = {"high": "green", "medium": "yellow", "low": "red"}


def suggestion(screen: Screen, found: Suggestion, root: Path | None) -> None:
    if found.target_file is None or found.scope is None:
        screen.say("Nothing matches.", "bold")
        screen.say(" ".join(found.why))
        screen.say("Use words that the code uses, check --root, or add --intents.")
        return
    line = f":{found.target_line}" if found.target_line else ""
    screen.fact("File", found.target_file + line, "bold")
    for label, name in (("Symbol", found.target_symbol), ("Anchor", found.target_anchor)):
        if name:
            screen.fact(label, name)
    whose = ", in the first candidate" if found.selector.status == "overrode" else ""
    screen.fact("Confidence", found.confidence + whose, _STYLES[found.confidence])
    if found.why:
        screen.fact("Why", "\n".join(found.why))
    if found.selector.status != "not-configured":
        screen.fact("Selector", found.selector.message, "yellow" * found.selector.fell_back)
    screen.heading("Candidates")
    rows = ((f"{c.score:.2f}", c.path, c.anchor or "") for c in found.candidates)
    screen.table(("score", "file", "anchor"), rows)
    screen.heading("To keep `evidence try` to that file" + (f", in {root}:" if root else ":"))
    screen.whole(f"  --scope {inert.command([found.scope])}", "cyan")
