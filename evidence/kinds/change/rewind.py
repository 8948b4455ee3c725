"""A workspace taken back to a commit, so that the working tree can be judged as a change to it."""

import functools
import os
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from evidence.model.changes import Change, Node, ancestors
from evidence.model.codec import sha256
from evidence.model.errors import CouldNotMeasure
from evidence.model.patterns import matcher
from evidence.packet.git import git, git_value
from evidence.workspace.disposable import Workspace
from evidence.workspace.tree import Tree

_BATCH = 32 << 20
_LFS_POINTER = b"version https://git-lfs"

# Test runners load these by name, so hiding one from git doesn't keep it out of the change.
_LOADED = ("conftest.py", "sitecustomize.py", "usercustomize.py", "pytest.ini", ".pytest.ini")
_installed = matcher(("**/{site-packages,node_modules,build,dist,.*}/*/**", "**/site-packages/*"))


def rewind(workspace: Workspace, base: str) -> tuple[Change, ...]:
    """Make the commit the workspace's checkpoint. Returns the way to the working tree."""
    tree, snapshot = workspace.tree, workspace.source.snapshot
    now = {*snapshot.inventory.entries, *_hidden(snapshot.root, workspace.source.folders)}
    converted = functools.cache(lambda: _converted(snapshot.root))
    then: dict[str, Node | None] = dict.fromkeys(now)
    for path, mode, data in _files(snapshot.root, base, ""):
        if snapshot.exclusions.keep(snapshot.root, [path], tracked=True):
            then[path] = _as_committed(tree, path, mode, data, converted)
    kept = {up for path, node in then.items() if node for up in ancestors(path)}
    for folder in sorted(workspace.source.folders - kept - {""}, reverse=True):
        children = set(workspace.source.children(folder)) - workspace.source.omitted
        if all(child in then and not then[child] for child in children):
            then.setdefault(folder, None)
    wanted = [Change(path, tree.before(path), node) for path, node in then.items()]
    tree.reset(change for change in wanted if change.before != change.after)
    forward = {change.path: change.reversed() for change in tree.observe()}
    tree.checkpoint()
    tree.inventory = snapshot.inventory.changed_by(wanted)
    # What git no longer lists is deleted in every other clone, though it may still be here.
    for path, node in then.items():
        if node and path not in now and not workspace.source.is_folder(path):
            forward[path] = Change(path, node, None)
    return tuple(forward.values())


def _hidden(root: Path, folders: Collection[str]) -> list[str]:
    names = [f":(glob)**/{name}" for name in _LOADED]
    found = git(root, "ls-files", "-z", "-o", "-i", "--exclude-standard", "--", *names)
    paths = (path for path in os.fsdecode(found).split("\0")[:-1] if not path.endswith("/"))
    return [path for path in paths if os.path.dirname(path) in folders or not _installed(path)]


def _converted(root: Path) -> set[str]:
    """The files that git keeps with LF, and has here with CRLF."""
    everywhere = git_value(root, "config", "core.autocrlf") not in (None, "false")
    rows = os.fsdecode(git(root, "ls-files", "--eol", "-z", "--recurse-submodules")).split("\0")
    paths = set()
    for about, _, path in (row.partition("\t") for row in rows):
        if about.split()[:2] == ["i/lf", "w/crlf"] and "attr/-text" not in about:
            paths.update([path] if everywhere or "attr/text" in about else [])
    return paths


def _as_committed(
    tree: Tree, path: str, mode: str, data: bytes, converted: Callable[[], set[str]]
) -> Node:
    """As a checkout would write it."""
    if mode == "120000":
        return Node("symlink", 0o777, len(data), sha256(data), os.fsdecode(data))
    here, executable = tree.before(path), mode == "100755"
    usual = 0o755 if executable else 0o644
    if here is None or here.type != "file":
        return tree.remember(data, usual)
    permissions = here.mode if here.executable == executable else usual
    if here.sha256 != sha256(data) and b"\r" not in data and path in converted():
        data = data.replace(b"\n", b"\r\n")
    points_here = data.startswith(_LFS_POINTER) and f"\noid sha256:{here.sha256}\n".encode() in data
    if points_here or here.sha256 == sha256(data):
        return Node("file", permissions, here.size, here.sha256)
    return tree.remember(data, permissions)


def _files(root: Path, commit: str, prefix: str) -> Iterator[tuple[str, str, bytes]]:
    """Each file of a commit, its submodules' too: path, mode and bytes."""
    batch: list[tuple[str, str, str]] = []
    size = 0
    for row in os.fsdecode(git(root, "ls-tree", "-r", "-l", "-z", commit)).split("\0")[:-1]:
        about, _, path = row.partition("\t")
        mode, kind, name, length = about.split()
        if kind == "blob":
            batch.append((prefix + path, mode, name))
            size += int(length)
        elif os.path.lexists(root / path / ".git"):
            if git_value(root / path, "cat-file", "-t", name) is None:
                raise CouldNotMeasure(f"The submodule {path} lacks commit {name}.", "Fetch it.")
            yield from _files(root / path, name, f"{prefix}{path}/")
        elif git_value(root, "rev-parse", "--verify", "-q", f":./{path}") not in (None, name):
            raise CouldNotMeasure(
                f"The submodule {prefix}{path} has moved, and is not checked out.",
                "Run `git submodule update --init`.",
            )
        if size > _BATCH:
            yield from _contents(root, batch)
            batch, size = [], 0
    yield from _contents(root, batch)


def _contents(root: Path, batch: list[tuple[str, str, str]]) -> Iterator[tuple[str, str, bytes]]:
    names = "".join(f"{name}\n" for _, _, name in batch)
    output, at = git(root, "cat-file", "--batch=%(objectsize)", stdin=names.encode()), 0
    for path, mode, _ in batch:
        start = output.index(b"\n", at) + 1
        end = start + int(output[at:start])
        yield path, mode, output[start:end]
        at = end + 1
