"""A copy of a working tree as it once was. It is kept outside git, so no git command alters it."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from attrs import frozen

from evidence.model.codec import sha256
from evidence.model.errors import CouldNotMeasure, SourceChanged
from evidence.tree.hashing import hash_file
from evidence.tree.inventory import FileEntry
from evidence.tree.stored import Form


@frozen
class Contents:
    """A folder of files, each named by its SHA-256. Only one process may write to it at a time."""

    folder: Path

    def keep_files(self, root: Path, entries: Mapping[str, FileEntry]) -> None:
        kept, partial = set(os.listdir(self.folder)), self.folder / "partial"
        for path, entry in entries.items():
            if entry.type == "file" and entry.sha256 not in kept:
                shutil.copyfile(root / path, partial)
                if hash_file(partial) != entry.sha256:
                    raise SourceChanged.at(path)
                partial.replace(self.folder / entry.sha256)
                kept.add(entry.sha256)

    def keep(self, data: bytes) -> None:
        (partial := self.folder / "partial").write_bytes(data)
        partial.replace(self.folder / sha256(data))

    def read(self, path: str, entry: FileEntry) -> bytes:
        if entry.target is not None:
            return os.fsencode(entry.target)
        file = self.folder / str(entry.sha256)
        if file.is_file() and sha256(data := file.read_bytes()) == entry.sha256:
            return data
        # Or the next copy of these bytes would be taken as kept already.
        file.unlink(missing_ok=True)
        raise CouldNotMeasure(
            f"The copy of {path} from the start of the conversation is lost.",
            "Start a new conversation.",
        )

    def remove_all_but(self, digests: set[str]) -> None:
        for name in set(os.listdir(self.folder)) - digests:
            (self.folder / name).unlink()


@frozen(kw_only=True)
class NotedTree:
    """The before state of a change that starts from no commit."""

    entries: Mapping[str, FileEntry]
    """The files as they lay on disk."""
    forms: Mapping[str, Form]
    contents: Contents
    unlisted: tuple[str, ...]
    """Files that git ignores, and that are part of the change all the same."""
