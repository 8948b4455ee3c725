"""Where a run's workspaces are made, and how they are isolated."""

import os
import shutil
import tempfile
import threading
from pathlib import Path
from typing import Literal

from evidence.model.contract import Isolation
from evidence.model.errors import CouldNotMeasure
from evidence.workspace.layer import delete, stamps_mapped_writes
from evidence.workspace.process import uninterrupted
from evidence.workspace.sandbox import Sandbox

Mode = Literal["overlay", "bound-copy", "copy"]

# Tools look for these in every folder above the one that they run in.
_CONFIGURATION = (
    ".git", "pyproject.toml", "ruff.toml", ".ruff.toml", "conftest.py", "pytest.ini", "tox.ini",
    "setup.cfg", "package.json", ".editorconfig", ".prettierrc", "Cargo.toml", "go.work",
)  # fmt: skip


class Isolator:
    def __init__(
        self, isolation: Isolation, project: Path, secrets: tuple[Path, ...] = (), within: str = ""
    ) -> None:
        self.isolation, self.secrets = isolation, secrets
        self.cancelled = threading.Event()
        above = _neutral(project, within or tempfile.gettempdir())
        self.folder = Path(tempfile.mkdtemp(prefix="evidence-", dir=above)).resolve()
        self.trust_stamps = stamps_mapped_writes(str(self.folder))
        """If not, files are hashed wherever their status would have been compared."""
        self.sandbox: Sandbox | None = None
        self.mode: Mode = "copy"
        self.reason = "a copy was asked for"
        try:
            if isolation != "copy":
                self._try_sandbox(isolation, secrets)
        except BaseException:
            self.close()
            raise

    def fall_back(self, why: str) -> None:
        """Note that a workspace had to be a bound copy."""
        self.mode, self.reason = "bound-copy", f"no overlay: {why}"

    def close(self) -> None:
        with uninterrupted():
            if self.sandbox:
                self.sandbox.close()
            delete(str(self.folder))

    def _try_sandbox(self, isolation: Isolation, secrets: tuple[Path, ...]) -> None:
        bwrap = shutil.which("bwrap")
        sandbox = Sandbox(bwrap, self.folder, secrets) if bwrap else None
        trouble = sandbox.trouble() if sandbox else "bubblewrap is not installed"
        if trouble is None:
            self.sandbox, self.mode = sandbox, "overlay"
            self.reason = "bubblewrap, with an overlay of the source at its own path"
        elif isolation == "sandbox":
            raise CouldNotMeasure(
                f"A sandbox is demanded, and there is none: {trouble}.",
                "It needs Linux, bubblewrap and leave to make user namespaces.",
            )
        else:
            self.reason = f"no sandbox: {trouble}"


def _neutral(project: Path, usual: str) -> str:
    """A temporary folder outside the project, with no other project's configuration above it."""
    for choice in (usual, "/tmp", "/var/tmp", "/dev/shm"):
        folder = Path(choice).resolve()
        above = (up / name for up in (folder, *folder.parents) for name in _CONFIGURATION)
        usable = os.access(folder, os.W_OK) and not folder.is_relative_to(project)
        if usable and not any(map(os.path.lexists, above)):
            return choice
    return usual
