"""Adding `evidence hook` to a coding agent's settings, and keeping all that is there."""

import json
import os
import re
import shlex
import shutil
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from attrs import frozen

from evidence.model.agents import CLAUDE, CURSOR, Agent
from evidence.model.errors import InvalidInput
from evidence.model.limits import AGENT_SETTINGS
from evidence.packet.atomic import replacing, writing_to
from evidence.scaffold.json_edits import append, without_comments

_RUNS_THE_HOOK = re.compile(r"""(?<![\w.-])evidence['"]?\s+hook(?![\w-])""")
_MEND = "Correct it, then try again. Nothing was written."


@frozen
class HookSetup:
    name: str
    file: Path
    text: str | None
    """The file's new text. None if it runs the hook already."""
    todo: tuple[str, ...]

    def write(self) -> None:
        if self.text is None:
            return
        with writing_to(self.file):
            self.file.parent.mkdir(parents=True, exist_ok=True)
        with replacing(self.file) as stream:
            # Settings may hold tokens, and be private for that reason.
            if self.file.exists():
                shutil.copymode(self.file, stream.name)
            stream.write(self.text.encode())


def plan_hook(root: Path, agent: Agent) -> HookSetup:
    """Work out the agent's settings with the hook in them, and write nothing."""
    file = Path(os.path.realpath(root / agent.settings))
    if not file.is_relative_to(root):
        raise InvalidInput(
            f"{agent.settings} leads out of the project, to {file}.",
            "Other projects may share that file. Put one of this project's own in its place.",
        )
    old = text = _read(file, agent.settings)
    settings, program = _parse(text, agent), _program()
    if agent is CURSOR and "version" not in settings:
        text = append(text, (), 1, "version")
    if "hooks" not in settings:
        text = append(text, (), {}, "hooks")
    hooks = settings.get("hooks", {})
    for event in agent.events:
        entry = _entry(agent, event, program)
        if event not in hooks:
            text = append(text, ("hooks",), [entry], event)
        elif not any(map(_runs_the_hook, hooks[event])):
            text = append(text, ("hooks", event), entry)
    todo = [*_switched_off(settings, agent)]
    if text != old:
        if program != "evidence":
            todo.append(
                f"`evidence` is not on PATH, so {agent.settings} names this copy by its path. "
                "To share that file, put `evidence` on PATH and shorten the commands."
            )
        todo.append(f"Commit {agent.settings}: `try` counts an edit to it as `protected-path`.")
        todo.append(agent.to_activate)
    return HookSetup(agent.settings, file, None if text == old else text, tuple(todo))


def _read(file: Path, name: str) -> str:
    try:
        # A byte order mark is not written back: it is no part of JSON, and agents may refuse it.
        text = AGENT_SETTINGS.read(file, name).decode("utf-8-sig")
    except FileNotFoundError:
        text = ""
    except UnicodeDecodeError:
        raise InvalidInput(f"{name} is not UTF-8.", "Save it as UTF-8, then try again.") from None
    except OSError as error:
        raise InvalidInput(f"{name} can't be read: {error.strerror}.", _MEND) from None
    return text if text.strip() else "{}\n"


def _parse(text: str, agent: Agent) -> dict[str, Any]:
    name = agent.settings
    try:
        settings = json.loads(without_comments(text) if agent.allows_comments else text)
    except (ValueError, RecursionError) as error:
        if not agent.allows_comments and without_comments(text) != text:
            raise InvalidInput(f"{name} has comments, which are not JSON.", _MEND) from None
        raise InvalidInput(f"{name} is not valid JSON: {error}.", _MEND) from None
    if not isinstance(settings, dict):
        raise InvalidInput(f"{name} is not a JSON object.", _MEND)
    if not isinstance(hooks := settings.get("hooks", {}), dict):
        raise InvalidInput(f"{name}: `hooks` is not an object.", _MEND)
    for event in agent.events:
        if not isinstance(hooks.get(event, []), list):
            raise InvalidInput(f"{name}: `hooks.{event}` is not a list.", _MEND)
    return settings


def _program() -> str:
    """A plain name suits a file that a team shares, but only if it will be found."""
    installed = shutil.which("evidence", path=sysconfig.get_path("scripts"))
    return shlex.quote(installed) if installed and not shutil.which("evidence") else "evidence"


def _entry(agent: Agent, event: str, program: str) -> dict[str, object]:
    command = f"{program} hook" if agent is CLAUDE else f"{program} hook --agent {agent.name}"
    handler: dict[str, object] = {"command": command, "timeout": agent.timeout}
    if agent is not CURSOR:
        return {"hooks": [{"type": "command", **handler}]}
    # Cursor would drop the hook after five follow-ups in a whole chat. The hook has its own limit.
    return {**handler, "loop_limit": None} if event == agent.stop else handler


def _runs_the_hook(entry: object) -> bool:
    if not isinstance(entry, dict):
        return False
    inner = entry.get("hooks")
    return bool(_RUNS_THE_HOOK.search(str(entry.get("command")))) or (
        isinstance(inner, list) and any(map(_runs_the_hook, inner))
    )


def _switched_off(settings: dict[str, Any], agent: Agent) -> Iterator[str]:
    if settings.get("disableAllHooks"):
        yield f"No hook runs until `disableAllHooks` is taken out of {agent.settings}."
    if isinstance(config := settings.get("hooksConfig"), dict) and config.get("enabled") is False:
        yield f"No hook runs until `hooksConfig.enabled` is true in {agent.settings}."
