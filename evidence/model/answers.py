"""Two answers to one question, and what differs between them."""

import difflib
import re
from collections.abc import Callable

from attrs import frozen

from evidence.model.codec import sha256
from evidence.model.records import Record

_LINE = re.compile(r".*\n|.+")
_DIFF_LINES = 20_000


def is_binary(data: bytes) -> bool:
    """Whether it is not UTF-8 and holds a NUL, as text in a legacy encoding does not."""
    if b"\0" in data:
        try:
            data.decode()
        except UnicodeDecodeError:
            return True
    return False


def as_text(answer: bytes | None) -> str | None:
    if answer and is_binary(answer):
        return f"binary data: {len(answer):,} bytes, SHA-256 {sha256(answer)}\n"
    return None if answer is None else answer.decode(errors="surrogateescape")


@frozen
class Answers:
    """A scenario's old and new answers. Either is None if there was none, or it wasn't kept."""

    old: str | None
    new: str | None

    @classmethod
    def of(cls, record: Record, read: Callable[[str], bytes | None]) -> "Answers":
        """The answers in a packet, which keeps the baseline's only if it differs."""
        new = read(record.answer_file) if record.answer_file else None
        return cls(as_text(read(record.baseline_answer_file)), as_text(new))

    def diff(self, noun: str = "answer") -> str | None:
        """A unified diff of the answers. None if they are equal, or one is missing."""
        if self.old is None or self.new is None or self.old == self.new:
            return None
        old, new = _LINE.findall(self.old), _LINE.findall(self.new)
        # difflib can take quadratic time.
        if max(len(old), len(new)) > _DIFF_LINES:
            return f"Too long to diff: {len(old):,} lines, then {len(new):,}.\n"
        return "".join(
            line if line.endswith("\n") else f"{line}\n\\ No newline at end of {noun}\n"
            for line in difflib.unified_diff(old, new, "old", "new", n=2)
        )
