"""Running OpenSSH's tools."""

import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from evidence.model.errors import CouldNotMeasure
from evidence.model.signers import KEY_VARIABLES
from evidence.model.text import shown
from evidence.packet.durable import writing_to

Done = subprocess.CompletedProcess[bytes]
INSTALL = "Install OpenSSH 8.2 or later (often the package openssh-client), and put it on PATH."


def openssh(
    tool: str, *args: str | Path, stdin: bytes | None = b"", stderr: int | None = subprocess.PIPE
) -> Done:
    """A stream given as None stays the user's own, for prompts."""
    env = {name: value for name, value in os.environ.items() if name not in KEY_VARIABLES.values()}
    try:
        return subprocess.run(
            [tool, *args], input=stdin, stdout=subprocess.PIPE, stderr=stderr, env=env
        )
    except FileNotFoundError:
        raise CouldNotMeasure(f"{tool} was not found.", INSTALL) from None


def said(done: Done) -> str:
    lines = (done.stderr or b"").decode(errors="replace").strip().splitlines()
    return shown(lines[-1]) if lines else f"exit code {done.returncode}"


@contextlib.contextmanager
def key_file(key: Path | bytes) -> Iterator[Path]:
    """A path for ssh-keygen to read. On Linux, a key given as bytes never touches a disk."""
    if isinstance(key, Path):
        yield key
    elif sys.platform == "linux":
        with open(os.memfd_create("key"), "wb", buffering=0) as file:
            os.fchmod(file.fileno(), 0o600)
            file.write(key)
            yield Path("/proc", os.readlink("/proc/self"), "fd", str(file.fileno()))
    else:
        with writing_to(Path(tempfile.gettempdir())), tempfile.NamedTemporaryFile() as named:
            named.write(key)
            named.flush()
            yield Path(named.name)
