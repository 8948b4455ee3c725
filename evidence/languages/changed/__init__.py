"""Read what a change did to one file: its changed lines of code, its edits, and mutants."""

from itertools import accumulate

from evidence.languages.changed.align import gaps
from evidence.languages.changed.records import CodeChange, Mutant, Undo, Variant

__all__ = ["CodeChange", "Mutant", "Undo", "Variant", "read_change"]


def read_change(path: str, before: bytes | None, after: bytes | None) -> CodeChange:
    """A side is None where there is no such file."""
    old, new = (before or b"").splitlines(True), (after or b"").splitlines(True)
    starts = [0, *accumulate(map(len, new))]
    edits = tuple(
        Undo(
            line=b.start + 1,
            lines=tuple(n + 1 for n in b),
            old=new[b.start].decode(errors="replace").strip() if b else "",
            new=old[a.start].decode(errors="replace").strip() if a else "",
            source=after or b"",
            span=(starts[b.start], starts[b.stop]),
            replacement=b"".join(old[a.start : a.stop]),
        )
        for a, b in gaps(old, new)
    )
    lines = tuple(line for edit in edits for line in edit.lines)
    return CodeChange(path=path, behaviour_changed=bool(edits), lines=lines, edits=edits)
