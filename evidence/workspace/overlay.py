"""A layer that is the upper folder of an overlay on the source: it holds only what was written."""

import os
import stat
import sys

from evidence.model.changes import ancestors
from evidence.tree.snapshot import maybe_lstat
from evidence.workspace.layer import (
    Layer,
    SourceFolder,
    Touched,
    allowed,
    delete,
    is_folder,
    listing,
)

_OPAQUE = "user.overlay.opaque"


class OverlayLayer(Layer):
    def __init__(self, source: SourceFolder, folder: str) -> None:
        super().__init__(source, folder)
        os.mkdir(folder)
        for path in source.omitted:
            self.remove(path)

    def touched(self, thorough: bool) -> Touched:
        touched: Touched = {}
        folders = [("", False)]
        for prefix, covered in folders:
            found = listing(f"{self.folder}/{prefix}")
            for name, status in found:
                path = prefix + name
                touched[path] = None if _is_whiteout(status) else status
                if stat.S_ISDIR(status.st_mode):
                    folders.append((f"{path}/", covered or _is_opaque(f"{self.folder}/{path}")))
                else:
                    touched |= dict.fromkeys(self.source.below(path))
            for path in self.source.children(prefix.rstrip("/")) if covered else ():
                if path not in touched:
                    touched |= dict.fromkeys([path, *self.source.below(path)])
        return touched

    def remove(self, path: str) -> None:
        self.make_room(path)
        full, above = f"{self.folder}/{path}", list(ancestors(path))
        shows_through = (
            self.source.is_folder(path.rpartition("/")[0])
            and os.path.lexists(f"{self.source.root}/{path}")
            and not any(_is_opaque(f"{self.folder}/{folder}") for folder in above)
        )
        if shows_through:
            with allowed(os.path.dirname(full), 0o700):
                os.mknod(full, stat.S_IFCHR, 0)

    def make_room(self, path: str) -> None:
        if folder := path.rpartition("/")[0]:
            self.make_folder(folder)
        full = f"{self.folder}/{path}"
        with allowed(os.path.dirname(full), 0o700):
            delete(full)

    def make_folder(self, path: str) -> None:
        full = f"{self.folder}/{path}"
        if is_folder(full):
            return
        replaces = maybe_lstat(full) is not None
        self.make_room(path)
        with allowed(os.path.dirname(full), 0o700):
            os.mkdir(full)
        if replaces:
            make_opaque(full)
        elif (node := self.source.node(path)) and node.type == "directory":
            os.chmod(full, node.mode)


def make_opaque(folder: str) -> None:
    """Hide what the source has in this folder."""
    assert sys.platform == "linux"
    os.setxattr(folder, _OPAQUE, b"y")


def _is_opaque(folder: str) -> bool:
    assert sys.platform == "linux"
    return _OPAQUE in os.listxattr(folder) and os.getxattr(folder, _OPAQUE) == b"y"


def _is_whiteout(status: os.stat_result) -> bool:
    return stat.S_ISCHR(status.st_mode) and status.st_rdev == 0
