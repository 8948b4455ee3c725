"""`try --base`: the working tree, judged as a change to a commit."""

import subprocess

import pytest
from support import Project, paths, sh, tree, verdict
from trying import FILES, attempt

import evidence

EDITS = {
    "rename": ("git mv src/deep src/shallow", {"src/deep/b.txt", "src/shallow/b.txt"}),
    "deletion": ("rm -r src", {"src/a.txt", "src/deep/b.txt"}),
    "links": (
        "ln -sfn notes.txt link; rm src/a.txt; ln -s nowhere src/a.txt",
        {"link", "src/a.txt"},
    ),
    "link to folder": ("rm link; mkdir link; echo x > link/b.txt", {"link", "link/b.txt"}),
    "folder to link": ("rm -r src/deep; ln -s .. src/deep", {"src/deep", "src/deep/b.txt"}),
    "mode": ("chmod +x notes.txt", {"notes.txt"}),
    "file and folder swap": (
        "rm -r notes.txt src/deep; mkdir notes.txt; echo x > notes.txt/x; echo y > src/deep",
        {"notes.txt", "notes.txt/x", "src/deep", "src/deep/b.txt"},
    ),
    "new folders": ("mkdir -p 'n w/é'; printf '\\0\\377' > 'n w/é/x'", {"n w/é/x"}),
    "now ignored": (
        "git rm -q --cached notes.txt; echo notes.txt > .gitignore",
        {"notes.txt", ".gitignore"},
    ),
}


@pytest.fixture
def base(project):
    project.write(FILES)
    (project.root / "link").symlink_to("src/deep")
    return project.commit()


@pytest.mark.parametrize("edit", EDITS)
def test_the_diff_leads_from_the_commit_to_the_working_tree(project, base, isolation, edit):
    script, written = EDITS[edit]
    clone = Project(project.root.parent / "clone")
    clone.git("clone", "-q", project.root, ".")
    subprocess.run(sh(script), cwd=project.root, check=True)
    if isolation == "copy":
        project.commit()
    out, before = project.root.parent / "out", tree(project.root)
    view, change = attempt(project.root, base=base, isolation=isolation, out_dir=out)
    assert (view.run.status, change.findings, set(change.writes)) == ("passed", (), written)
    assert change.inventories["after"] == view.run.source.inventory
    assert tree(project.root) == before
    clone.git("apply", view.packet / change.folder / "proposed.diff")
    assert evidence.verify(view.packet, project=clone.root, tree=clone.root).tree


def test_proofs_see_the_commit_and_then_the_working_tree(project, base, isolation):
    project.write({"src/new.txt": "x"})
    _, change = attempt(
        project.root, base="HEAD", proofs=["test ! -e src/new.txt"], isolation=isolation
    )
    assert verdict(change) == ("regression", "proof-broke")


def test_converted_line_ends_are_no_change(project, base, isolation):
    clone = Project(project.root.parent / "clone")
    clone.git("clone", "-q", "-c", "core.autocrlf=true", project.root, ".")
    clone.write({"src/a.txt": "one\r\n2\r\n"})
    view, change = attempt(clone.root, base=base, isolation=isolation)
    assert (view.run.status, change.writes) == ("passed", ("src/a.txt",))
    assert (
        b"\n one\r\n-two\r\n+2\r\n" in (view.packet / change.folder / "proposed.diff").read_bytes()
    )


def test_a_submodule_is_judged_by_its_files(project, base, isolation):
    library = Project(project.root.parent / "library")
    library.write({"l.txt": "1\n", "same.txt": "s\n"})
    library.commit()
    project.git("-c", "protocol.file.allow=always", "submodule", "add", library.root, "lib")
    base = project.commit()
    project.write({"lib/l.txt": "2\n"})
    Project(project.root / "lib").commit()
    view, change = attempt(project.root, base=base, isolation=isolation)
    assert (view.run.status, change.writes) == ("passed", ("lib/l.txt",))


def test_a_submodule_that_is_not_checked_out_cannot_move_unseen(project, base):
    (project.root / "lib").mkdir()
    project.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib")
    base = project.commit()
    project.write({"src/a.txt": "new\n"})
    assert attempt(project.root, base=base)[0].run.status == "passed"
    project.git("update-index", "--cacheinfo", f"160000,{'2' * 40},lib")
    view, change = attempt(project.root, base=base)
    assert change.writes == ("lib", "src/a.txt")
    diff = (view.packet / change.folder / "proposed.diff").read_text()
    assert f"-Subproject commit {'1' * 40}\n+Subproject commit {'2' * 40}\n" in diff
    assert any("submodule lib, not its files" in line for line in view.run.limitations)


@pytest.mark.parametrize("folder", ["x", "tests/build/unit"])
def test_a_conftest_hidden_by_a_new_gitignore_is_seen(project, base, folder):
    project.write({"tests/build/unit/data.txt": ""})
    base = project.commit()
    hidden = {f"{folder}/conftest.py": "collect_ignore = []\n", f"{folder}/.gitignore": "*\n"}
    project.write({**hidden, "src/a.txt": "2"})
    _, change = attempt(project.root, base=base)
    assert paths(change, "shadowing") == {f"{folder}/conftest.py"}


def test_the_commits_contract_applies(project, base):
    project.write({"contracts/default.toml": 'version = 1\nprotected = ["notes.txt"]\n'})
    base = project.commit()
    project.write({"contracts/default.toml": "version = 1\n", "notes.txt": "changed"})
    _, change = attempt(project.root, base=base)
    assert paths(change, "protected-path") == {"notes.txt", "contracts/default.toml"}


def test_reviews_since_are_no_part_of_the_change(project, base):
    project.write({"src/a.txt": "new\n"})
    first, change = attempt(project.root, base=base)
    evidence.review(project=project.root, decision="accept")
    project.commit()
    second, again = attempt(project.root, base=base)
    assert again.writes == change.writes == ("src/a.txt",)
    assert second.run.results_digest == first.run.results_digest


def test_a_project_below_the_git_root(project, base):
    project.write({"src/.evidence/.gitattributes": "* -text\n", "src/a.txt": "2", "notes.txt": "3"})
    view, change = attempt(project.root / "src", base=base)
    assert change.writes == ("a.txt",)
    assert "Only src/ was judged, not the rest of its repository." in view.run.limitations


@pytest.mark.parametrize("revision", ["nope", "", "--all", "HEAD:src", "^HEAD", "HEAD..HEAD"])
def test_a_bad_revision(project, base, revision):
    with pytest.raises(evidence.InvalidInput, match="is not a commit"):
        attempt(project.root, base=revision)
    assert not (project.root / "build").exists()


def test_a_shallow_clone(project, base):
    project.commit()
    clone = Project(project.root.parent / "clone")
    clone.git("clone", "-q", "--depth=1", project.root.as_uri(), ".")
    with pytest.raises(evidence.InvalidInput, match="shallow"):
        attempt(clone.root, base=base)
    clone.write({"src/a.txt": "new\n"})
    assert attempt(clone.root, base="HEAD")[0].run.status == "passed"
