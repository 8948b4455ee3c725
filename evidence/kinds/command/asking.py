"""Preparing a fixture's workspace, and asking the tool one question, as a command or over MCP."""

import contextlib
import functools
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import quote

import attrs
from attrs import frozen

from evidence.kinds.command.answers import RawAnswer
from evidence.kinds.command.spec import CommandSpec, QuestionKeys
from evidence.kinds.commands import Argv
from evidence.model.answers import is_binary
from evidence.model.changes import Change, written
from evidence.model.findings import Finding, Rule
from evidence.model.text import SURROGATE
from evidence.workspace.context import RunContext
from evidence.workspace.environment import Access
from evidence.workspace.output import ANSWER_LIMIT, LOG_LIMIT
from evidence.workspace.tree import without_caches
from evidence.workspace.workspace import Workspace

_TAIL = 16_000
# These runtimes end an uncaught error with an ordinary exit code, which a scenario may expect.
_CRASH = re.compile(
    r"^Traceback \(most recent call last\):\n(?:[ \t].*\n)+[\w.<>]+(?::|$)"
    # The tracebacks in a report of `unittest` are not its own.
    r"(?![\s\S]*^Ran \d+ tests? in )"
    r"|^ *\+ Exception Group Traceback \(most recent call last\):"
    r"|^╭─+ Traceback \(most recent call last\)"
    r"|^  File \".*\", line \d+\n(?:[ \t].*\n)*(?:Syntax|Indentation|Tab)Error: .*\Z"
    r"|^thread '.*panicked at "
    r"|^goroutine \d+ .*\[running\]:"
    r"|^Exception in thread \"main\""
    r"|^Node\.js v[\d.]+\Z",
    re.MULTILINE,
)
_NO_SCRIPT = re.compile(r"\A\S*python[\d.]*: (?:No module named|can't open file) ")
_UNKNOWN = re.compile(
    r"\b(?:unknown|unrecogni[sz]ed|invalid|illegal|no such) "
    r"(?:sub-?command|command|option|flag|shorthand flag|switch|choice)\b"
    r"|\b(?:unknown|unrecogni[sz]ed|unexpected) arguments?\b"
    r"|\bis not a \S+ command\b|\bflag provided but not defined\b",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(r"(?<!\$)\{([\w.-]+)\}")


def crash_finding(name: str, code: int, expected: int | None, log: str) -> Finding | None:
    """A finding if the tool crashed or couldn't start, and so gave no answer."""
    if code == 0:
        return None
    tail = log[-_TAIL:].strip()
    said = tail.rpartition("\n")[2][:300]
    if _CRASH.search(tail):
        return Finding(Rule.CRASH, f"`{name}` crashed: {said}")
    if (code in (126, 127) and code != expected) or _NO_SCRIPT.match(tail):
        return Finding(Rule.MISSING_TOOL, f"`{name}` can't start what it needs: {said or code}")
    return None


def unknown_word_line(keys: QuestionKeys, words: Sequence[str], said: str) -> str | None:
    """The line in which a tool calls one of the question's own words unknown."""
    asked = {word.partition("=")[0].lstrip("-") for word in words} - {""}
    for line in said[-_TAIL:].splitlines():
        if any(re.search(pattern, line) for pattern in keys.pending_regex):
            return line.strip()[:200]
        if found := _UNKNOWN.search(line):
            # Not the program's name before it, nor the choices or hints after it.
            rest = re.split(r"\(choose from|\. |; |\bfor\b", line[found.end() :])[0]
            named = line[: found.start()].split()[-1:] if "is not a" in found[0] else rest.split()
            if asked & {word.partition("=")[0].strip("'\"`‘’:,.").lstrip("-") for word in named}:  # noqa: RUF001
                return line.strip()[:200]
    return None


class Placeholders:
    """Fills in placeholders such as `{fixture}`, and puts them back in a tool's output."""

    def __init__(
        self,
        spec: CommandSpec,
        workspace: Workspace,
        context: RunContext,
        values: Mapping[str, Any] = {},
    ) -> None:
        self._folders = {
            "fixture": workspace.root,
            "home": f"{workspace.shared}/home",
            "tmp": f"{workspace.shared}/tmp",
            "suite": spec.suite,
            "project": str(context.project),
        }
        self._values: dict[str, Any] = {**self._folders, "repeat": 1}
        # An earlier answer's paths were hidden, and may be another workspace's.
        self._values |= {name: self.fill(value) for name, value in values.items()}
        self._spec = spec

    def argv(self, words: Argv) -> Argv:
        return Argv(tuple(map(self._fill_text, words)))

    def fill(self, value: Any) -> Any:
        """The value with its placeholders filled in. One that stands alone keeps its type."""
        if isinstance(value, dict):
            return {key: self.fill(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [self.fill(inner) for inner in value]
        if not isinstance(value, str):
            return value
        alone = _PLACEHOLDER.fullmatch(value)
        return self._values.get(alone[1], value) if alone else self._fill_text(value)

    @property
    def access(self) -> Access:
        """The scenario's access, extended to the folders that its placeholders name."""
        keys, access = self._spec.keys, self._spec.access
        said = repr((keys.command or keys.mcp, keys.setup, keys.args, keys.env))
        named = [self._folders[name] for name in ("suite", "project") if f"{{{name}}}" in said]
        if not named and not access.env:
            return access
        env = {name: self._fill_text(value) for name, value in access.env.items()}
        return attrs.evolve(access, env=env, read=(*access.read, *named))

    def hide(self, text: str) -> str:
        """The text with this machine's folders replaced by their placeholders."""
        pattern, names = _spellings(tuple(self._folders.items()))
        return pattern.sub(lambda match: names[match[0]], text)

    def _fill_text(self, text: str) -> str:
        def value(match: re.Match[str]) -> str:
            found = self._values.get(match[1], match[0])
            return found if isinstance(found, str) else json.dumps(found, ensure_ascii=False)

        return _PLACEHOLDER.sub(value, text)


@functools.lru_cache(maxsize=64)
def _spellings(folders: tuple[tuple[str, str], ...]) -> tuple[re.Pattern[str], dict[str, str]]:
    names: dict[str, str] = {}
    for name, path in folders:
        escaped = json.dumps(path)[1:-1]
        url = quote(path, errors="surrogateescape")
        for spelling in (path, escaped, escaped.replace("/", r"\/"), url):
            names.setdefault(spelling, f"{{{name}}}")
    longest_first = sorted(names, key=len, reverse=True)
    return re.compile(rf"(?:{'|'.join(map(re.escape, longest_first))})(?![\w-])"), names


def ask(
    spec: CommandSpec, workspace: Workspace, placeholders: Placeholders, context: RunContext
) -> RawAnswer:
    """Ask the question once, and return what came back."""
    if spec.keys.command:
        return _run(spec, workspace, placeholders)
    return _call(spec, workspace, placeholders, context)


def _run(spec: CommandSpec, workspace: Workspace, placeholders: Placeholders) -> RawAnswer:
    keys, argv = spec.keys, placeholders.argv(spec.argv)
    done = workspace.run(argv, placeholders.access, timeout=keys.timeout, limit=ANSWER_LIMIT)
    error = done.error or (None if done.stdout.whole else _too_large())
    text = _text(_ends(done.stdout.data) if error else done.stdout.data, placeholders)
    log, code = _text(_ends(done.stderr.data), placeholders), done.exit_code
    if error is None and code is not None:
        error = crash_finding(spec.argv[0], code, keys.expect_exit, log)
    refused = code != 0 and error is None
    return RawAnswer(
        text=text,
        undecoded=None if error else _undecoded(done.stdout.data, placeholders),
        exit_code=code,
        log=log,
        latency_ms=done.duration_ms if code is not None or done.duration_ms else None,
        error=error and Finding(error.rule, placeholders.hide(error.message)),
        unknown=_pending(spec, argv[1:], log or text) if refused else None,
    )


def _call(
    spec: CommandSpec, workspace: Workspace, placeholders: Placeholders, context: RunContext
) -> RawAnswer:
    from evidence.kinds.command.mcp import call_tool

    keys, server = spec.keys, placeholders.argv(spec.argv)
    assert keys.tool is not None
    args = placeholders.fill(keys.args)
    reply = call_tool(
        context, workspace, server, placeholders.access, keys.tool, args, timeout=keys.timeout
    )
    error = reply.error or (None if reply.whole else _too_large())
    text, unknown = _text(_ends(reply.answer) if error else reply.answer, placeholders), None
    if reply.unknown_tool and keys.pending and not error:
        unknown = f"pending ({keys.pending}): the server has no tool `{keys.tool}`"
    elif reply.unknown_tool and not error:
        error = Finding(Rule.MISSING_TOOL, f"the server has no tool `{keys.tool}`")
    elif reply.is_error and not error:
        unknown = _pending(spec, (), text)
        if not unknown and not keys.expect_exit:
            said = " ".join(text[:1000].split())[:300]
            error = Finding(Rule.CRASH, f"`{keys.tool}` answered with an error: {said}")
    return RawAnswer(
        text=text,
        exit_code=int(reply.is_error),
        log=_text(_ends(reply.log), placeholders),
        latency_ms=reply.latency_ms,
        error=error and Finding(error.rule, placeholders.hide(error.message)),
        unknown=unknown,
    )


def _pending(spec: CommandSpec, words: Sequence[str], said: str) -> str | None:
    line = unknown_word_line(spec.keys, words, said) if spec.keys.pending else None
    return line and f"pending ({spec.keys.pending}): {line}"


def _text(data: bytes, placeholders: Placeholders) -> str:
    # Not U+FFFD, with which two different answers would have one hash.
    return placeholders.hide(data.decode(errors="backslashreplace")) if data else ""


def _undecoded(data: bytes, placeholders: Placeholders) -> bytes | None:
    """An answer that is not UTF-8. A placeholder in place of a path would corrupt a binary one."""
    if is_binary(data):
        return data
    text = data.decode(errors="surrogateescape")
    if not SURROGATE.search(text):
        return None
    return placeholders.hide(text).encode(errors="surrogateescape")


def _ends(data: bytes) -> bytes:
    half = LOG_LIMIT // 2
    return data if len(data) <= LOG_LIMIT else data[:half] + b"\n[...]\n" + data[-half:]


def _too_large() -> Finding:
    message = f"the answer is over {ANSWER_LIMIT >> 20} MiB, so it was not graded: ask for less"
    return Finding(Rule.TOO_LARGE, message)


@frozen(kw_only=True)
class Setup:
    error: Finding | None = None
    log: str = ""
    writes: tuple[str, ...] = ()
    changes: tuple[Change, ...] = ()
    origin: Workspace | None = None


@contextlib.contextmanager
def prepared_workspace(spec: CommandSpec, context: RunContext) -> Iterator[tuple[Workspace, Setup]]:
    """A workspace over the fixture in the state that `setup` leaves, and how `setup` went."""
    folder = spec.folder or context.once("empty fixture", lambda: _empty_folder(context))
    if spec.keys.setup is None or context.options.skip_setup:
        with context.workspace(folder, prepared_as="command") as workspace:
            yield workspace, Setup()
        return
    key = ("setup", folder, spec.suite, spec.keys.setup, repr(spec.access), spec.keys.caches)

    def first() -> Setup:
        with context.workspace(
            folder, lambda fresh: _run_setup(spec, fresh, context), key
        ) as workspace:
            return _setup_of(workspace)

    def again(fresh: Workspace) -> Setup:
        if setup.error or (setup.origin and fresh.adopt(setup.origin, setup.changes)):
            return setup
        return _run_setup(spec, fresh, context)

    setup = context.once(key, first)
    with context.workspace(folder, again, key) as workspace:
        yield workspace, _setup_of(workspace)


def _run_setup(spec: CommandSpec, workspace: Workspace, context: RunContext) -> Setup:
    keys, placeholders, tree = spec.keys, Placeholders(spec, workspace, context), workspace.tree
    assert keys.setup
    context.say(f"setting up {spec.fixture.id}" if spec.fixture else "setting up")
    argv, access = placeholders.argv(keys.setup), placeholders.access
    context.tool(workspace, argv[0], access)
    done = workspace.run(argv, access, timeout=keys.setup_timeout)
    error = done.error
    if error is None and done.exit_code != 0:
        error = Finding(Rule.CRASH, f"`{argv[0]}` exited with {done.exit_code}: {done.last_words}")
    changes = tree.observe()
    writes = written(without_caches(changes, tree.inventory, keys.caches))
    if error:
        failed = Finding(error.rule, placeholders.hide(f"setup failed: {error.message}"))
        return Setup(error=failed, log=done.log.decode(errors="replace"), writes=writes)
    tree.checkpoint()
    workspace.home.checkpoint()
    return Setup(writes=writes, changes=changes, origin=workspace)


def _setup_of(workspace: Workspace) -> Setup:
    assert isinstance(workspace.prepared, Setup)
    return workspace.prepared


def _empty_folder(context: RunContext) -> str:
    folder = f"{context.isolator.folder}/empty"
    os.mkdir(folder)
    return folder
