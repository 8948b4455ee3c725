"""Running a project's tests where its package manager is not installed, but its packages are."""

import re
import shlex
from collections.abc import Iterator

from evidence.model.codec import Table
from evidence.model.text import some

_PLAIN = re.compile(r"[\w .,:=/@-]+")
_RUNNER = re.compile(r"(?:vitest|jest|mocha|node(?: \S+)*? --test)(?: .*)?")


def without_manager(manager: str, scripts: Table) -> tuple[tuple[str, ...] | None, str]:
    """What can stand in for `MANAGER test`, if anything can, and what to say of it."""
    absent = f"`{manager}` is not installed"
    steps = [step for name in ("pretest", "test", "posttest") for step in _steps(scripts, name)]
    if not any(re.search(rf"\b{manager}\b", step) for step in steps):
        return ("npm", "test"), f"{absent}, so npm runs the test script."
    bare = [re.sub(rf"^(?:{manager}(?: exec| run)?|npx) ", "", step) for step in steps]
    bare = [part for step in bare for part in _expanded(scripts, step)]
    runners = [step for step in bare if _RUNNER.fullmatch(step)]
    if len(runners) != 1 or not _PLAIN.fullmatch(runners[0]):
        return None, (
            f"{absent}, and the test script needs it. Install it, or name the command that runs "
            "the tests with --proof."
        )
    tool, *arguments = shlex.split(runners[0])
    note = f"{absent}, so the test runner is started directly."
    if others := [f"`{step}`" for step in bare if step not in runners]:
        note += f" The rest of the test script is not run: {some(others)}."
    return (tool if tool == "node" else f"node_modules/.bin/{tool}", *arguments), note


def _steps(scripts: Table, name: str, callers: tuple[str, ...] = ()) -> Iterator[str]:
    """A script's commands, with those of the scripts that npm would run for it."""
    for step in filter(None, map(str.strip, str(scripts.get(name, "")).split("&&"))):
        called = step.removeprefix("npm run ")
        if called != step and called in scripts and called not in callers:
            yield from _steps(scripts, called, (*callers, name))
        else:
            yield step


def _expanded(scripts: Table, step: str) -> list[str]:
    return list(_steps(scripts, step)) if step in scripts else [step]
