"""released.txt lists what users may rely on. It may grow, and no line of it may stop being true.

Before a release, add what is new: run this file once with EXTEND_RELEASED=1.
"""

import inspect
import json
import os
import re
import shlex
import shutil
from operator import attrgetter
from pathlib import Path
from typing import get_args

import typer
from support import REPOSITORY, writes
from typer.testing import CliRunner

import evidence
from evidence.cli.app import app

RELEASED = Path(__file__).with_name("released.txt")
API_PAGE = (REPOSITORY / "docs/api.md").read_text()
JSON_COMMANDS = {
    "init": "",
    "pin": "",
    "run": "--isolation copy",
    "show": "",
    "show --scenario": "edit",
    "verify": "",
    "compare": "build/latest build/latest",
    "review": "--decision accept",
    "promote": "",
    "log": "",
    "archive": "--to packet.zip",
    "audit": "",
    "try": "--isolation copy --scope 'src/**' --proof 'grep -q b src/a.txt' -- cp b.txt src/a.txt",
    "signers add": "ci --role run",
    "signers list": "",
    "locate": "anything",
    "replay": "duplicates.json",
    "transcripts scan": "after --days 0 --output post.jsonl",
    "transcripts compare": "--post post.jsonl --baseline-rate 80%",
    "show missing.zip": "",
}
# These run in the stored project of all five kinds, so that lists have items and little is null.
HISTORY = REPOSITORY / "tests/formats/v1_history"
HISTORY_COMMANDS = [
    ("verify", "{try} --tree . --require accepted --base HEAD"),
    ("signers add", "ci --role run"),
    ("signers add", "new-reviewer --role review"),
    ("show", "{waived}"),
    ("show --scenario", "command/shop.stock {waived}"),
    ("compare", "{passed} {waived}"),
    ("compare", "{waived} {passed}"),
    ("compare", "{passed} {try}"),
    ("run", ""),
    ("review", "--decision accept"),
    ("promote", "--suite command"),
    ("try", "--scope notes.txt --proof 'grep -q two notes.txt' -- touch stray.txt"),
    ("signers retire", "runner@example.invalid"),
    ("signers list", ""),
    ("log --summary", ""),
    ("archive", "{waived} --to packet.zip"),
    ("audit", ""),
    ("audit", "--expect-head " + "0" * 64),
    ("pin", "--suite command scenarios/command/fixture"),
    ("locate", "login --root scenarios/locate/app"),
    ("replay", "scenarios/replay/threads.json"),
    ("transcripts scan", "scenarios/transcripts/before --days 0 --min-calls 2 --output a.jsonl"),
    ("transcripts compare", "--post a.jsonl --baseline a.jsonl"),
]


def holds(topic, current):
    """`current` has a line for each fact, so a rename or a removal loses one."""
    current = {f"{topic} {line}" for line in current}
    lines = set(RELEASED.read_text().splitlines())
    if os.environ.get("EXTEND_RELEASED"):
        lines |= current
        RELEASED.write_text("".join(f"{line}\n" for line in sorted(lines)))
    released = {line for line in lines if line.startswith(f"{topic} ")}
    assert released
    assert sorted(released - current) == []


def functions():
    for name in filter(str.islower, evidence.__all__):
        group = inspect.isclass(found := getattr(evidence, name))
        yield from (f"{name}.{n}" for n in vars(found) if n[0] != "_") if group else [name]


def documented(kind):
    """The attributes that docs/api.md names."""
    words = set(re.findall(r"`(\w+)`", API_PAGE))
    return [name for name in dir(kind) if name in words]


def python_facts():
    yield from evidence.__all__
    for name in ("Refused", "InvalidInput", "CouldNotMeasure"):
        if issubclass(getattr(evidence, name), evidence.EvidenceError):
            yield f"{name} is an EvidenceError"
    yield from (f"PacketView.{name}" for name in documented(evidence.PacketView))
    for name in functions():
        signature = inspect.signature(attrgetter(name)(evidence))
        needed = []
        for place, argument in enumerate(signature.parameters.values()):
            optional = argument.default is not argument.empty
            needed += [] if optional else [argument.name]
            yield f"{name}({argument.name}{f'={argument.default!r}' * optional})"
            if argument.kind is argument.POSITIONAL_OR_KEYWORD:
                yield f"{name}({argument.name}) at {place}"
        # A new argument that must be given breaks callers, as a removal does.
        yield f"{name} needs ({', '.join(needed)})"
        result = next(iter(get_args(signature.return_annotation)), signature.return_annotation)
        if result is not evidence.PacketView:
            yield from (f"{name}().{attribute}" for attribute in documented(result))


def names(parameter):
    return parameter.opts if parameter.param_type_name == "option" else [parameter.metavar]


def command_facts(command, path="evidence"):
    needed = [names(parameter)[0] for parameter in command.params if parameter.required]
    yield f"{path} needs ({', '.join(needed)})"
    for parameter in command.params:
        term, _ = parameter.get_help_record(typer.Context(command))
        choices = re.findall(r"\w+", term.partition("<")[2]) if not parameter.metavar else []
        for flag in names(parameter):
            yield from (f"{path} {flag} {choice}".rstrip() for choice in ("", *choices))
        if parameter.envvar:
            yield f"{path} ${parameter.envvar}"
    for name, inner in getattr(command, "commands", {}).items():
        yield from command_facts(inner, f"{path} {name}")


def test_the_python_api():
    holds("python", python_facts())


def test_the_commands_and_their_flags():
    holds("command", command_facts(typer.main.get_command(app)))


def key_paths(value, path=""):
    """Each key at every depth. Items that have a `kind` are told apart by it."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}.{key}"
            yield from key_paths(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            kind = item.get("kind", "") if isinstance(item, dict) else ""
            yield from key_paths(item, f"{path}[{kind}]")


def printed(command, rest):
    head, dashes, tail = f"{command} {rest}".partition(" -- ")
    done = CliRunner().invoke(app, shlex.split(f"{head} --json{dashes}{tail}"))
    document = json.loads(done.stdout)
    assert ("error" in document) == ("missing" in command), done.output
    return document


def test_the_keys_that_json_prints(project, monkeypatch):
    project.write({"src/a.txt": "a\n", "b.txt": "b\n"})
    proof = ["grep", "-qx", "b", "src/a.txt"]
    project.change([{"id": "edit", "command": writes("src/a.txt", "b\n"), "full_proof": [proof]}])
    shutil.copy(REPOSITORY / "scenarios/replay/fixtures/duplicates.json", project.root)
    shutil.copytree(REPOSITORY / "scenarios/transcripts/after", project.root / "after")
    monkeypatch.chdir(project.root)
    facts, paths = [], []
    for command, rest in JSON_COMMANDS.items():
        document = printed(command, rest)
        facts += [f"{command}: {key}" for key in document]
        facts += [f"{command}: error.{key}" for key in document.get("error", ())]
        paths += [f"{command}: {path}" for path in key_paths(document)]
    holds("json", facts)
    holds("json-paths", paths)


def test_the_keys_that_json_prints_of_every_kind(project, monkeypatch):
    shutil.copytree(HISTORY / "project", project.root, dirs_exist_ok=True)
    shutil.copytree(HISTORY / "store", project.root / ".evidence")
    monkeypatch.chdir(project.root)
    ids = {path.stem: json.loads(path.read_bytes())["id"] for path in HISTORY.glob("shown/*.json")}
    paths = []
    project.write({"notes.txt": "one\n"})
    project.commit()
    project.write({"notes.txt": "two\n"})
    for command, rest in HISTORY_COMMANDS:
        paths += [f"{command}: {path}" for path in key_paths(printed(command, rest.format(**ids)))]
    holds("json-paths-of-history", paths)
