"""The user's folder as a workspace starts from it. Nothing here writes."""

import functools
import os
import stat
from collections.abc import Iterator

from evidence.model.changes import Node, ancestors
from evidence.packet.listing import CACHE_FOLDERS
from evidence.packet.snapshot import Snapshot, describe, maybe_lstat
from evidence.packet.stored import Form


class Source:
    def __init__(self, snapshot: Snapshot, *, mirrored: bool = False) -> None:
        self.snapshot = snapshot
        self.mirrored = mirrored
        """Whether it stands for a folder of another machine, so that no install points here."""
        self.root = str(snapshot.root)
        self.forms_at: dict[str, dict[str, Form]] = {}
        """For each commit that a workspace was taken back to, what `Stored.forms` is for now."""
        self._nodes: dict[str, Node | None] = {}

    @functools.cached_property
    def folders(self) -> frozenset[str]:
        parents = {path.rpartition("/")[0] for path in self.snapshot.inventory.entries}
        return frozenset({"", *parents, *(up for parent in parents for up in ancestors(parent))})

    @functools.cached_property
    def omitted(self) -> frozenset[str]:
        """Earlier packets, and warm caches: old bytecode can stand in for a changed file."""
        caches = (
            f"{folder}/{name}".lstrip("/") for folder in self.folders for name in CACHE_FOLDERS
        )
        packets = (
            str(path.relative_to(self.root))
            for output in self.snapshot.exclusions.outputs
            if self.snapshot.root in output.parents
            for pattern in ("packet-*", ".partial-*", "latest")
            for path in output.glob(pattern)
        )
        found = {path for path in (*caches, *packets) if os.path.lexists(f"{self.root}/{path}")}
        return frozenset(found - self.folders - self.snapshot.inventory.entries.keys())

    def node(self, path: str) -> Node | None:
        if path not in self._nodes:
            self._nodes[path] = self._describe(path)
        return self._nodes[path]

    def is_folder(self, path: str) -> bool:
        node = self.node(path) if path else Node("directory", 0)
        return node is not None and node.type == "directory"

    def children(self, folder: str) -> list[str]:
        names = os.listdir(f"{self.root}/{folder}") if self.is_folder(folder) else []
        return [f"{folder}/{name}".lstrip("/") for name in names]

    def below(self, folder: str) -> Iterator[str]:
        for child in self.children(folder):
            yield child
            yield from self.below(child)

    def _describe(self, path: str) -> Node | None:
        if path in self.omitted or not self.is_folder(path.rpartition("/")[0]):
            return None
        status = maybe_lstat(f"{self.root}/{path}")
        entry = self.snapshot.inventory.entries.get(path)
        if status and entry and entry.type == "file":
            return Node("file", stat.S_IMODE(status.st_mode), entry.size, entry.sha256)
        return status and describe(f"{self.root}/{path}", status)
