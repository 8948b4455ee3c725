"""Files that are looked for by name. One in another case would be passed over, with its rules."""

from collections.abc import Iterator
from pathlib import Path

from evidence.model.errors import InvalidInput
from evidence.model.text import shown


def in_any_case(root: Path, pattern: str) -> Iterator[Path]:
    """What a glob matches in upper or lower case, spelled as it is on disk."""
    return root.glob("".join(f"[{c.lower()}{c.upper()}]" if c.isalpha() else c for c in pattern))


def require_spelling(root: Path, pattern: str) -> None:
    """Refuse a path that matches only if case is ignored. A `*` stands for one whole name."""
    for path in sorted(in_any_case(root, pattern)):
        found = path.relative_to(root)
        names = zip(found.parts, pattern.split("/"), strict=True)
        right = "/".join(name if wanted == "*" else wanted for name, wanted in names)
        if found.as_posix() != right:
            raise misspelled(found.as_posix(), right)


def misspelled(found: str, right: str) -> InvalidInput:
    return InvalidInput(
        f"{shown(found)} would be ignored: its name differs in case from {shown(right)}.",
        "Rename it (in git, with `git mv`), or remove it.",
    )
