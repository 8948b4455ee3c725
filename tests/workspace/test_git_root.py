"""A repository's root is remembered, but never past a change to the repository."""

import shutil

from evidence.tree.git import git_root


def test_the_root_follows_the_repository(project, tmp_path):
    inner = project.root / "inner"
    inner.mkdir()
    (project.root / ".git").mkdir()
    assert git_root(inner) is None
    project.commit()
    assert git_root(inner) == project.root
    project.git("config", "core.worktree", str(tmp_path))
    assert git_root(inner) == tmp_path
    project.git("init", "-q", "inner")
    assert git_root(inner) == inner
    shutil.rmtree(inner / ".git")
    shutil.rmtree(project.root / ".git")
    assert git_root(inner) is None
