"""Running OpenSSH's tools."""

import subprocess
from pathlib import Path

from evidence.model.errors import CouldNotMeasure
from evidence.model.text import shown

Done = subprocess.CompletedProcess[bytes]
INSTALL = "Install OpenSSH 8.2 or later (often the package openssh-client), and put it on PATH."


def openssh(
    tool: str, *args: str | Path, stdin: bytes | None = b"", stderr: int | None = subprocess.PIPE
) -> Done:
    """A stream given as None stays the user's own, for prompts."""
    try:
        return subprocess.run([tool, *args], input=stdin, stdout=subprocess.PIPE, stderr=stderr)
    except FileNotFoundError:
        raise CouldNotMeasure(f"{tool} was not found.", INSTALL) from None


def said(done: Done) -> str:
    lines = (done.stderr or b"").decode(errors="replace").strip().splitlines()
    return shown(lines[-1]) if lines else f"exit code {done.returncode}"
