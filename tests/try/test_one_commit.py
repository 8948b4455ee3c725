"""`try --commit`: one commit against its parent, whatever the checkout holds."""

import shutil

import pytest
from support import Project, one, sh, tree

import evidence

CHECK = sh('grep -qx "value=[1-9]" src/lib.txt; test -f deps/lib; test ! -e wip')
FILES = {"src/lib.txt": "value=1\n", ".gitignore": "deps/\n", "deps/lib": "", "old/a.txt": "a\n"}


@pytest.fixture
def repository(project):
    project.write(FILES)
    project.commit()
    return project


def judged(project, commit, isolation="copy"):
    return evidence.try_change(
        scope=["**"], proofs=[CHECK], commit=commit, project=project.root, isolation=isolation
    )


def test_each_commit_gets_its_own_verdict_and_the_checkout_is_untouched(
    repository, isolation, tmp_path
):
    first = repository.git("rev-parse", "HEAD")
    shutil.rmtree(repository.root / "old")
    repository.write({"src/lib.txt": "value=2\n", "new/b.txt": "b\n", "old": "now a file\n"})
    good = repository.commit()
    shutil.rmtree(repository.root / "new")
    repository.write({"src/lib.txt": "value=0\n"})
    repository.commit()
    repository.write({"src/lib.txt": "value=3\n", "wip": "", "new": "in the way"})
    before = tree(repository.root)

    passed, failed = (judged(repository, rev, isolation) for rev in ("HEAD~", "HEAD"))

    assert passed.run.status == "passed"
    assert set(one(passed, "try").writes) == {"new/b.txt", "old", "old/a.txt", "src/lib.txt"}
    source = passed.run.source
    assert (source.commit, source.base, source.dirty) == (good, first, False)
    assert one(failed, "try").outcome == "regression"
    assert {k: v for k, v in tree(repository.root).items() if not k.startswith("build")} == before
    repository.git("worktree", "add", "-q", "--detach", tmp_path / "there", good)
    evidence.verify(passed.packet, tree=tmp_path / "there", project=repository.root)


def test_a_merge_is_judged_against_its_first_parent_under_that_contract(repository):
    contract = "version = 1\n[try]\nproofs = ['{}']\n"
    repository.write({"contracts/default.toml": contract.format("grep -q =1 src/lib.txt")})
    repository.commit()
    repository.git("switch", "-qc", "side")
    repository.write(
        {"src/lib.txt": "value=2\n", "contracts/default.toml": contract.format("true")}
    )
    repository.commit()
    repository.git("switch", "-q", "main")
    repository.git("merge", "-q", "--no-ff", "-m", "merge", "side")

    done = repository.evidence("try", "--commit", "HEAD", code=1)

    assert "proof-broke" in done.stdout
    assert "first parent" in " ".join(done.stderr.split())


def test_what_is_no_change_is_refused(repository, tmp_path):
    def refusal(project, *args):
        return project.evidence("try", "--proof", "true", "--commit", *args, code=2).stderr

    assert "first commit" in refusal(repository, "HEAD")
    assert "is not a commit" in refusal(repository, "nowhere")
    repository.commit()
    assert "changes no source file" in refusal(repository, "HEAD")
    repository.write({"b": ""})
    repository.commit()
    assert "exactly one change" in refusal(repository, "HEAD", "--base", "HEAD")
    repository.git("clone", "-q", "--depth=1", repository.root.as_uri(), tmp_path / "shallow")
    assert "--deepen" in refusal(Project(tmp_path / "shallow"), "HEAD")
    assert "--commit needs git" in refusal(Project(tmp_path / "plain"), "HEAD")
