"""Asking git about a user's repository, without writing to it."""

import os
import subprocess
from pathlib import Path

from evidence.model.errors import CouldNotMeasure

# What `git rev-parse --local-env-vars` lists: a hook's caller sets these for another repository.
_REPOSITORY_VARIABLES = frozenset(
    "GIT_" + name
    for name in [
        "DIR", "WORK_TREE", "IMPLICIT_WORK_TREE", "COMMON_DIR", "INDEX_FILE", "OBJECT_DIRECTORY",
        "ALTERNATE_OBJECT_DIRECTORIES", "GRAFT_FILE", "SHALLOW_FILE", "PREFIX", "CONFIG",
        "REPLACE_REF_BASE", "NAMESPACE",
    ]
)  # fmt: skip


def try_git(folder: Path, *args: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    env = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    env |= {"LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", "GIT_NO_REPLACE_OBJECTS": "1"}
    command = ["git", "-C", str(folder), "-c", "core.fsmonitor=false", *args]
    try:
        return subprocess.run(command, input=stdin, capture_output=True, env=env)
    except FileNotFoundError:
        raise CouldNotMeasure("git was not found.", "Install git and put it on PATH.") from None


def git(folder: Path, *args: str, stdin: bytes = b"") -> bytes:
    done = try_git(folder, *args, stdin=stdin)
    if done.returncode:
        raise CouldNotMeasure(f"git {args[0]} failed in {folder}: {_said(done)}")
    return done.stdout


def git_value(folder: Path, *args: str) -> str | None:
    """One line of output, or None where git has no answer."""
    done = try_git(folder, *args)
    return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")


def git_root(folder: Path) -> Path | None:
    """The top of the working tree that holds this folder."""
    folder = folder.resolve()
    if not any(os.path.lexists(above / ".git") for above in (folder, *folder.parents)):
        return None
    done = try_git(folder, "rev-parse", "--show-toplevel")
    if done.returncode == 0:
        return Path(os.fsdecode(done.stdout).removesuffix("\n"))
    if b"not a git repository (or any" in done.stderr:
        return None
    raise CouldNotMeasure(
        f"git refuses the repository that holds {folder}: {_said(done)}",
        "Mend that first: without git, ignored files can't be told from source files.",
    )


def _said(done: subprocess.CompletedProcess[bytes]) -> str:
    return done.stderr.decode(errors="replace").strip()
