"""A repository's root is remembered, but never past a change to the repository."""

import shutil
import time

from evidence.tree.git import git_root


def settled_root(folder):
    at_once = git_root(folder)
    time.sleep(0.03)
    assert git_root(folder) == git_root(folder) == at_once
    return at_once


def test_the_root_follows_the_repository(project, tmp_path):
    inner = project.root / "inner"
    inner.mkdir()
    (project.root / ".git").mkdir()
    assert settled_root(inner) is None
    project.git("init", "-q")
    assert settled_root(inner) == project.root
    project.git("config", "core.worktree", str(tmp_path))
    assert settled_root(inner) == tmp_path
    project.git("init", "-q", "inner")
    assert settled_root(inner) == inner
    shutil.rmtree(inner / ".git")
    shutil.rmtree(project.root / ".git")
    assert settled_root(inner) is None
