"""The suite keys that every kind that runs commands has, and helpers for checking them."""

import os
import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NewType

from attrs import field, frozen

from evidence.kinds.protocol import Keys, LocalOnly, Place
from evidence.model.codec import converter
from evidence.model.errors import InvalidInput
from evidence.model.findings import Finding, Rule
from evidence.model.patterns import valid_patterns
from evidence.model.results import KEY_VARIABLES
from evidence.model.run import Tool
from evidence.workspace.context import RunContext
from evidence.workspace.environment import Access
from evidence.workspace.visibility import never_shown

Argv = NewType("Argv", tuple[str, ...])
_SHELL_WORDS = frozenset({"&&", "||", "|", ";", ">", ">>", "<", "2>&1"})
_JOB_FILES = ("GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STATE", "GITHUB_STEP_SUMMARY")


def split_command(command: Any, _: Any = None) -> Argv:
    """A command's words. A string is split as a shell would, but may hold no shell operator."""
    if isinstance(command, str):
        try:
            words = shlex.split(command)
            bare = shlex.split(command, posix=False)
        except ValueError as error:
            raise ValueError(f"can't be split into words ({error}): {command}") from None
        # `true && false` would pass: `true` takes the rest as arguments.
        if operators := _SHELL_WORDS.intersection(bare):
            mend = f"write sh -c {shlex.quote(command)}"
            raise ValueError(f"holds `{min(operators)}`, but no shell runs it: {mend}")
        command = words
    if not (
        isinstance(command, list | tuple)
        and command
        and all(isinstance(word, str) and "\0" not in word for word in command)
        and command[0]
    ):
        raise ValueError(f"must be a command, as text or a list of words, not {command!r:.60}")
    return Argv(tuple(command))


converter.register_structure_hook(Argv, split_command)


def positive(_: Any, attribute: Any, value: float) -> None:
    if value <= 0:
        raise ValueError(f"`{attribute.name}` must be more than 0, not {value}")


def no_signing_key(_: Any, attribute: Any, names: tuple[str, ...]) -> None:
    for name in KEY_VARIABLES.values():
        if name in names:
            raise ValueError(f"`{attribute.name}` can't hold {name}: no command may sign")


def no_job_file(_: Any, attribute: Any, names: tuple[str, ...]) -> None:
    for name in _JOB_FILES:
        if name in names:
            why = "a command could forge the job's summary or steer its later steps"
            raise ValueError(f"`{attribute.name}` can't hold {name}: {why}")


@frozen(kw_only=True)
class CommandKeys(Keys):
    timeout: float = field(default=600, validator=positive)
    env: dict[str, str] = field(factory=dict)
    pass_env: tuple[str, ...] = field(default=(), validator=[no_signing_key, no_job_file])
    network: bool = False
    read: tuple[str, ...] = ()
    caches: tuple[str, ...] = field(default=(), validator=valid_patterns)

    def access(self, place: Place) -> Access:
        """What the scenario's commands may read and reach. Raises if `read` names too much."""
        read = tuple(os.path.abspath(place.folder / expanded(path)) for path in self.read)
        for written, path in zip(self.read, read, strict=True):
            if folder := never_shown(path):
                raise InvalidInput(
                    f"`read` names {written}, but a sandbox never shows all of {folder}.",
                    "Name the files or folders inside it that the commands need.",
                )
        return Access(env=self.env, pass_env=self.pass_env, network=self.network, read=read)


def portable_inputs(
    access: Access, words: Iterable[str], inputs: Sequence[str], context: RunContext
) -> list[str]:
    """The inputs to send to a worker. Raises `LocalOnly` if the commands need this machine."""
    if access.pass_env:
        raise LocalOnly("the values of `pass_env` never travel")
    if access.read:
        raise LocalOnly("`read` names files of this machine")
    said = " ".join((*words, *access.env.values(), ""))
    if re.search(r"(?<!\.)\.\./", said):
        raise LocalOnly("a command names a path with `../`")
    for path in (str(context.project), *inputs):
        if re.search(rf"(?<![\w.}}/-]){re.escape(path)}(?![\w.-])", said):
            raise LocalOnly("a command names the project or an input by its absolute path")
        for name in re.findall(r"(?<![\w.-])([\w.-]+)/bin\b", said):
            if os.path.isfile(f"{path}/{name}/pyvenv.cfg"):
                raise LocalOnly(f"a command names {name}, and a virtual environment can't be moved")
    return list(inputs)


def expanded(path: str) -> str:
    return os.path.expanduser(os.path.expandvars(path))


def expand_path(folder: Path, path: str, what: str) -> Path:
    """A path from `folder`, with `~` and variables expanded. Raises if a variable is unset."""
    for name in re.findall(r"\$\{?(\w+)", path):
        if not os.environ.get(name):
            raise InvalidInput(f"{what} is at `{path}`, but {name} is not set.", f"Export {name}.")
    return folder / expanded(path)


def check_version(tool: Tool, wanted: str | None) -> list[Finding]:
    """A `pin-mismatch` finding, unless the tool reports the wanted version or none is wanted."""
    if not wanted or re.search(rf"(?<![\d.]){re.escape(wanted)}(?![\w.])", tool.version or ""):
        return []
    said = tool.version or "nothing"
    return [Finding(Rule.PIN_MISMATCH, f"`{tool.name}` is pinned to {wanted}, but says {said}")]
