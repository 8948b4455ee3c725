"""Ways out of a workspace that need no ill will: git, links, stray processes, output, tokens."""

import fcntl
import tracemalloc

import pytest
from support import Project, artifact, one, python, sh, tree, verdict

TOKEN = "synthetic-token-5c1f09"
COMMITS = "git log --format=%s; echo b > a.txt; git -c user.name=t -c user.email=t@example.invalid commit -qam inside; git log --format=%s"  # noqa: E501


@pytest.mark.parametrize("layout", ["git-dir", "worktree"])
def test_a_commit_in_the_workspace_never_reaches_the_repository(
    project, tmp_path, monkeypatch, isolation, layout
):
    project.write({"a.txt": "a\n"})
    scenario = {"id": "s", "scope": ["a.txt"], "command": sh(COMMITS)}
    project.suite("demo", [scenario], kind="change", source="../..")
    project.commit()
    judged = project
    if layout == "worktree":
        project.git("worktree", "add", "-q", str(tmp_path / "linked"))
        judged = Project(tmp_path / "linked")
    else:
        monkeypatch.setenv("GIT_DIR", str(project.root / ".git"))
    before = tree(project.root / ".git")
    view = judged.run(isolation)
    assert artifact(view, "s", "candidate.log").read_text().split() == ["step", "inside", "step"]
    assert tree(project.root / ".git") == before
    assert not one(view, "s").passed


def test_a_write_through_a_link_back_into_the_source(project, tmp_path, isolation):
    source = project.change(
        [
            {"id": "inner", "command": sh("echo inner > src/back")},
            {"id": "outer", "command": sh("echo outer > src/round")},
        ],
        {"src/a.txt": "a\n", "src/b.txt": "b\n"},
    )
    (source / "src/back").symlink_to(source / "src/a.txt")
    view = project.run(isolation, only=["inner"])
    assert (one(view, "inner").writes, (source / "src/a.txt").read_text()) == (
        ("src/a.txt",),
        "a\n",
    )

    (tmp_path / "alias").symlink_to(source)
    (source / "src/round").symlink_to(tmp_path / "alias/src/b.txt")
    found = one(project.run(isolation, only=["outer"]), "outer")
    touched = (source / "src/b.txt").read_text() != "b\n"
    assert touched == ("source-changed" in verdict(found)) == (isolation == "copy")
    assert not found.passed


@pytest.mark.parametrize("isolation", ["sandbox"], indirect=True)
@pytest.mark.parametrize(("seconds", "expected"), [(0, ("clean",)), (40, ("error", "timeout"))])
def test_a_daemon_that_sheds_every_mark_ends_with_the_sandbox(
    project, tmp_path, isolation, seconds, expected
):
    lock = tmp_path / "lock"
    lock.touch()
    script = f'exec 3< "$0"; flock -s 3; (cd /; setsid env -i sleep 40 &); sleep {seconds}'
    project.change([{"id": "s"}], command=[*sh(script), str(lock)], timeout=1 if seconds else 30)
    assert verdict(one(project.run(isolation), "s")) == expected
    with lock.open() as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def test_a_flood_of_output_keeps_its_head_and_tail_in_flat_memory(project, isolation):
    flood = (
        "import os\nfor fd in 1, 2:\n os.write(fd, b'head')\n"
        " for _ in range(300): os.write(fd, b'\\xff' * 2**20)\n os.write(fd, b'tail')"
    )
    # The controls repeat the first scenario.
    project.change([{"id": "quiet", "command": ["true"]}, {"id": "s", "command": python(flood)}])
    project.run(isolation, only=["quiet"])
    tracemalloc.start()
    try:
        view = project.run(isolation)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    log = artifact(view, "s", "candidate.log").read_bytes()
    assert verdict(one(view, "s")) == ("clean",)
    assert [log.count(part) for part in (b"head", b"tail", b"bytes left out")] == [2, 2, 2]
    assert len(log) < 2 << 20
    assert peak < 30 << 20


def test_a_passed_token_is_nowhere_in_the_packet(project, monkeypatch, isolation):
    monkeypatch.setenv("TOKEN", TOKEN)
    report = 'echo "<testsuite><testcase name=\'t[$TOKEN]\'/></testsuite>" > "$0"'
    scripts = {
        "halves": 'printf %s "${TOKEN%-*}"; sleep 0.1; printf %s "-${TOKEN##*-}"',
        "finding": 'echo "$TOKEN" >&2; exit 1',
        "content": 'echo "$TOKEN" > src/a.txt',
        "link": 'ln -s "$TOKEN" src/link',
        "name": 'touch "src/$TOKEN"',
        "folder": 'mkdir "$TOKEN"',
    }
    scenarios = [{"id": name, "command": sh(script)} for name, script in scripts.items()]
    scenarios.append({"id": "test", "command": ["true"], "full_proof": [[*sh(report), "{junit}"]]})
    project.change(scenarios, pass_env=["TOKEN"])
    view = project.run(isolation)
    files = tree(view.packet).items()
    assert [name for name, (_, data) in files if TOKEN.encode() in (data or b"")] == []
    assert artifact(view, "halves", "candidate.log").read_text() == "[TOKEN]"
    assert "t[[TOKEN]]" in artifact(view, "test", "full-proof.json").read_text()
    assert {one(view, name).outcome for name in ("content", "link", "name", "folder")} == {"unsafe"}
