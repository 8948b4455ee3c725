"""The README and the docs, and a reader who types a page's commands in order.

Every command of a shell block is run, and must exit 0. Two first lines exempt a block:
`# Needs WHAT.` if it can't run here, and `#!/bin/sh` if it is a script to save, not to type.
No test may install a package or contact an address, so the reader types only programs that it
knows, and nothing that names an address.
"""

import functools
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from markdown_it import MarkdownIt
from support import REPOSITORY, Project

PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in REPOSITORY.glob("docs/*.md"))]
SHELLS = ("sh", "bash", "shell", "zsh", "console")
_EXEMPT = re.compile(r"^# Needs |^#!/bin/sh\n|://")
_LOCAL = {"evidence", "git", "jq", "cat", "cd", "mkdir", "true", "false"}
_REMOTE = re.compile(r"://|--cluster\b|--selector-url\b|\$\(|`")
# For what those programs start, such as a proof.
_OFFLINE = {
    "GIT_ALLOW_PROTOCOL": "file",
    "PIP_NO_INDEX": "1",
    "UV_OFFLINE": "1",
    "npm_config_offline": "true",
    "GOPROXY": "off",
    "CARGO_NET_OFFLINE": "true",
}
# A line without these is plain words, and needs no shell.
_NEEDS_SHELL = re.compile(r"[$|&<>~;]")
# Each other line has a shell of its own, which leaves its folder and variables for the next.
_STEP = """set -o pipefail
{command}
code=$?; env -0 > "$0"; exit $code
"""


@functools.cache
def tokens(path):
    """Every block and span of a Markdown file, in order."""
    parsed = MarkdownIt().enable("table").parse((REPOSITORY / path).read_text())
    return [token for block in parsed for token in (block, *(block.children or ()))]


def blocks(page, *languages):
    fences = (token for token in tokens(page) if token.type == "fence")
    return [fence.content for fence in fences if fence.info.partition(" ")[0] in languages]


def commands(block):
    lines = (line.strip() for line in block.replace("\\\n", " ").splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def pipeline(line):
    """The words of each command in a line of shell."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    found = [[]]
    for word in lexer:
        if word in (">", ">>", "<"):
            lexer.get_token()
        elif word and set(word) <= set(lexer.punctuation_chars):
            found.append([])
        elif found[-1] or not re.match(r"\w+=", word):
            found[-1].append(word)
    return [words for words in found if words]


def titled_commands(page):
    """Each command to type, with the heading that it stands under."""
    found, title = tokens(page), ""
    for n, token in enumerate(found):
        if token.type == "heading_open":
            title = found[n + 1].content
        elif token.type == "fence" and token.info in SHELLS and not _EXEMPT.search(token.content):
            yield from ((title, command) for command in commands(token.content))


def to_type(page):
    return [command for _, command in titled_commands(page)]


class Reader:
    def __init__(self, lines, folder, **env):
        self.left = list(lines)
        for line in self.left:
            local = {words[0] for words in pipeline(line)} <= _LOCAL and not _REMOTE.search(line)
            assert local, f"This may need a network; start its block with `# Needs`: {line}"
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        usual = {"PATH": path, "PWD": str(folder), "COLUMNS": "80", "FORCE_COLOR": ""}
        self._env = {**os.environ, **usual, **_OFFLINE, **env}

    def shell(self, command):
        folder = Path(self._env["PWD"])
        if command.startswith("evidence ") and not _NEEDS_SHELL.search(command):
            words = shlex.split(command, comments=True)[1:]
            done = Project(folder).evidence(*words, code=None, env=self._env)
        else:
            with tempfile.NamedTemporaryFile("r") as state:
                done = subprocess.run(
                    ["bash", "-c", _STEP.format(command=command), state.name],
                    cwd=folder,
                    env=self._env,
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    text=True,
                    timeout=300,
                )
                self._env = dict(pair.split("=", 1) for pair in state.read().split("\0")[:-1])
        assert done.returncode == 0, f"$ {command}\n{done.stdout}{done.stderr}"
        return done

    def through(self, start):
        """Type the commands up to the next that starts so, and return what each printed."""
        ends = [n for n, command in enumerate(self.left, 1) if command.startswith(start)]
        assert ends, f"No command that is left starts with `{start}`."
        return self._type(ends[0])

    def rest(self):
        return self._type(len(self.left))

    def _type(self, count):
        return [self.shell(self.left.pop(0)) for _ in range(count)]
