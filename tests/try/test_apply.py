"""`evidence apply`: an accepted change reaches the files whole, or not at all."""

import errno
import os
import subprocess
from pathlib import Path

import pytest
from support import sh, tree
from trying import FILES, PATCH, attempt

import evidence
from evidence.applying import change, swap

EDIT = "echo 3 >> src/a.txt; rm -r src/deep; mkdir new; echo n > new/n.txt"


def accepted(root, script=None, **options):
    view, _ = attempt(root, script, **options)
    waiver = {} if view.run.status == "passed" else {"waive": ["try/*"], "notes": "Meant."}
    evidence.review(view.packet, project=root, decision="accept", **waiver)
    return view


def sources(root):
    return {
        name: entry
        for name, entry in tree(root).items()
        if name.split("/")[0] not in (".git", "build", ".evidence")
    }


def refused(root, words, error=evidence.Refused):
    before = sources(root)
    with pytest.raises(error, match=words):
        evidence.apply(project=root)
    assert sources(root) == before


def test_only_an_accepted_patch_is_applied_and_only_once(project):
    project.write(FILES)
    project.commit()
    project.write({"fix.patch": PATCH})
    view, _ = attempt(project.root, patch=project.root / "fix.patch")
    refused(project.root, "accept")
    evidence.review(project=project.root, decision="accept")
    done = project.json("apply", cwd="src/deep")
    assert (done["files"], done["already_applied"]) == (["src/a.txt"], False)
    assert not any(done["authority"].values())
    assert (project.root / "src/a.txt").read_text() == "one\n2\n"
    assert project.git("diff", "--cached") == ""
    assert "already" in project.evidence("apply", view.id[:8]).stdout
    project.git("checkout", "src")
    evidence.review(project=project.root, decision="reject", notes="No.")
    refused(project.root, "reject")


@pytest.mark.parametrize("in_git", [True, False])
def test_every_kind_of_file_ends_as_the_command_left_it(project, in_git, tmp_path):
    inner = {**FILES, ".evidence/.gitattributes": "", "was": "file\n", "crlf": "a\r\nb\r\n"}
    project.write({f"sub é/{name}": text for name, text in inner.items()})
    root = project.root / "sub é"
    (root / "notes.txt").chmod(0o600)
    (root / "link").symlink_to("src")
    if in_git:
        project.commit()
        project.git("config", "core.autocrlf", "true")
    script = (
        "printf '\\0\\377' > a.bin; chmod u+x notes.txt; echo x > 'z \"é\".txt'; touch empty; "
        "printf 'c\\r\\n' >> crlf; rm -r was src/deep link; echo > src/deep; ln -s crlf to; "
        "mkdir was link; echo > was/x; echo l > link/a.txt; mv src/a.txt src/moved.txt"
    )
    accepted(root, script)
    subprocess.run(["cp", "-a", root, tmp_path / "expected"], check=True)
    subprocess.run(sh(script), cwd=tmp_path / "expected", check=True)
    assert not evidence.apply(project=root).already_applied
    assert sources(root) == sources(tmp_path / "expected")


def test_nothing_is_lost_when_it_is_refused_or_stopped(project, monkeypatch):
    root = project.root
    project.write({**FILES, ".gitignore": "*.gen\n"})
    project.commit()
    view = accepted(root, f"{EDIT}; echo 1 > x.gen")
    for name, words in [("src/stray", "extra: src/stray"), ("x.gen", "extra: x.gen")]:
        project.write({name: "mine"})
        refused(root, words)
        (root / name).unlink()
    (root / swap.STAGING).mkdir()
    refused(root, "was killed")
    (root / swap.STAGING).rmdir()

    def failing_at(count, real, error):
        calls = iter(range(1000))

        def failing(*args, **options):
            if next(calls) == count:
                raise error
            return real(*args, **options)

        return failing

    full = OSError(errno.ENOSPC, "No space left on device")
    for owner, name, count in [(swap, "_write", 1), *((Path, "rename", n) for n in (0, 2, 4))]:
        with monkeypatch.context() as patched:
            patched.setattr(owner, name, failing_at(count, getattr(owner, name), full))
            refused(root, "No space", evidence.CouldNotMeasure)
    with monkeypatch.context() as patched:
        stop = failing_at(1, change.trees.read_tree, KeyboardInterrupt("stop"))
        patched.setattr(change.trees, "read_tree", stop)
        refused(root, "stop", KeyboardInterrupt)
    diff = next(view.packet.glob("suites/try/try/proposed.diff"))
    data = diff.read_bytes()
    diff.chmod(0o644)
    diff.write_bytes(data.replace(b"+3", b"+4"))
    refused(root, "proposed.diff")
    diff.write_bytes(data)
    assert evidence.apply(project=root).files == (
        "new/n.txt",
        "src/a.txt",
        "src/deep/b.txt",
        "x.gen",
    )
    assert not (root / "src/deep").exists()
    assert evidence.verify(project=root, tree=root).tree


def test_a_result_that_is_not_the_accepted_tree_is_undone(project):
    project.write({**FILES, ".gitignore": "*.gen\n"})
    project.commit()
    accepted(project.root, f"{EDIT}; : > .gitignore")
    project.write({"later.gen": ""})
    refused(project.root, "does not lead to .*\nextra: later.gen")


def test_a_change_to_ignored_files_alone_is_not_taken_for_applied(project):
    project.write({**FILES, ".gitignore": "*.gen\n"})
    project.commit()
    accepted(project.root, "echo 2 > new.gen")
    assert [evidence.apply(project=project.root).already_applied for _ in "12"] == [False, True]
    assert (project.root / "new.gen").read_text() == "2\n"


def test_ignored_files_and_links_in_the_way_are_kept(project, tmp_path):
    project.write({**FILES, ".gitignore": "*.gen\nout\n"})
    project.commit()
    accepted(project.root, "rm -r src/deep; echo f > src/deep; mkdir out; echo o > out/o")
    (tmp_path / "elsewhere").mkdir()
    (project.root / "out").symlink_to(tmp_path / "elsewhere")
    refused(project.root, "behind a symbolic link")
    assert not os.listdir(tmp_path / "elsewhere")
    (project.root / "out").unlink()
    project.write({"src/deep/mine.gen": "mine"})
    refused(project.root, "still holds other files")


def test_what_a_diff_cannot_bring_is_refused(project):
    project.write({**FILES, ".gitattributes": "*.bin filter=lfs -text\n"})
    base = project.commit()
    accepted(project.root, "echo big > a.bin")
    refused(project.root, "LFS pointer of a.bin")
    (project.root / "lib").mkdir()
    project.git("update-index", "--add", "--cacheinfo", f"160000,{base},lib")
    accepted(project.root, base=base)
    project.git("rm", "-qf", "--cached", "lib")
    refused(project.root, "submodule: lib")


def test_a_withheld_diff_is_not_applied(project, monkeypatch):
    monkeypatch.setenv("TOKEN", "a-long-secret-value")
    project.write(FILES)
    accepted(project.root, 'echo "$TOKEN" > src/a.txt', pass_env=["TOKEN"])
    refused(project.root, "no usable diff")


def test_a_filtered_file_is_written_as_a_checkout_would(project):
    project.commit()
    for way in ("clean", "smudge"):
        project.git("config", f"filter.rot.{way}", "tr a-z n-za-m")
    project.write({**FILES, ".gitattributes": "notes.txt filter=rot\n"})
    project.commit()
    accepted(project.root, "echo plain > notes.txt; mkdir hollow")
    assert evidence.apply(project=project.root).left_out == ("hollow",)
    assert (project.root / "notes.txt").read_text() == "plain\n"


def test_a_run_with_several_changes_needs_a_scenario(project):
    fixture = project.change([{"id": n, "command": sh(f"echo {n} > src/a.txt")} for n in "xy"])
    evidence.review(project.run().packet, project=project.root, decision="accept")
    refused(project.root, "demo/x, demo/y", evidence.InvalidInput)
    assert evidence.apply(project=project.root, scenario="y").tree == fixture
    assert (fixture / "src/a.txt").read_text() == "y\n"
    assert os.listdir(fixture) == ["src"]
