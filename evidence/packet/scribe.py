"""Making a folder's files. Past the first few, a thread makes them while the run goes on."""

import os
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from evidence.model.changes import ancestors

_BATCH_FILES = 64
_BATCH_BYTES = 1 << 20


class Scribe:
    """A write that failed raises its OSError in a later `write`, or in `finish`."""

    def __init__(self, root: Path) -> None:
        self.folders: set[str] = set()
        self._root = str(root)
        self._thread = ThreadPoolExecutor(1)
        self._busy: Future[None] | None = None
        self._batch: list[tuple[str, bytes]] = []
        self._count = self._bytes = 0

    def write(self, name: str, data: bytes) -> None:
        self._batch.append((name, data))
        self._count += 1
        self._bytes += len(data)
        if self._count <= _BATCH_FILES or self._bytes > _BATCH_BYTES:
            self.finish()
        elif len(self._batch) == _BATCH_FILES:
            batch = self._take()
            self._busy = self._thread.submit(self._make, batch)

    def finish(self) -> None:
        self._make(self._take())

    def close(self) -> None:
        """After this nothing more is written."""
        self._thread.shutdown()

    def _take(self) -> list[tuple[str, bytes]]:
        if self._busy:
            self._busy.result()
        batch, self._batch, self._bytes = self._batch, [], 0
        return batch

    def _make(self, batch: Iterable[tuple[str, bytes]]) -> None:
        for name, data in batch:
            for folder in sorted(set(ancestors(name)) - self.folders):
                os.mkdir(f"{self._root}/{folder}")
                self.folders.add(folder)
            file = os.open(f"{self._root}/{name}", os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
            try:
                rest = memoryview(data)
                while rest:
                    rest = rest[os.write(file, rest) :]
            finally:
                os.close(file)
