"""Finding and streaming transcript files. Their names tell of the user, so no error holds one."""

import codecs
import hashlib
import os
from collections import Counter
from collections.abc import Callable, Iterator

from attrs import frozen

from evidence.model.transcripts import LINE_LIMIT

_BUFFER = 1 << 18
_TELL_EVERY = 4 << 20


@frozen(order=True)
class File:
    path: str
    size: int
    """What a live session appends after the listing is not read."""


def find(folder: str, counts: Counter[str]) -> list[File]:
    files, folders = [], [folder]
    while folders:
        try:
            entries = list(os.scandir(folders.pop()))
        except OSError:
            counts["unreadable"] += 1
            continue
        for entry in entries:
            is_named = entry.name.lower().endswith(".jsonl")
            try:
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                elif is_named and entry.is_file(follow_symlinks=False):
                    files.append(File(entry.path, entry.stat().st_size))
                elif is_named or entry.is_dir():
                    counts["not_followed"] += 1
            except OSError:
                counts["unreadable"] += 1
    return sorted(files)


class Stream:
    def __init__(self, file: File, tell: Callable[[int], None]) -> None:
        self.digest = hashlib.sha256()
        self.long_lines = 0
        self._file, self._tell = file, tell

    def __iter__(self) -> Iterator[bytes]:
        size = left = told = self._file.size
        skipping = False
        with open(self._file.path, "rb", _BUFFER, opener=_plain) as stream:
            while line := stream.readline(left if left <= LINE_LIMIT else LINE_LIMIT + 1):
                self.digest.update(line)
                is_first, length = left == size, len(line)
                left -= length
                if skipping or length > LINE_LIMIT:
                    self.long_lines += not skipping
                    skipping = not line.endswith(b"\n")
                else:
                    yield line.removeprefix(codecs.BOM_UTF8) if is_first else line
                if told - left > _TELL_EVERY:
                    told = left
                    self._tell(size - left)


def _plain(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)
