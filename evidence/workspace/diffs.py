"""Changes to a diff in git's binary format, and a diff to changes.

Git runs in a private repository with no configuration and no attribute conversion: `autocrlf`,
`text=auto` and an enclosing repository would each make it write other bytes and still exit 0.
"""

import os
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from evidence.model.changes import Change, Node, ancestors
from evidence.model.errors import CouldNotMeasure
from evidence.workspace.disposable import Workspace
from evidence.workspace.environment import Access
from evidence.workspace.layer import delete
from evidence.workspace.process import Finished
from evidence.workspace.tree import Tree

_CONFIG = """[core]
repositoryformatversion = 0
filemode = true
protectNTFS = false
precomposeUnicode = false
"""
_ATTRIBUTES = "* -text -crlf -filter -ident !eol !working-tree-encoding !diff\n"


def _private_git(folder: Path) -> dict[str, str]:
    delete(str(folder))
    for name in ("objects", "refs", "info"):
        (folder / name).mkdir(parents=True)
    (folder / "HEAD").write_text("ref: refs/heads/main\n")
    (folder / "config").write_text(_CONFIG)
    (folder / "info/attributes").write_text(_ATTRIBUTES)
    return {
        "GIT_DIR": str(folder),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_ATTR_NOSYSTEM": "1",
        "LC_ALL": "C",
    }


def make_diff(workspace: Workspace, changes: Sequence[Change]) -> bytes:
    carried = [change for change in changes if change.in_diff]
    if not carried:
        return b""
    folder = workspace.private / "git"
    env = _private_git(folder) | {"PATH": os.environ.get("PATH", os.defpath)}

    def git(*args: str, stdin: bytes = b"") -> bytes:
        done = subprocess.run(["git", *args], input=stdin, capture_output=True, cwd=folder, env=env)
        if done.returncode:
            raise CouldNotMeasure(f"git {args[0]} failed: {done.stderr.decode(errors='replace')}")
        return done.stdout

    sides = {"before": [change.reversed() for change in carried], "after": carried}
    stream = (part for name in sides for part in _commit(name, sides[name], workspace.tree))
    git("fast-import", "--quiet", stdin=b"".join(stream))
    return git("diff-tree", "-r", "--binary", "--full-index", "--no-renames", "before", "after")


def _commit(branch: str, changes: Sequence[Change], tree: Tree) -> Iterator[bytes]:
    yield f"commit refs/heads/{branch}\ncommitter <> 0 +0000\ndata 0\n".encode()
    for change in changes:
        if change.after and (blob := change.blob(change.after)):
            data = tree.content(change.path, change.after)
            quoted = "".join(f"\\{byte:03o}" for byte in os.fsencode(change.path))
            yield f'M {blob[0]} inline "{quoted}"\ndata {len(data)}\n'.encode()
            yield data + b"\n"


def apply_patch(workspace: Workspace, patch: bytes, *options: str) -> Finished:
    folder = workspace.shared / "git"
    env = _private_git(folder) | {"GIT_WORK_TREE": workspace.root}
    (folder / "patch").write_bytes(patch)
    argv = ["git", "apply", "--whitespace=nowarn", *options, str(folder / "patch")]
    try:
        return workspace.run(argv, Access(), timeout=600, env=env)
    finally:
        delete(str(folder))


def follow_diff(
    workspace: Workspace,
    diff: bytes,
    changes: Sequence[Change],
    *,
    undo: bool = False,
    seen: tuple[Change, ...] | None = None,
    thorough: bool = False,
) -> tuple[list[str], tuple[Change, ...]]:
    """Go from one side of the changes to the other: bytes by the diff, the rest by the list.

    `seen` is how the tree was just observed. Returns what went wrong, and how it is observed now.
    """
    tree = workspace.tree
    start, goal = (changes, ()) if undo else ((), changes)
    steps = [change.reversed() for change in changes] if undo else list(changes)
    tree.reset([*start, *_opening(steps, tree), *_clearing(steps)], seen)
    if diff and (done := apply_patch(workspace, diff, *(["-R"] if undo else []))).exit_code != 0:
        said = done.error.message if done.error else done.last_words
        return [f"git apply: {said}"], tree.observe(thorough=thorough)
    seen = tree.observe(thorough=thorough)
    reached, wanted = (
        {change.path: change.blob(change.after) for change in side if change.in_diff}
        for side in (seen, goal)
    )
    if seen != tuple(goal):
        tree.reset(goal, seen)
        seen = tree.observe(thorough=thorough)
    return sorted({path for path, _ in reached.items() ^ wanted.items()}), seen


def _opening(steps: Sequence[Change], tree: Tree) -> Iterator[Change]:
    """Git replaces a file to change it, which a read-only folder forbids."""
    nodes = {step.path: step.before for step in steps}
    for folder in {up for step in steps if step.in_diff for up in ancestors(step.path)}:
        node = nodes[folder] if folder in nodes else tree.before(folder)
        if node and node.type == "directory":
            yield Change(folder, node, Node("directory", node.mode | 0o700))


def _clearing(steps: Sequence[Change]) -> Iterator[Change]:
    """Git can't read a locked file, nor put a file where a pipe or an empty folder is."""
    filled = {up for step in steps if step.blob(step.before) for up in ancestors(step.path)}
    for step in steps:
        node = step.before
        if node is None or node.type == "symlink":
            continue
        if node.type == "file" or step.path in filled:
            opened = node.mode | (0o600 if node.type == "file" else 0o700)
            yield Change(step.path, node, Node(node.type, opened, node.size, node.sha256))
        elif step.after is None or step.after.type != node.type:
            yield Change(step.path, node, None)
