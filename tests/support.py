"""A project in a temporary folder, driven through the real command."""

import json
import os
import subprocess
import sys
from pathlib import Path

import tomlkit

REPOSITORY = Path(__file__).parent.parent


def python(code):
    """A command that runs a line of Python."""
    return [sys.executable, "-c", code]


def writes(path, text):
    return python(
        f"import pathlib; p = pathlib.Path({path!r}); "
        f"p.parent.mkdir(parents=True, exist_ok=True); p.write_text({text!r})"
    )


def record(result, scenario):
    [found] = [r for r in result["records"] if scenario in (r["id"], f"{r['suite']}/{r['id']}")]
    return found


def rules(found):
    return {finding["rule"] for finding in found["findings"]}


class Project:
    def __init__(self, root):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def suite(self, name, scenarios, files=(), **keys):
        """Write a suite, with `files` beside it."""
        text = tomlkit.dumps({**keys, "scenario": scenarios})
        beside = {"suite.toml": text, **dict(files)}
        self.write({f"scenarios/{name}/{path}": content for path, content in beside.items()})

    def git(self, *args):
        done = subprocess.run(["git", *args], cwd=self.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self):
        if not (self.root / ".git").exists():
            self.git("init", "-q", "-b", "main")
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "step")
        return self.git("rev-parse", "HEAD")

    def evidence(self, *args, code=0, env=(), cwd="."):
        """Run the command, and check its exit code unless `code` is None."""
        done = subprocess.run(
            [sys.executable, "-m", "evidence", *map(str, args)],
            cwd=self.root / cwd,
            env={**os.environ, **dict(env)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert "Traceback (most recent call last)" not in done.stderr, done.stderr
        assert code is None or done.returncode == code, done.stdout + done.stderr
        return done

    def json(self, command, *args, **options):
        return json.loads(self.evidence(command, "--json", *args, **options).stdout)
