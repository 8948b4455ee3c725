"""One look at every source file of a folder. It imports little, so that it can begin early."""

import contextlib
import functools
import os
import stat
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from evidence.model import limits
from evidence.model.errors import InvalidInput
from evidence.packet.hashing import Sight, look
from evidence.packet.listing import Exclusions
from evidence.packet.shares import begin, shared

Listing = Callable[[Path, Exclusions], list[str]]


class Sighting:
    """With `meanwhile`, other processes look at once, and closing it stops them."""

    def __init__(
        self,
        root: Path,
        exclusions: Exclusions,
        listing: Listing,
        *,
        hashing: bool,
        meanwhile: contextlib.ExitStack | None = None,
    ) -> None:
        self.root, self.exclusions = root, exclusions
        self.begun_ns = time.time_ns()
        self._listing, self._hashing = listing, hashing
        self._count = 0
        self.gaps = False
        """Whether `files` met a listed path that is a folder, or is not there."""
        self._paths = self._list(root)
        job = look, self._paths, str(root), hashing
        self._sights = (
            functools.partial(shared, *job, files=len(self._paths))
            if meanwhile is None
            else begin(meanwhile, *job, files=len(self._paths))
        )

    def __fspath__(self) -> str:
        return str(self.root)

    def files(self) -> Iterator[tuple[str, Sight]]:
        """To be called once. Includes those of the repositories inside."""
        found = [("", self._paths, self._sights())]
        for prefix, paths, sights in found:
            for path, sight in zip(paths, sights, strict=True):
                if sight is not None and not stat.S_ISDIR(sight[1]):
                    yield prefix + path, sight
                    continue
                self.gaps = True
                if sight and os.path.lexists(f"{self.root}/{prefix}{path}/.git"):
                    inner = self.root / prefix / path
                    names = self._list(inner)
                    seen = shared(look, names, str(inner), self._hashing, files=len(names))
                    found.append((f"{prefix}{path}/", names, seen))

    def _list(self, folder: Path) -> list[str]:
        listed = self._listing(folder, self.exclusions)
        self._count += len(listed)
        if self._hashing and self._count > limits.SOURCE_FILES:
            raise InvalidInput(
                f"{self.root} has over {limits.SOURCE_FILES:,} source files, which is the limit.",
                "Have git ignore what is not source, or judge one folder as a project of its own.",
            )

        # Git still lists the tracked files of a folder that a link has replaced.
        @functools.cache
        def is_real(path: str) -> bool:
            above = path.rpartition("/")[0]
            return not path or (is_real(above) and not os.path.islink(f"{folder}/{path}"))

        return [path for path in listed if is_real(path.rpartition("/")[0])]
