"""Keeping git in a workspace away from the user's repository."""

import os
from pathlib import Path

from evidence.model.changes import Change, Node
from evidence.packet.git import git_value, try_git
from evidence.workspace.tree import Tree

_SHA256_CONFIG = b"[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"


def detach_repository(tree: Tree) -> tuple[str, ...]:
    """Give a linked worktree a repository of its own. Returns the folders that it borrows."""
    link, root = tree.before(".git"), Path(tree.source.root)
    if link is None or link.type == "directory":
        return ()
    paths = git_value(root, "rev-parse", "--absolute-git-dir", "--git-path", "objects")
    if paths is None:
        return ()
    folder, objects = (root / line for line in paths.split("\n"))
    head = git_value(root, "rev-parse", "--verify", "HEAD") or "ref: refs/heads/main"
    files = {
        "HEAD": f"{head}\n".encode(),
        "packed-refs": try_git(root, "show-ref").stdout,
        "refs/.keep": b"",
        "objects/info/alternates": os.fsencode(objects) + b"\n",
        **{path.name: path.read_bytes() for path in folder.glob("*index*") if path.is_file()},
    }
    if git_value(root, "rev-parse", "--show-object-format") == "sha256":
        files["config"] = _SHA256_CONFIG
    changes = [Change(f".git/{name}", None, tree.remember(data)) for name, data in files.items()]
    tree.reset([Change(".git", link, Node("directory", 0o755)), *changes])
    tree.checkpoint()
    return (str(objects),)
