"""A user's patch file: reading it, and finding the folder that its paths start from."""

import codecs
import os
import re
from pathlib import Path
from typing import BinaryIO

from evidence.kinds.change.candidate import damage
from evidence.model import limits
from evidence.model.changes import ancestors
from evidence.model.errors import InvalidInput
from evidence.model.text import some
from evidence.packet.git import git_root, try_git

_GIT_HEADER = re.compile(rb'^diff --git "?(?:(\w)/.* "?(?!\1)\w/)?', re.MULTILINE)


def read(name: str) -> bytes:
    try:
        with open(name, "rb") as stream:
            limits.PATCH.check(os.fstat(stream.fileno()).st_size, f"The patch {name}")
            return read_from(stream)
    except OSError as error:
        raise InvalidInput(
            f"The patch {name} can't be read: {error.strerror}.", "Check the path."
        ) from None


def read_from(stream: BinaryIO) -> bytes:
    data = bytearray()
    while chunk := stream.read(1 << 20):
        data += chunk
        limits.PATCH.check(len(data), "The patch")
    return bytes(data)


def placement(patch: bytes, name: str, root: Path, cwd: str) -> tuple[str, ...]:
    """The options with which `git apply`, run at the project root, finds the patch's files."""
    if patch.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InvalidInput(
            f"The patch {name} is saved as UTF-16.", "Write it with `git diff --output=FILE`."
        )
    text = patch.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n") + b"\n"
    header = _GIT_HEADER.search(text)
    strips = (1, 0) if header is None else (1,) if header[1] else (0,)
    named = {strip: paths for strip in strips if (paths := _paths(text, strip))}
    if not named:
        said = _numstat(text, strips[-1])[1]
        said = damage(patch) or said.partition("\n")[0]
        raise InvalidInput(
            f"{name} is not a patch that git can read: {said}.",
            "Give the output of `git diff`, `git format-patch` or `diff -u`, with no colour.",
        )
    top = git_root(root) or root
    prefix = "" if top == root else f"{root.relative_to(top)}/"
    # Each reading: how many folders to strip, the folder to start in, and the paths that result.
    readings: list[tuple[int, str, list[str]]] = []
    for strip, paths in named.items():
        strays = [path for path in paths if not path.startswith(prefix)]
        if prefix and not strays:
            readings.append((strip + prefix.count("/"), "", [p[len(prefix) :] for p in paths]))
        elif header and strays and (strays != paths or _found(top, strays)[0]):
            raise InvalidInput(
                f"{name} changes files outside the project, {prefix}: {some(strays)}.",
                f"Run this from {top}, to judge the whole repository.",
            )
        # Git writes paths from the top; `diff` writes them from where it was run.
        for folder in dict.fromkeys(("", cwd) if header else (cwd, "")):
            readings.append((strip, folder, [os.path.join(folder, path) for path in paths]))
    if header:
        strip, folder, _ = max(readings, key=lambda reading: _found(root, reading[2])[0])
    else:
        strip, folder, _ = max(readings, key=lambda reading: _found(root, reading[2]))
    # Without -p, git guesses a depth for a patch that it didn't write.
    depth = [] if header and strip == 1 else [f"-p{strip}"]
    return (*depth, *([f"--directory={folder}"] if folder else []))


def _found(root: Path, paths: list[str]) -> tuple[int, int]:
    """How many of these files exist, and how many of the folders above them."""
    inside = [path for path in paths if not os.path.isabs(path)]
    folders = {folder for path in inside for folder in ancestors(path)}
    return (
        sum(os.path.lexists(root / path) for path in inside),
        sum(os.path.isdir(root / folder) for folder in folders),
    )


def _paths(patch: bytes, strip: int) -> list[str]:
    # Only the reversed patch lists the old name of a renamed file.
    return sorted({*_numstat(patch, strip)[0], *_numstat(patch, strip, "-R")[0]})


def _numstat(patch: bytes, strip: int, *options: str) -> tuple[list[str], str]:
    """The paths, and git's complaint. In a repository's subfolder, git would skip some."""
    words = ("apply", "--numstat", "-z", "--whitespace=nowarn", f"-p{strip}", *options)
    done = try_git(Path(os.sep), *words, stdin=patch)
    rows = [] if done.returncode else os.fsdecode(done.stdout).split("\0")[:-1]
    said = done.stderr.decode(errors="replace").strip().removeprefix("error: ")
    return [row.split("\t", 2)[2] for row in rows], said.partition(" (allow with")[0]
