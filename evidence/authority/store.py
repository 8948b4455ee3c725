"""Writing to `.evidence/`, so that a crash at any point leaves it wholly old or wholly new.

A promotion changes several files, so adding its ledger entry is the one step that counts. Its
baselines wait in `pending/<entry>/` beforehand, and from that step until they are moved they stand
for those in `baselines/`.
"""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from attrs import frozen

from evidence.authority.links import require_no_links
from evidence.model import limits
from evidence.model.codec import sha256
from evidence.packet.durable import flush, replacing, writing_to
from evidence.packet.layout import PARTIAL
from evidence.packet.reading import Packet
from evidence.packet.zipping import zip_packet

_ATTRIBUTES = b"* -text\n"


@frozen
class Store:
    root: Path

    @property
    def ledger(self) -> Path:
        return self.root / "ledger"

    @property
    def baselines(self) -> Path:
        return self.root / "baselines"

    @property
    def archive(self) -> Path:
        return self.root / "archive"

    @property
    def _pending(self) -> Path:
        return self.root / "pending"

    @property
    def signers(self) -> Path:
        return self.root / "allowed_signers"

    def entry_file(self, entry: str) -> Path:
        """An entry's file. If the ledger has none, a path where there is nothing."""
        named = re.compile(rf"\w+-{re.escape(entry)}[-.]")
        names = filter(named.match, visible_names(self.ledger))
        return self.ledger / next(names, f"{entry}.json")

    def baseline_file(self, suite: str) -> Path:
        return self.baselines / f"{suite}.json"

    def archive_file(self, packet: str) -> Path:
        return self.archive / f"{packet}.zip"

    def read_baselines(self) -> dict[str, bytes]:
        """The bytes of each suite's baseline, which nothing has vouched for yet."""
        found = {path.stem: _baseline(path) for path in unlinked(self.baselines, ".json")}
        for path in self._waiting():
            if data := _baseline(path):
                found[path.stem] = data
            else:
                found.pop(path.stem, None)
        return found

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Wait for other writers. The lock dies with its process."""
        import filelock
        import platformdirs

        folder = platformdirs.user_data_path("evidence") / "locks"
        with writing_to(folder):
            folder.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(folder / sha256(os.fsencode(self.root.resolve()))):
            yield

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the lock, and finish or discard what an interrupted writer left."""
        with self.locked():
            require_no_links(self.root)
            self._settle()
            try:
                yield
            finally:
                self._settle()

    def prepare(self, folder: Path) -> None:
        """Make a folder of the store, and before it the file that keeps git from rewriting it."""
        attributes = self.root / ".gitattributes"
        with writing_to(self.root):
            self.root.mkdir(exist_ok=True)
            if not attributes.exists():
                with replacing(attributes) as file:
                    file.write(_ATTRIBUTES)
            if not folder.exists():
                folder.mkdir(parents=True)
                flush(folder.parent)
                flush(self.root)

    def put(self, target: Path, data: bytes) -> None:
        self.prepare(target.parent)
        with replacing(target) as file:
            file.write(data)

    def keep(self, packet: Packet) -> None:
        self.prepare(self.archive)
        zip_packet(packet, self.archive_file(packet.id))

    def stage(self, entry: str, baselines: Mapping[str, bytes | None]) -> None:
        """Ready the baselines that adding `entry` will set. None retires one."""
        for suite, data in baselines.items():
            self.put(self._pending / entry / f"{suite}.json", data or b"")

    def _waiting(self) -> list[Path]:
        staged = [path for folder in unlinked(self._pending) for path in unlinked(folder, ".json")]
        if self.ledger.is_symlink():
            return []
        return [path for path in staged if self.entry_file(path.parent.name).exists()]

    def _settle(self) -> None:
        for path in self._waiting():
            self.prepare(self.baselines)
            if path.stat().st_size:
                path.replace(self.baseline_file(path.stem))
            else:
                self.baseline_file(path.stem).unlink(missing_ok=True)
            flush(self.baselines)
        if self._pending.exists():
            shutil.rmtree(self._pending)
        for folder in (self.root, self.ledger, self.baselines, self.archive):
            for partial in folder.glob(f"{PARTIAL}*"):
                partial.unlink()


def _baseline(path: Path) -> bytes:
    return limits.BASELINE.read(path, str(path))


def visible_names(folder: Path) -> list[str]:
    """A folder's files, less the hidden ones that file managers and editors leave."""
    return sorted(name for name in os.listdir(folder) if name[0] != ".") if folder.is_dir() else []


def visible(folder: Path, suffix: str = "") -> list[Path]:
    return [folder / name for name in visible_names(folder) if name.endswith(suffix)]


def unlinked(folder: Path, suffix: str = "") -> list[Path]:
    """As `visible`, without links. An audit reports those, and goes on."""
    paths = [] if folder.is_symlink() else visible(folder, suffix)
    return [path for path in paths if not path.is_symlink()]
