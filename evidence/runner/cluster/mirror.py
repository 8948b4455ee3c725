"""A worker's copy of the coordinator's inputs, each checked against its digest before use."""

import contextlib
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from evidence.model.contract import Contract
from evidence.model.errors import CouldNotMeasure
from evidence.packet.hashing import hash_file
from evidence.packet.listing import Exclusions, list_without_git
from evidence.packet.snapshot import Snapshot
from evidence.runner.cluster.parcels import Item, Parcel, Piece
from evidence.workspace.lab import Lab
from evidence.workspace.site import Site
from evidence.workspace.source import Source


class Mirror(Lab):
    """A lab that has each of the coordinator's paths below one folder, `top`."""

    def __init__(
        self, project: Path, contract: Contract, rule_files: Iterable[Path], site: Site
    ) -> None:
        self.top = f"{site.folder}/mirror"
        rules = tuple(map(self._moved, rule_files))
        super().__init__(self._moved(project), contract, rules, Exclusions(), site)
        self.project.mkdir(parents=True)
        self._inbox = site.folder / "inbox"
        self._inbox.mkdir()
        self._held: dict[str, str] = {}
        self._sources: dict[Path, Source] = {}
        self._git_roots: dict[Path, Path | None] = {}

    def source(self, folder: str | Path) -> Source:
        return self._sources.get(Path(folder)) or super().source(folder)

    def git_root(self, folder: Path) -> Path | None:
        return self._git_roots[folder]

    def receive(self, pieces: Iterable[Piece]) -> None:
        for digest, offset, data in pieces:
            with open(self._inbox / digest, "ab" if offset else "wb") as file:
                file.write(data)

    def unpack(self, parcel: Parcel) -> None:
        root = self._moved(parcel.root)
        root.parent.mkdir(parents=True, exist_ok=True)
        for item in parcel.items:
            self._place(item, self.top + item.path)
        for item in reversed(parcel.items):
            if item.node.type == "directory":
                os.chmod(self.top + item.path, item.node.mode)
        for item in parcel.items:
            # Taking the inventory hashes the others.
            if item.node.type == "file" and not item.listed:
                _check(item.path, item.node.sha256, hash_file(self.top + item.path))
        if parcel.inventory:
            self._take_inventory(parcel, root)

    def _place(self, item: Item, path: str) -> None:
        node = item.node
        # Inputs may lie inside each other.
        if os.path.lexists(path):
            return
        if node.type == "directory":
            os.mkdir(path)
        elif node.target is not None:
            os.symlink(node.target, path)
        elif node.sha256 is None:
            os.mkfifo(path, node.mode)
        else:
            if node.sha256 in self._held:
                shutil.copyfile(self._held[node.sha256], path)
            else:
                with contextlib.suppress(FileNotFoundError):
                    os.rename(self._inbox / node.sha256, path)
                    self._held[node.sha256] = path
            if not os.path.exists(path):
                _check(item.path, node.sha256, None)
            os.chmod(path, node.mode)
            os.utime(path, ns=(item.mtime_ns, item.mtime_ns))

    def _take_inventory(self, parcel: Parcel, root: Path) -> None:
        start = len(parcel.root) + 1
        sent = {item.path[start:] for item in parcel.items}
        listed = {item.path[start:]: item for item in parcel.items if item.listed}

        # What git ignores was settled at the coordinator, which has the whole repository.
        def listing(folder: Path, exclusions: Exclusions) -> list[str]:
            return [*listed, *(p for p in list_without_git(folder, exclusions) if p not in sent)]

        snapshot = Snapshot(root, self.exclusions, listing)
        for name, item in listed.items():
            entry = snapshot.inventory.entries.get(name)
            _check(item.path, item.node.sha256, entry.sha256 if entry else None)
        _check(parcel.root, parcel.inventory, snapshot.inventory.digest)
        self.snapshots[root] = snapshot
        self._sources[root] = Source(snapshot, mirrored=True)
        self._git_roots[root] = parcel.git_root and self._moved(parcel.git_root)

    def _moved(self, path: str | Path) -> Path:
        return Path(f"{self.top}{path}")


def _check(path: str, wanted: str | None, found: str | None) -> None:
    if found != wanted:
        came = f"arrived as {found[:12]}" if found else "did not arrive"
        raise CouldNotMeasure(
            f"{path} has the digest {wanted!s:.12}, and {came}.",
            "It changed during the run, or on its way.",
        )
