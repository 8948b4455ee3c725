"""`review --pr`, between a bare remote, an author's clone, a reviewer's clone and a stand-in gh."""

import os
import select
import shutil
import subprocess
import sys

import pytest
from authority import Authority
from github import GitHub
from remembering import key_pair
from support import Project, tree
from teams import public

import evidence
from evidence import CouldNotMeasure, InvalidInput, Refused

KEPT = "refs/evidence/pull/7"


class Team:
    """Pull request 7 changes a.txt on `work`. The reviewer has main checked out."""

    def __init__(self, folder, monkeypatch, inside="."):
        self.folder, self.remote = folder, Project(folder / "team/project.git")
        self.remote.git("init", "-q", "--bare", "-b", "main")
        self.keys = {name: key_pair(name, folder / name) for name in ("ci", "first", "second")}
        self.author = Project(folder / "author" / inside)
        self.author.git("init", "-q", "-b", "main", str(folder / "author"))
        signers = "".join(
            f'{name} namespaces="evidence-{"run" if name == "ci" else "review"}" {public(key)}\n'
            for name, key in self.keys.items()
        )
        self.author.write({"a.txt": "a\n", "b.txt": "b\n", ".evidence/allowed_signers": signers})
        self.author.git("remote", "add", "origin", str(self.remote.root))
        self.push({})
        self.author.git("checkout", "-qb", "work")
        self.push({"a.txt": "changed\n"})
        self.remote.git("clone", "-q", str(self.remote.root), str(folder / "a reviewer"))
        self.reviewer = Project(folder / "a reviewer" / inside)
        self.hub = GitHub(folder / "hub", self.remote.root)
        self.hub.open(7, "work")
        monkeypatch.setenv("PATH", self.hub.env["PATH"])

    def push(self, files):
        self.author.write(files)
        self.author.git("add", "-A")
        self.author.git("commit", "-qm", "step")
        self.author.git("push", "-q", "origin", "HEAD")

    def packet(self, **options):
        usual = {"base": "main", "scope": ["**"], "pr_number": 7, "key": self.keys["ci"]}
        usual |= {"budget": 0}
        return evidence.try_change(
            project=self.author.root, proofs=["true"], isolation="copy", **usual | options
        )

    def ci(self, **options):
        view = self.packet(**options)
        self.hub.run(7, {"packet": view.packet.parent})
        return view

    def review(self, who="first", decision="accept", **options):
        return evidence.review(
            project=self.reviewer.root, pr=7, key=self.keys[who], decision=decision, **options
        )

    @property
    def head(self):
        return self.remote.git("rev-parse", "work")

    def gate(self):
        self.author.git("pull", "-q", "--ff-only", "origin", "work")
        root = self.author.root
        return evidence.verify(project=root, tree=root, require="accepted", base="main").view

    def refuses(self, words, error=Refused, **options):
        before = self.head, self.reviewer.git("for-each-ref", "refs/heads", "refs/evidence")
        with pytest.raises(error, match=words):
            self.review(push=True, **options)
        assert (
            self.head,
            self.reviewer.git("for-each-ref", "refs/heads", "refs/evidence"),
        ) == before
        assert len(self.reviewer.git("worktree", "list").splitlines()) == 1


@pytest.fixture
def team(tmp_path, monkeypatch):
    return Team(tmp_path, monkeypatch)


@pytest.mark.parametrize(("branch", "inside"), [("main", "."), ("work", "a folder")])
def test_a_review_passes_the_gate_and_leaves_other_work(tmp_path, monkeypatch, branch, inside):
    team = Team(tmp_path, monkeypatch, inside)
    view, reviewer, head = team.ci(), team.reviewer, team.head
    reviewer.git("checkout", "-q", branch)
    reviewer.write({"b.txt": "staged\n"})
    reviewer.git("add", "b.txt")
    reviewer.write({"b.txt": "edited\n", "new.txt": "new\n"})
    status = reviewer.git("status", "--porcelain")
    accept = ("--decision", "accept", "--key", team.keys["first"])
    said = reviewer.evidence("review", "--pr", 7, *accept, *["--push"] * (branch == "work")).stdout
    assert "Pull request 7: Work on work" in said and "a.txt" in said
    if branch == "work":
        assert reviewer.git("rev-parse", "work") == team.head
        assert not reviewer.git("for-each-ref", "refs/evidence")
    else:
        # Unasked, nothing is pushed, and the last line is the command that does it.
        assert (team.head, reviewer.git("branch", "--list", "work")) == (head, "")
        subprocess.run(["sh", "-c", said.splitlines()[-1]], cwd=reviewer.root, check=True)
    assert team.gate().id == view.id
    added = team.remote.git("diff", "--name-only", head, "work").splitlines()
    assert len(added) == 3 and all(".evidence/" in name for name in added)
    assert reviewer.git("branch", "--show-current") == branch
    assert reviewer.git("status", "--porcelain") == status
    assert (reviewer.git("show", ":./b.txt"), (reviewer.root / "b.txt").read_text()) == (
        "staged",
        "edited\n",
    )


def test_two_reviews_go_to_the_store_of_the_base(team):
    # A relative folder starts at the reviewer's clone, not at the temporary checkout.
    team.author.git("checkout", "-q", "main")
    team.push({"contracts/default.toml": 'version = 1\n[archive]\nstore = "../shelf"\n'})
    team.author.git("checkout", "-q", "work")
    team.author.git("merge", "-q", "--no-edit", "main")
    team.author.git("push", "-q", "origin", "work")
    first, head = team.ci(), team.head
    team.review(push=True)
    assert team.gate().id == first.id
    team.ci()
    assert team.review("second", push=True).view.approvals == 2
    added = team.remote.git("diff", "--name-only", head, "work").splitlines()
    assert [name for name in added if "archive" in name] == [f".evidence/archive/{first.id}.json"]
    [stored] = (team.folder / "shelf").iterdir()
    stored.unlink()
    with pytest.raises(Refused, match="missing from the store"):
        team.gate()


def test_a_decision_that_was_not_pushed_is_followed_by_the_next(team):
    team.ci()
    team.reviewer.git("checkout", "-q", "work")
    head = team.head
    files = team.review(decision="reject").to_commit
    assert len(files) == 3 and all(path.is_file() for path in files)
    result = team.review(commit=True)
    assert (result.pull_request.committed, result.view.review, team.head) == (
        True,
        "accepted",
        head,
    )
    assert not team.reviewer.git("status", "--porcelain")


def test_the_second_reviewer_decides_on_the_same_packet(team):
    first = team.ci()
    # Neither hides the ledger, nor makes the files differ from those that CI saw.
    team.reviewer.git("config", "core.autocrlf", "true")
    team.reviewer.git("sparse-checkout", "set", "elsewhere")
    team.review(push=True)
    team.author.git("pull", "-q", "origin", "work")
    assert team.ci().id != first.id
    view = team.review("second", push=True).view
    assert (view.id, view.approvals) == (first.id, 2)
    assert team.reviewer.git("rev-parse", "work") == team.head


def test_a_packet_that_is_not_of_the_head_is_refused(team):
    old = team.ci()
    team.push({"a.txt": "again\n"})
    team.refuses("No workflow has run on the head")
    team.hub.run(7)
    team.refuses("has an artifact named `packet`")
    team.hub.run(7, {"packet": old.packet})
    team.refuses(f"is for commit {old.run.source.commit[:12]}")
    team.ci(base="HEAD~")
    team.refuses("which is not on main")
    team.author.write({"b.txt": "not committed\n"})
    team.ci()
    team.refuses("not of the files at the head.*\nchanged: b.txt")
    team.author.git("checkout", "b.txt")
    good = team.packet()
    (team.hub.run(7, {"packet": good.packet}) / "packet/report.md").write_text("Fine.")
    team.refuses("report.md")
    team.hub.run(7, {"packet": good.packet})
    team.ci(pr_number=8)
    team.hub.run(7, {"suites": old.packet})
    assert team.review().view.id == good.id


def test_what_gh_says_is_told_plainly(team, monkeypatch):
    team.hub.run(7, status="in_progress")
    team.refuses("has not made its packet yet")
    team.hub.fail("run download", 1, "error connecting to the server")
    team.refuses("error connecting to the server", CouldNotMeasure)
    team.hub.open(7, "work", headRefOid="0" * 40)
    team.refuses("GitHub has pull request 7 at 000")
    team.hub.open(7, "work", state="MERGED")
    team.refuses("is merged")
    with pytest.raises(InvalidInput, match="no pull request 8"):
        evidence.review(project=team.reviewer.root, pr=8, decision="accept")
    team.hub.fail("pr view", 0, "")
    team.refuses("did not print the JSON", CouldNotMeasure)
    team.hub.fail("pr view", 4, "To get started with GitHub CLI, please run:  gh auth login")
    team.refuses("not logged in", CouldNotMeasure)
    (team.folder / "hub/bin/gh").unlink()
    (team.folder / "hub/bin/git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(team.folder / "hub/bin"))
    team.refuses("needs gh", CouldNotMeasure)


@pytest.mark.parametrize(
    "options", [{"push": True}, {"commit": True}, {"pr": 0}, {"pr": 7, "packet": "abcd"}, {"pr": 7}]
)
def test_arguments_that_make_no_sense(project, options):
    with pytest.raises(InvalidInput, match="--pr"):
        evidence.review(project=project.root, decision="accept", **options)


def test_the_branch_chooses_no_reviewer_and_runs_no_hook(team):
    team.keys["friend"] = key_pair("friend", team.folder / "friend")
    listed = (team.author.root / ".evidence/allowed_signers").read_text()
    listed += f'friend namespaces="evidence-review" {public(team.keys["friend"])}\n'
    for name in ("post-checkout", "pre-commit", "post-commit", "reference-transaction"):
        team.author.write({f"hooks/{name}": f"#!/bin/sh\ntouch '{team.folder}/ran'\n"})
        (team.author.root / "hooks" / name).chmod(0o755)
    team.push({".evidence/allowed_signers": listed})
    team.ci()
    team.reviewer.git("config", "core.hooksPath", "hooks")
    team.refuses("not listed", who="friend")
    assert team.review(decision="reject", push=True).pull_request.pushed
    assert not (team.folder / "ran").exists()


def test_a_fork_gets_the_decision_and_a_refused_push_loses_nothing(team):
    team.ci()
    fork, head = Project(team.folder / "guest/project.git"), team.head
    fork.git("init", "-q", "--bare")
    team.remote.git("update-ref", "refs/pull/7/head", head)
    team.hub.open(7, "main", isCrossRepository=True, headRepositoryOwner={"login": "guest"})
    # The fork's branch has gone back a commit, where a plain push would succeed.
    team.remote.git("push", "-q", str(fork.root), "work~:refs/heads/main")
    with pytest.raises(Refused, match="it was not pushed"):
        team.review(push=True)
    assert team.reviewer.git("rev-parse", f"{KEPT}~") == head
    team.remote.git("push", "-q", str(fork.root), "work:refs/heads/main")
    state = team.review(push=True).pull_request
    assert (fork.git("rev-parse", "main"), state.committed) == (state.commit, False)
    assert team.reviewer.git("rev-parse", "main") == team.remote.git("rev-parse", "main") != head


def test_a_terminal_asks_for_the_decision_each_waiver_and_the_push(team):
    team.push({"b.txt": "changed\n"})
    view = team.ci(scope=["c.txt"])
    before = tree(team.reviewer.root / ".evidence")
    said = team.reviewer.evidence("review", "--pr", 7, code=2)
    assert "evidence review --pr 7 --decision reject" in said.stderr
    ids = [f["id"] for f in team.author.json("show")["records"][0]["findings"]]
    assert len(ids) == 2 and all(id in said.stdout for id in ids)
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "evidence", "review", "--pr", "7", "--key", team.keys["first"]]
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    env = {**os.environ, "PAGER": "cat"}
    with subprocess.Popen(command, cwd=team.reviewer.root, env=env, **streams) as process:
        os.write(ours, f"accept\n{ids[0]}\n{ids[1]}\nMeant.\ny\n".encode())
        shown = b""
        while process.poll() is None:
            shown += os.read(ours, 65536) if select.select([ours], [], [], 0.05)[0] else b""
    os.close(ours)
    os.close(theirs)
    assert process.returncode == 0, shown
    team.author.git("pull", "-q", "origin", "work")
    after = evidence.show(view.packet, project=team.author.root)
    assert (after.review, after.decisions[0].waived) == ("accepted", tuple(sorted(ids)))
    assert tree(team.reviewer.root / ".evidence") == before


def test_a_timestamp_is_pushed_with_its_decision(tmp_path, monkeypatch):
    team = Team(tmp_path, monkeypatch)
    team.ci()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Authority(tmp_path / "authority") as authority:
        made = team.review(push=True, timestamp=authority.url)
    assert made.timestamp.file.parent == team.reviewer.root / ".evidence/timestamps"
    assert team.gate().review == "accepted"
    [audited] = evidence.audit(team.author.root, timestamp_root=authority.root).timestamps
    assert audited.time == made.timestamp.time
