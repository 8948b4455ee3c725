"""Every command at 80 columns: on a terminal without colour, in a pipe, and in a closed one."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
import typer
from forking import into_a_closed_pipe
from rich.cells import cell_len
from runner_log import step
from support import REPOSITORY, on_a_terminal
from typer.testing import CliRunner

from evidence.cli.app import app
from evidence.cli.output import complain
from evidence.report.screen import Screen

EVIDENCE = [sys.executable, "-m", "evidence"]


def every_command(command, words=()):
    yield words
    for name, inner in getattr(command, "commands", {}).items():
        yield from every_command(inner, (*words, name))


@pytest.fixture(autouse=True)
def narrow(monkeypatch):
    for name, value in {"COLUMNS": "80", "NO_COLOR": "1", "TERM": "xterm"}.items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize("words", list(every_command(typer.main.get_command(app))), ids=" ".join)
def test_help_is_narrow_whole_and_in_a_users_terms(words):
    text = CliRunner().invoke(app, [*words, "--help"], prog_name="evidence").stdout
    assert max(map(len, text.splitlines())) <= 80
    assert " ".join(["    evidence", *words]) in text
    assert not re.search(r"<(str|path|int|list)|x>=|\[\[|\{[A-Z]|\w(\.\.\.|-)$", text, re.M)


def test_every_view(project):
    project.write({"contracts/default.toml": 'version = 1\nisolation = "copy"\n'})
    project.write({"lib/login.py": "def lock():\n    pass\n"})
    shutil.copy(REPOSITORY / "scenarios/replay/fixtures/undecided.json", project.root)
    project.change([{"id": "a", "command": "touch src/b"}])
    first = project.run()
    project.promote(first, notes="로그인 잠금이 풀리지 않는 문제를 확인했습니다. " * 6)
    project.change([{"id": "a", "command": ["touch", *(f"한글 이름 {n}" for n in range(9))]}])
    old = first.id[:8]
    codes = {
        "run": 1,
        "show --scenario a": 0,
        f"compare {old} build/latest": 1,
        f"verify {old}": 0,
        "review --decision defer": 0,
        "log": 0,
        "log --summary": 0,
        "audit": 0,
        "signers": 0,
        "locate 'login lock'": 0,
    }
    for command, code in codes.items():
        text = step(project, *shlex.split(command), code=code).stdout
        assert text.strip()
        assert "\x1b" not in text
        # Only a path, or a command to copy, may pass the edge.
        wide = [line for line in text.splitlines() if cell_len(line) > 80]
        assert all(re.fullmatch(r"  evidence .*|\w+ +\S+", line) for line in wide), wide
    # On a terminal, NO_COLOR leaves only bold and dim.
    _, styled, _ = on_a_terminal(["show"], "stdout", project.root)
    assert styled != re.sub(r"\x1b\[[012]m", "", styled) == step(project, "show").stdout
    _, diff, _ = on_a_terminal(["show", "--diff"], "stdout", project.root)
    assert '"b/scenarios/demo/fixture/한글 이름 0"' in diff
    assert "index 0000000..e69de29\x1b" in diff
    closed = {"log --csv": 0, "show --diff": 0, "replay undecided.json": 1, "promote": 1}
    for command, code in (closed | {"--version": 0}).items():
        assert into_a_closed_pipe(command.split(), project.root, (1, 2)).returncode == code, command


@pytest.mark.parametrize("padding", range(40, 80, 8))
def test_wrapping_never_breaks_a_command(capsys, monkeypatch, padding):
    command = "`evidence review --decision accept --waive demo/a --notes 'as it was meant'`"
    Screen().say(f"{'x' * padding} then run {command}, and look again.")
    assert command in capsys.readouterr().out
    monkeypatch.setenv("FORCE_COLOR", "1")
    bare = f"  evidence verify {'long/' * 20} --tree ."
    complain("error: No.", f"Mend {'it ' * padding}with {command}.\n{bare}")
    lines = capsys.readouterr().err.splitlines()
    assert lines[-2].endswith(f"{command}.")
    assert lines[-1] == bare
    assert max(map(len, lines[:-1])) <= 80


def test_bash_completes_once_it_is_installed(project, own_home):
    folder = os.path.dirname(sys.executable)
    script = """
        evidence --install-completion > /dev/null
        . ~/.bashrc
        COMP_WORDS=(evidence review --dec) COMP_CWORD=2
        $(complete -p evidence | grep -o '_evidence\\w*') evidence
        echo "${COMPREPLY[@]}"
    """
    env = os.environ | {"PATH": folder + os.pathsep + os.environ["PATH"]}
    assert subprocess.check_output(["bash", "-ec", script], env=env, text=True) == "--decision\n"
