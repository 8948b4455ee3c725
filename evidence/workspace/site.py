"""Where a run's workspaces are made, and how they are isolated."""

import os
import tempfile
import threading
from pathlib import Path
from typing import Literal

from evidence.model.contract import Isolation
from evidence.model.errors import CouldNotMeasure
from evidence.workspace.layer import delete

Mode = Literal["overlay", "bound-copy", "copy"]

# Tools look for these in every folder above the one that they run in.
_CONFIGURATION = (
    ".git", "pyproject.toml", "ruff.toml", ".ruff.toml", "conftest.py", "pytest.ini", "tox.ini",
    "setup.cfg", "package.json", ".editorconfig", ".prettierrc", "Cargo.toml", "go.work",
)  # fmt: skip


class Site:
    def __init__(self, isolation: Isolation, hidden: tuple[Path, ...] = ()) -> None:
        self.hidden = hidden
        """Files that no command may read, where that can be enforced."""
        self.cancelled = threading.Event()
        if isolation == "sandbox":
            raise CouldNotMeasure("There is no sandbox here.", 'Set isolation = "copy".')
        self.folder = Path(tempfile.mkdtemp(prefix="evidence-", dir=_neutral_folder())).resolve()
        self.mode: Mode = "copy"
        self.reason = "a copy was asked for"

    def close(self) -> None:
        delete(str(self.folder))


def _neutral_folder() -> str:
    """A temporary folder with no other project's configuration above it."""
    usual = tempfile.gettempdir()
    for choice in (usual, "/tmp", "/var/tmp", "/dev/shm"):
        folder = Path(choice).resolve()
        above = (up / name for up in (folder, *folder.parents) for name in _CONFIGURATION)
        if os.access(folder, os.W_OK) and not any(map(os.path.lexists, above)):
            return choice
    return usual
