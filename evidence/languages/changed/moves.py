"""Lines that a diff shows as new, though their code was only moved from another file."""

from collections.abc import Iterator, Mapping

_BLOCK = 4
"""Fewer equal lines in a row than this may be chance."""


def moved_lines(files: Mapping[str, tuple[bytes, bytes]]) -> dict[str, set[int]]:
    """For each file, given before and after, the lines of blocks that another file lost."""
    sides = {path: (dict(_blocks(old)), dict(_blocks(new))) for path, (old, new) in files.items()}
    lost = {block for old, new in sides.values() for block in old.keys() - new.keys()}
    return {
        path: {line for block in (new.keys() - old.keys()) & lost for line in new[block]}
        for path, (old, new) in sides.items()
    }


def _blocks(data: bytes) -> Iterator[tuple[tuple[bytes, ...], list[int]]]:
    lines = [(n, line.strip()) for n, line in enumerate(data.split(b"\n"), 1) if line.strip()]
    for start in range(len(lines) - _BLOCK + 1):
        block = lines[start : start + _BLOCK]
        yield tuple(text for _, text in block), [n for n, _ in block]
