"""What `init` found and wrote, on a terminal."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence

from evidence.model.results import Initialized
from evidence.model.text import counted, some
from evidence.report.screen import Screen


def initialized(screen: Screen, result: Initialized) -> None:
    screen.fact("Project", str(result.root))
    for found in result.found:
        known = found.language != "project"
        screen.fact("Language", found.language if known else "not Python, Node, Go or Rust", "bold")
        screen.fact("Scope", some(found.scope, 12) or "not found")
        for label, command in (("Tests", found.test), ("Formatter", found.formatter)):
            screen.fact(label, shlex.join(command) if command else "not found")
    for line in _by_suite(result.written):
        screen.fact("Wrote", line, "green")
    for line in _by_suite(result.kept):
        screen.fact("Kept", f"{line}, as it was", "yellow")
    if result.install_from:
        screen.fact("Installs", result.install_from)
    screen.bullets(result.todo, "To do:")
    screen.suggest("Then:" if result.todo else "Next:", ["run"])
    if result.found and all(found.test and found.scope for found in result.found):
        words = ["try"]
        for found in result.found:
            words += [word for pattern in found.scope for word in ("--scope", pattern)]
            words += ["--proof", shlex.join(found.test or ())]
            words += [word for variable in found.env for word in ("--env", variable)]
        screen.suggest(
            "To judge your uncommitted work, in that folder:", [*words, "--base", "HEAD"]
        )


def _by_suite(paths: Sequence[str]) -> Iterator[str]:
    groups = {
        path: "/".join(path.split("/")[:2]) if path.startswith("scenarios/") else path
        for path in paths
    }
    sizes = Counter(groups.values())
    for group, path in {group: path for path, group in groups.items()}.items():
        yield path if sizes[group] == 1 else f"{group}/ ({counted(sizes[group], 'file')})"
