"""A layer that is a whole copy of the source."""

import os
import stat
import sys
import time
from pathlib import Path

from evidence.packet.hashing import look, stamp
from evidence.packet.snapshot import maybe_lstat
from evidence.workspace.layer import Layer, Touched, allowed, delete, is_folder, listing
from evidence.workspace.source import Source

_OBJECTS = ".git/objects"


class CopyLayer(Layer):
    def __init__(self, source: Source, folder: str, seen_at: str) -> None:
        super().__init__(source, folder)
        self._seen_at = seen_at
        self._stamps: dict[str, int] = {}
        os.mkdir(folder)
        self._copy("")
        # A write in the same clock tick as the copy would leave the same stamp.
        copied = clock(folder)
        while clock(folder) == copied:
            time.sleep(0.001)

    def touched(self, thorough: bool) -> Touched:
        touched: Touched = {}
        missing, folders = dict(self._stamps), [""]
        for prefix in folders:
            for entry, status in listing(f"{self.folder}/{prefix}"):
                path = prefix + entry.name
                if path == _OBJECTS:
                    continue
                if missing.pop(path, None) != _stamp(status):
                    touched[path] = status
                if stat.S_ISDIR(status.st_mode):
                    folders.append(f"{path}/")
        touched |= dict.fromkeys(missing)
        return touched | self._with_other_bytes(touched) if thorough else touched

    def _with_other_bytes(self, known: Touched) -> Touched:
        """The source's files that differ here although their status doesn't."""
        entries = self.source.snapshot.inventory.entries
        paths = [
            path
            for path, entry in entries.items()
            if entry.type == "file" and path in self._stamps and path not in known
        ]
        return {
            path: maybe_lstat(f"{self.folder}/{path}")
            for path, sight in zip(paths, look(self.folder, paths, hashing=True), strict=True)
            if sight is None or sight[-1] != entries[path].sha256
        }

    def remove(self, path: str) -> None:
        full = f"{self.folder}/{path}"
        if os.path.lexists(full):
            with allowed(os.path.dirname(full), 0o700):
                delete(full)

    def make_room(self, path: str) -> None:
        self.remove(path)

    def make_folder(self, path: str) -> None:
        full = f"{self.folder}/{path}"
        if not is_folder(full):
            self.remove(path)
            with allowed(os.path.dirname(full), 0o700):
                os.mkdir(full)

    def _copy(self, prefix: str) -> None:
        with os.scandir(f"{self.source.root}/{prefix}") as entries:
            found = [entry for entry in entries if prefix + entry.name not in self.source.omitted]
        for entry in found:
            path = prefix + entry.name
            try:
                if status := self._copy_one(entry, path, f"{self.folder}/{path}"):
                    self._stamps[path] = _stamp(status)
            except (PermissionError, FileNotFoundError):
                # What git ignores may be unreadable, or come and go; the snapshot guards the rest.
                delete(f"{self.folder}/{path}")

    def _copy_one(self, entry: os.DirEntry[str], path: str, to: str) -> os.stat_result | None:
        if entry.is_file(follow_symlinks=False):
            return _copy_file(entry.path, to)
        mode = entry.stat(follow_symlinks=False).st_mode
        if path == _OBJECTS:
            return None
        if stat.S_ISLNK(mode):
            os.symlink(moved(os.readlink(entry.path), self.source.root, self._seen_at), to)
            return os.lstat(to)
        if stat.S_ISDIR(mode):
            os.mkdir(to)
            self._copy(f"{path}/")
        elif stat.S_ISFIFO(mode):
            os.mkfifo(to)
        else:
            return None
        os.chmod(to, stat.S_IMODE(mode))
        return os.lstat(to)


def moved(path: str, old: str, new: str) -> str:
    """A path inside one folder, as the same path inside another."""
    return new + path[len(old) :] if f"{path}/".startswith(f"{old}/") else path


def python_path(source: Source, copy: str, given: str) -> str:
    """An editable install would import the original tree, and pass a broken change."""
    paths = [moved(path, source.root, copy) for path in given.split(os.pathsep) if path]
    files = source.snapshot.inventory.entries
    for folder in ("src/", "") if "src" in source.folders else ("",):
        # PYTHONPATH comes before the standard library, as an installed package does not.
        hides = any(
            f"{folder}{name}{ending}" in files
            for name in sys.stdlib_module_names
            for ending in (".py", "/__init__.py")
        )
        if not hides and not (folder and f"{folder}__init__.py" in files):
            paths.append(f"{copy}/{folder}".rstrip("/"))
    return os.pathsep.join(paths)


def clock(folder: str) -> int:
    """The time by this file system's clock, which ticks more slowly than the machine's."""
    os.utime(folder)
    return os.stat(folder).st_ctime_ns


def borrow_objects(objects: Path, lender: str) -> None:
    (objects / "info").mkdir(parents=True)
    (objects / "info/alternates").write_bytes(os.fsencode(lender) + b"\n")


def _stamp(status: os.stat_result) -> int:
    return status.st_mode if stat.S_ISDIR(status.st_mode) else stamp(status)


def _copy_file(origin: str, to: str) -> os.stat_result:
    reader = os.open(origin, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        status = os.fstat(reader)
        writer = os.open(to, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            while chunk := os.read(reader, 1 << 17):
                while chunk:
                    chunk = chunk[os.write(writer, chunk) :]
            os.fchmod(writer, stat.S_IMODE(status.st_mode))
            os.utime(writer, ns=(status.st_atime_ns, status.st_mtime_ns))
            return os.fstat(writer)
        finally:
            os.close(writer)
    finally:
        os.close(reader)
