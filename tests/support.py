"""A project in a temporary folder, driven through the real command."""

import contextlib
import json
import os
import shutil
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import forking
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


def sh(script):
    """A command that runs a shell script, and stops at its first failure."""
    return ["sh", "-ec", script]


def one(view, scenario):
    """A record of an in-process run."""
    [found] = [r for r in view.records if scenario in (r.id, r.name)]
    return found


def paths(found, rule):
    """The paths that a record's findings of one rule name."""
    return {finding.path for finding in found.findings if finding.rule == rule}


def verdict(found):
    """A record's outcome and rules."""
    return (found.outcome, *sorted({finding.rule for finding in found.findings}))


def artifact(view, scenario, name):
    return view.packet / one(view, scenario).folder / name


def tree(root):
    """Everything below a folder, read without the product's help: name to (mode, content)."""
    found = {}
    for folder, folders, files in os.walk(root):
        for path in (Path(folder, name) for name in folders + files):
            mode = path.lstat().st_mode
            content = os.readlink(path) if stat.S_ISLNK(mode) else None
            found[str(path.relative_to(root))] = (
                mode,
                path.read_bytes() if stat.S_ISREG(mode) else content,
            )
    return found


def on_a_terminal(args, stream, cwd=None):
    """Run the command with "stdout" or "stderr" on a terminal, which is read meanwhile.

    Gives the exit code, what the terminal showed, and the text of the other stream.
    """
    ours, theirs = os.openpty()
    command, env = [sys.executable, "-m", "evidence", *args], {**os.environ, "TERM": "xterm"}
    shown = b""
    with tempfile.TemporaryFile("w+") as other, open(ours, "rb", buffering=0) as terminal:
        streams = {"stdin": subprocess.DEVNULL, "stdout": other, "stderr": other, stream: theirs}
        with subprocess.Popen(command, cwd=cwd, env=env, **streams) as process:
            os.close(theirs)
            # Linux reports the end as an error.
            with contextlib.suppress(OSError):
                while chunk := terminal.read(65536):
                    shown += chunk
        other.seek(0)
        text = shown.decode().replace("\r\n", "\n")
        return process.returncode, text, other.read()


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
        command = ["git", "-c", "maintenance.auto=false", *args]
        done = subprocess.run(command, cwd=self.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self):
        if not (self.root / ".git").exists():
            self.git("init", "-q", "-b", "main")
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "step")
        return self.git("rev-parse", "HEAD")

    def evidence(self, *args, code=0, env=(), cwd=".", fresh=False):
        """Run the command, and check its exit code unless `code` is None.

        With `fresh` it starts a new interpreter, as a user's shell does, which is slow.
        """
        args, env = [*map(str, args)], {**os.environ, **dict(env)}
        if forking.can_fork(env) and not fresh:
            done = forking.run(args, self.root / cwd, env)
        else:
            done = subprocess.run(
                [sys.executable, "-m", "evidence", *args],
                cwd=self.root / cwd,
                env=env,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=forking.TIMEOUT,
            )
        assert "Traceback (most recent call last)" not in done.stderr, done.stderr
        assert code is None or done.returncode == code, done.stdout + done.stderr
        return done

    def json(self, command, *args, **options):
        return json.loads(self.evidence(command, "--json", *args, **options).stdout)

    def change(self, scenarios, source=(("src/a.txt", "a\n"),), name="demo", **keys):
        """Write a `change` suite whose fixture holds `source`, and return the fixture's folder."""
        files = {f"fixture/{path}": content for path, content in dict(source).items()}
        defaults = {"kind": "change", "source": "fixture", "scope": ["src/**"]}
        self.suite(name, scenarios, files, **{**defaults, **keys})
        return self.root / "scenarios" / name / "fixture"

    def shipped(self):
        """Copy in the formatter suite and the contract, and return the suite's folder."""
        self.write({"contracts/default.toml": (REPOSITORY / "contracts/default.toml").read_bytes()})
        suite = "scenarios/formatter"
        return shutil.copytree(REPOSITORY / suite, self.root / suite)

    def run(self, isolation="copy", **options):
        """Run the suites in this process."""
        import evidence

        return evidence.run(project=self.root, isolation=isolation, **options)

    def promote(self, view, **options):
        """Accept a packet and make it the baseline."""
        import evidence

        evidence.review(view.packet, project=self.root, decision="accept", **options)
        evidence.promote(view.packet, project=self.root)
