"""Files that a run will quote at its end. Together they may be far larger than memory."""

import tempfile
import weakref

_IN_MEMORY = 16 << 20


class Spool:
    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        self._places: dict[str, tuple[int, int]] = {}
        self._end = 0
        weakref.finalize(self, self._file.close)

    def __setitem__(self, name: str, data: bytes) -> None:
        self._file.seek(self._end)
        self._places[name] = self._end, self._file.write(data)
        self._end += len(data)

    def get(self, name: str) -> bytes | None:
        if name not in self._places:
            return None
        start, size = self._places[name]
        self._file.seek(start)
        return self._file.read(size)
