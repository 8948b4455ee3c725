"""`try --patch` as users save patches and keep their folders, and its refusals."""

import shutil
import subprocess
import sys

import pytest
from support import sh, tree, verdict
from trying import FILES, PATCH, attempt

import evidence

HUNK = PATCH[PATCH.index("@@") :]
STAMP = "\t2020-01-01 00:00:00.000000000 +0000"


@pytest.fixture
def root(project):
    project.write(FILES)
    project.commit()
    return project.root


@pytest.mark.parametrize(
    ("cwd", "text"),
    [
        (".", "\ufeff" + PATCH.replace("\n", "\r\n")),
        (".", f"From {'0' * 40} Mon Sep 17 00:00:00 2001\nSubject: x\n\n---\n{PATCH}-- \n2.4\n"),
        (".", PATCH.replace(" a/", " ").replace(" b/", " ")),
        (".", f"--- src/a.txt.orig{STAMP}\n+++ src/a.txt{STAMP}\n{HUNK}"),
        (
            ".",
            f"diff -ru old/src/a.txt new/src/a.txt\n--- old/src/a.txt\n+++ new/src/a.txt\n{HUNK}",
        ),
        ("src", PATCH),
        ("src", f"--- a.txt.orig\n+++ a.txt\n{HUNK}"),
    ],
    ids=["crlf", "format-patch", "no-prefix", "diff-u", "diff-ru", "subfolder", "diff-u-subfolder"],
)
def test_forms_of_one_patch(root, cwd, text):
    view, change = attempt(root / cwd, patch=text.encode())
    assert (view.run.status, change.writes) == ("passed", ("src/a.txt",)), change.findings


def test_a_project_below_the_git_root(project, root):
    project.write({"src/.evidence/.gitattributes": "* -text\n"})
    assert attempt(root / "src", patch=PATCH.encode())[1].writes == ("a.txt",)
    with pytest.raises(evidence.InvalidInput, match="outside the project"):
        attempt(root / "src", patch=PATCH.replace("src/a.txt", "notes.txt").encode())


def test_commands_run_where_the_user_stands(root):
    view, change = attempt(root / "src", "echo 3 >> a.txt", proofs=["test -f a.txt"])
    assert (view.run.status, change.writes) == ("passed", ("src/a.txt",))


def test_a_patch_file_in_the_tree_counts_only_once_it_is_tracked(project, root):
    project.write({"fix.patch": PATCH})
    attempt(root, patch=root / "fix.patch")
    project.git("apply", "fix.patch")
    assert evidence.verify(project=root, tree=root).tree == root
    project.write({"fix.patch": PATCH + "\n"})
    with pytest.raises(evidence.Refused, match=r"extra: fix\.patch"):
        evidence.verify(project=root, tree=root)
    project.write({"fix.patch": PATCH})
    project.commit()
    with pytest.raises(evidence.Refused, match=r"extra: fix\.patch"):
        evidence.verify(project=root, tree=root)
    (root / "fix.patch").unlink()
    assert evidence.verify(project=root, tree=root).tree == root


@pytest.mark.parametrize(
    "own", [{}, {"build/tool.sh": ""}, {"build/.gitignore": "*.o\n"}, {"build": "#!/bin/sh\n"}]
)
def test_it_leaves_nothing_that_git_sees(project, root, own):
    project.write(own)
    project.commit()
    before = tree(root)
    view, _ = attempt(root, patch=PATCH.encode())
    assert project.git("status", "--porcelain") == ""
    assert before.items() <= tree(root).items()
    assert evidence.show(project=root).id == view.id


@pytest.mark.parametrize("options", [{"script": "mkdir src/empty"}, {"base": "HEAD"}])
def test_nothing_passes_on_nothing(root, options):
    view, change = attempt(root, **options)
    assert (view.run.status, verdict(change)) == ("failed", ("failed", "check-failed"))


def test_required_scenarios_do_not_apply_and_an_idle_scope_gets_a_hint(project, root):
    project.write({"contracts/default.toml": 'version = 1\n[required.try]\nother = "clean"\n'})
    view, change = attempt(root, patch=PATCH.encode(), scope=["src/*", "b.txt"])
    assert view.run.status == "passed"
    assert change.notes[0].endswith("did you mean `**/b.txt`?")


@pytest.mark.parametrize(
    ("spoiled", "message"),
    [
        ({"scope": []}, "Give a scope"),
        ({"proofs": []}, "Give a proof"),
        ({"scope": ["src"]}, r"--scope 'src/\*\*'"),
        ({"proofs": ["true && false"]}, "no shell runs it"),
        ({"base": "HEAD"}, "exactly one"),
        ({"patch": None}, "exactly one"),
        ({"patch": "absent.patch"}, "can't be read"),
        ({"patch": b""}, "it is empty"),
        ({"patch": b"hello\n"}, "not a patch"),
        ({"patch": PATCH.encode("utf-16")}, "UTF-16"),
        ({"patch": PATCH.replace("\n", "\r").encode()}, "end in CR"),
        ({"timeout": 0}, "more than 0"),
        ({"read": ["~"]}, "never shows all of"),
        ({"read": ["/"]}, "never shows all of"),
        ({"read": ["absent"]}, "does not exist"),
    ],
)
def test_bad_input_writes_nothing(root, spoiled, message):
    with pytest.raises(evidence.InvalidInput, match=message):
        attempt(root, **{"patch": PATCH.encode(), **spoiled})
    assert not (root / "build").exists()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PATCH.replace(" one\n", " one\r\n"), "mixed line ends"),
        (PATCH.replace(HUNK, HUNK.replace("\n", " \n")), "trailing spaces"),
    ],
)
def test_a_damaged_patch_has_its_cause_named(root, text, cause):
    view, change = attempt(root, patch=text.encode())
    assert view.run.status != "passed"
    assert cause in change.findings[0].message


def test_an_expanded_glob_is_not_taken_for_a_command(project, root):
    done = project.evidence("try", "--proof", "true", "--scope", "src/a.txt", "src/deep", code=2)
    assert "Did the shell expand a pattern?" in done.stderr


def test_a_patch_on_stdin_in_a_plain_folder(project):
    project.write(FILES)
    words = ["evidence", "try", "--scope", "src/**", "--proof", "true", "--patch", "-"]
    done = subprocess.run(
        [sys.executable, "-m", *words],
        cwd=project.root,
        input=PATCH,
        text=True,
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr
    assert "1 changed, all in scope: src/a.txt" in done.stdout


def test_a_part_that_git_would_skip_refuses_the_patch(root):
    with pytest.raises(evidence.InvalidInput, match=r"line 8 .*`Only in new: run\.sh`"):
        attempt(root, patch=f"{PATCH}Only in new: run.sh\n".encode())
    assert not (root / "build").exists()


@pytest.mark.parametrize("how", ["patch", "base"])
@pytest.mark.parametrize("path", ["ops/.coverage/go.sh", "ops/__pycache__/a.pyc", "tmp/.DS_Store"])
def test_what_a_patch_or_a_commit_adds_is_never_a_cache(project, root, how, path):
    project.write({path: "x\n", "src/a.txt": "1\n"})
    project.git("add", "-f", path)
    project.commit()
    change = {"base": "HEAD~"}
    if how == "patch":
        change = {"patch": project.git("show").encode()}
        project.git("reset", "--hard", "HEAD~")
    view, record = attempt(root, scope=["src/**"], caches=["tmp/**"], **change)
    assert view.run.status == "failed"
    assert path in {f.path for f in record.findings if f.rule == "out-of-scope-write"}


def test_an_untracked_cache_file_is_no_part_of_a_working_tree_change(project, root):
    project.write({".coverage": "", "tmp/x": "", "ops/.coverage/go.sh": "", "src/a.txt": "1\n"})
    record = attempt(root, base="HEAD", caches=["tmp/**"])[1]
    assert record.writes == ("ops/.coverage/go.sh", "src/a.txt")


@pytest.mark.parametrize("edited", ["one\nnew\ntwo\n", "new\none\ntwo\n", "1\ntwo\n", "two\n"])
def test_a_patch_with_no_context(project, root, edited):
    project.write({"src/a.txt": edited})
    patch = project.git("diff", "-U0").encode()
    project.git("checkout", ".")
    view, _ = attempt(root, patch=patch)
    assert view.run.status == "passed"
    assert any("no context" in text for text in view.run.limitations) == edited.startswith("one")
    project.write({"src/a.txt": edited})
    assert evidence.verify(project=root, tree=root).tree == root


@pytest.mark.parametrize(
    ("cwd", "sides"),
    [
        ("new", "../old ."),
        ("old", ". ../new"),
        ("old", "../old ../new"),
        (".", "$PWD/old $PWD/new"),
    ],
)
def test_a_diff_of_two_folders(project, root, cwd, sides):
    for side in ("old", "new"):
        shutil.copytree(root / "src", root.parent / side / "src")
    (root.parent / "new/src/a.txt").write_text("one\n2\n")
    (root.parent / "new/src/c.txt").write_text("c\n")
    (root.parent / "new/src/deep/b.txt").unlink()
    done = subprocess.run(sh(f"diff -ruN {sides}"), cwd=root.parent / cwd, capture_output=True)
    view, change = attempt(root, patch=done.stdout)
    assert view.run.status == "passed", change.findings
    assert change.writes == ("src/a.txt", "src/c.txt", "src/deep/b.txt")


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_patch_with_other_line_ends_than_its_file(project, root, end):
    project.write({"src/a.txt": b"one\r\ntwo\r\n"})
    change = attempt(root, patch=PATCH.replace("\n", end).encode())[1]
    assert "the file has CRLF line ends, and the patch expects LF" in change.findings[0].message


@pytest.fixture
def sha256_root(project):
    shutil.rmtree(project.root / ".git", ignore_errors=True)
    project.git("init", "--object-format=sha256")
    project.write({**FILES, "src/a.bin": b"\0a"})
    project.commit()
    return project.root


def test_a_linked_worktree_of_a_sha256_repository(project, sha256_root):
    linked = sha256_root.parent / "linked"
    project.git("worktree", "add", str(linked))
    view, change = attempt(linked, patch=PATCH.encode(), proofs=["git diff --stat HEAD"])
    assert view.run.status == "passed", change.findings


def test_a_binary_patch_in_a_sha256_repository(project, sha256_root):
    project.write({"src/a.bin": b"\0b"})
    patch = project.git("diff", "--binary").encode()
    project.git("checkout", ".")
    view, change = attempt(sha256_root, patch=patch)
    assert view.run.status == "passed", change.findings
    project.write({"../shown.diff": project.evidence("show", "--diff").stdout})
    project.git("apply", "../shown.diff")
    assert (sha256_root / "src/a.bin").read_bytes() == b"\0b"
