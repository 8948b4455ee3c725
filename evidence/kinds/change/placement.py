"""Which folder a patch's paths start from, and so which options `git apply` needs."""

import operator
import os
import re
from itertools import takewhile
from pathlib import Path

from attrs import frozen

from evidence.kinds.change.patches import WRITE_IT, BadPatch, FileDiff, Patch, damage
from evidence.model.changes import ancestors
from evidence.model.text import some
from evidence.tree.git import try_git

_GIT_PREFIXES = re.compile(rb'diff --git "?(\w)/.* "?(?!\1)\w/')
_OUTSIDE = re.compile(rb"(?:\.\./)+|/")
_DEEPEST = 32


@frozen
class _Placement:
    strip: int
    """How many folders to take off the front of each path."""
    folder: str
    """What to put in their place."""
    paths: list[str]
    likely: bool
    """Whether the patch's own headers suggest it."""


def placement(patch: Patch, root: Path, cwd: str = "", top: Path | None = None) -> tuple[str, ...]:
    """The options with which `git apply`, run at `root`, finds the patch's files.

    The paths may also start from `cwd`, below the root, or from `top`, the repository above it.
    """
    by_git = any(file.git_header for file in patch.files)
    strips = _strips(patch.files)
    prefix = f"{root.relative_to(top)}/" if top and top != root else ""
    readings: list[_Placement] = []
    complaints = []
    for strip in strips:
        try:
            paths = _paths(patch.text, strip)
        except BadPatch as error:
            complaints.append(error)
            continue
        likely = strip == strips[0]
        strays = [path for path in paths if not path.startswith(prefix)]
        if prefix and not strays:
            inside = [path.removeprefix(prefix) for path in paths]
            readings.append(_Placement(strip + prefix.count("/"), "", inside, likely))
        elif top and by_git and strays and (strays != paths or _found(top, strays)[0]):
            raise BadPatch(
                f"changes files outside the project, {prefix}: {some(strays)}.",
                f"Run this from {top}, to judge the whole repository.",
            )
        # Git writes paths from the top; `diff` writes them from where it was run.
        for folder in dict.fromkeys(("", cwd) if by_git else (cwd, "")):
            readings.append(
                _Placement(strip, folder, [os.path.join(folder, p) for p in paths], likely)
            )
    if not readings:
        raise complaints[0]

    def fit(reading: _Placement) -> tuple[int, bool, int]:
        files, folders = _found(root, reading.paths)
        return files, reading.likely, 0 if by_git else folders

    best = max(readings, key=fit)
    return (f"-p{best.strip}", *([f"--directory={best.folder}"] if best.folder else []))


def _strips(files: tuple[FileDiff, ...]) -> list[int]:
    """How many leading folders may be no part of the paths, the likeliest first."""
    plain = [file.names for file in files if not file.git_header and file.names]
    if plain and (outside := _OUTSIDE.match(plain[0][-1])):
        # As from `diff -ru ../old ../new`. The folders that both names end in are the project's.
        old, new = (name.split(b"/")[::-1] for name in (plain[0][0], plain[0][-1]))
        shared = sum(takewhile(bool, map(operator.eq, old, new)))
        least = outside[0].count(b"/") + 1
        likeliest = [len(new) - shared] if 0 < shared < len(new) else []
        return [*dict.fromkeys([*likeliest, *range(least, min(len(new), _DEEPEST))])] or [0]
    prefixes = {b"a/", b"b/", b"./"}
    for names in plain:
        if len(heads := set(map(_head, names))) == 2 and b"" not in heads:
            prefixes |= heads
    prefixed = [
        bool(_GIT_PREFIXES.match(file.git_header))
        if file.git_header
        else prefixes.issuperset(map(_head, file.names))
        for file in files
    ]
    for file, is_prefixed in zip(files, prefixed, strict=True):
        # Git would take a real folder off this file's path.
        if not is_prefixed and any(prefixed):
            raise BadPatch(
                f"can't be applied whole: the file at line {file.line} lacks the prefix, such as "
                "`a/` and `b/`, that other files have.",
                "Write every path in the same way.",
            )
    likeliest = [1, 0] if all(prefixed) else [0, 1]
    return likeliest if len(plain) == len(files) else [int(any(prefixed))]


def _head(name: bytes) -> bytes:
    return name[: name.find(b"/") + 1]


def _found(root: Path, paths: list[str]) -> tuple[int, int]:
    """How many of these files exist, and how many of the folders above them."""
    inside = [path for path in paths if {"", ".", ".."}.isdisjoint(path.split("/"))]
    folders = {folder for path in inside for folder in ancestors(path)}
    return (
        sum(os.path.lexists(root / path) for path in inside),
        sum(os.path.isdir(root / folder) for folder in folders),
    )


def _paths(text: bytes, strip: int) -> list[str]:
    paths = set()
    # Only the reversed patch lists the old name of a renamed file.
    for direction in ((), ("-R",)):
        words = ("apply", "--numstat", "-z", "--whitespace=nowarn", f"-p{strip}", *direction)
        # In a repository's subfolder, git would skip some paths.
        done = try_git(Path(os.sep), *words, stdin=text)
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().removeprefix("error: ")
            cause = f" Possible cause: {signs}." if (signs := damage(text)) else ""
            said = said.partition("\n")[0]
            raise BadPatch(f"is not a patch that git can read: {said}.{cause}", WRITE_IT)
        paths |= {row.split("\t", 2)[2] for row in os.fsdecode(done.stdout).split("\0")[:-1]}
    return sorted(paths)
