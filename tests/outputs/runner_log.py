"""A step of a job, and how the GitHub Actions runner reads its stdout and stderr."""

import contextlib
import re
from urllib.parse import unquote

from typer.testing import CliRunner

from evidence.cli.app import app


def step(project, *args, env=None, code=0):
    """The command line in this process, which spares its start-up."""
    with contextlib.chdir(project.root):
        done = CliRunner().invoke(app, list(map(str, args)), env=env, prog_name="evidence")
    assert done.exit_code == code, done.output
    assert "Traceback (most recent call last)" not in done.stderr, done.stderr
    return done


def commands(log):
    """Whatever it could obey, as (name, properties, data). It knows fewer names than this."""
    found = []
    for line in re.split("[\r\n]", log):
        if match := re.match(r"\s*::(.*?)::(.*)", line):
            name, _, rest = match[1].partition(" ")
            pairs = (pair.split("=", 1) for pair in rest.split(",") if "=" in pair)
            found.append((name, {key: unquote(item) for key, item in pairs}, unquote(match[2])))
        elif match := re.search(r"##\[(.*?)\](.*)", line):
            found.append((match[1], {}, match[2]))
    return found


def in_actions(workspace, summary):
    return {
        "GITHUB_ACTIONS": "true",
        "GITHUB_WORKSPACE": str(workspace),
        "GITHUB_STEP_SUMMARY": str(summary),
    }
