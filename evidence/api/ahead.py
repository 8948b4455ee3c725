"""Hashing a tree while the code that will judge it is still being imported."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from evidence.model.errors import EvidenceError
from evidence.tree.listing import Exclusions, list_source
from evidence.tree.snapshot import FolderScan


@contextlib.contextmanager
def being_read(folder: str) -> Iterator[FolderScan | None]:
    """What one call of `verify` may be given as its tree, in place of this folder."""
    with contextlib.ExitStack() as meanwhile:
        begun = None
        # Any trouble is met again, and reported in its turn, when the tree is read as usual.
        with contextlib.suppress(EvidenceError, OSError, RuntimeError):
            root = Path(folder).resolve()
            exclusions = Exclusions.of(root)
            begun = FolderScan(root, exclusions, list_source, hashing=True, meanwhile=meanwhile)
        yield begun
