"""What the hook keeps of each conversation, in the user's state folder.

hooks/contents/SHA256                 the files of every noted tree, once each
hooks/conversations/ID/ROOT/          one conversation in one project; both names are digests
"""

import contextlib
import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

import platformdirs
from attrs import field, frozen

from evidence.hooks.decision import Memory
from evidence.model.codec import Table, digest_of, dump, load
from evidence.model.errors import InvalidInput
from evidence.packet.atomic import replacing
from evidence.tree.inventory import Inventory
from evidence.tree.noted import Contents

KEPT_DAYS = 30
_START, _MEMORY = "start.json", "memory.json"


@frozen(kw_only=True)
class Rules:
    """How the work is judged, as the project had it at the start."""

    contract: str
    contract_path: str | None
    signers: str | None
    folder: str
    """Where the proofs run."""
    settings: Table


@frozen(kw_only=True)
class Start:
    root: str
    rules: Rules | None
    problem: str | None = None
    """Why there are no rules."""
    inventory: str
    """The digest of the source's inventory."""
    prefix: str = ""
    """The project's place in its repository."""
    tracked_though_ignored: tuple[str, ...] = ()
    filters: dict[str, str] = field(factory=dict)
    unfiltered: tuple[str, ...] = ()


def _home() -> Path:
    return platformdirs.user_state_path("evidence") / "hooks"


def contents() -> Contents:
    return Contents(_home() / "contents")


@frozen
class Notes:
    """One conversation in one project."""

    folder: Path

    @property
    def ignore_rules(self) -> Path:
        return self.folder / "ignore-rules"

    def start(self) -> Start:
        return load((self.folder / _START).read_bytes(), Start, str(self.folder / _START))

    def memory(self) -> Memory:
        file = self.folder / _MEMORY
        return load(file.read_bytes(), Memory, str(file)) if file.exists() else Memory()

    def inventory(self, name: str) -> Inventory:
        file = self.folder / f"{name}.inventory"
        return Inventory.parse(file.read_bytes(), str(file))

    def save(self, document: Start | Memory) -> None:
        with replacing(self.folder / (_START if isinstance(document, Start) else _MEMORY)) as file:
            file.write(dump(document))

    def save_inventory(self, name: str, inventory: Inventory) -> None:
        (self.folder / f"{name}.inventory").write_bytes(inventory.data)


@frozen
class Conversation:
    folder: Path

    def noted(self) -> list[tuple[Notes, Start]]:
        """Each project whose start was noted whole, the earliest first."""
        starts = sorted(self.folder.glob(f"*/{_START}"), key=os.path.getmtime)
        return [(notes := Notes(file.parent), notes.start()) for file in starts]

    @contextlib.contextmanager
    def noting(self, root: Path) -> Iterator[Notes]:
        """Empty notes for a project. Meanwhile no other process writes to `contents`."""
        if self.folder.resolve().is_relative_to(root):
            raise InvalidInput(
                f"{root} holds the folder where its start would be noted.",
                "Start the agent in the project's own folder, or set XDG_STATE_HOME.",
            )
        with _locked(contents().folder):
            _forget_old()
            folder = self.folder / digest_of(str(root))[:32]
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            yield Notes(folder)


@contextlib.contextmanager
def conversation(id: str) -> Iterator[Conversation]:
    """A conversation's state. Its events are answered one at a time."""
    _home().mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = _home() / "conversations" / digest_of(id)[:32]
    with _locked(folder):
        os.utime(folder)
        yield Conversation(folder)


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _forget_old() -> None:
    """Remove the conversations that have long been silent, and the files that only they held."""
    conversations, day = _home() / "conversations", 24 * 3600
    # A day's grace, so that this is done once a day and not at every start.
    ages = {one: (time.time() - one.stat().st_mtime) / day for one in conversations.iterdir()}
    if max(ages.values()) <= KEPT_DAYS + 1:
        return
    for folder in (one for one, age in ages.items() if age > KEPT_DAYS):
        shutil.rmtree(folder, ignore_errors=True)
    used: set[str] = set()
    for file in conversations.glob("*/*/*.inventory"):
        with contextlib.suppress(InvalidInput):  # Its own conversation reports that.
            entries = Notes(file.parent).inventory(file.stem).entries
            used.update(entry.sha256 or "" for entry in entries.values())
    contents().remove_all_but(used)
