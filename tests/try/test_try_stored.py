"""Submodules, git filters and sparse checkouts: a packet says the same in every clone."""

import base64
import shutil
import subprocess
import zipfile

import attrs
import pytest
from support import Project, artifact, paths, sh, tree
from trying import FILES, attempt

import evidence
from evidence.gate import trees
from evidence.kinds import KINDS
from evidence.kinds.change.guards import Guards
from evidence.model.findings import Advisory, Finding, Rule
from evidence.packet.reading import read_packet
from evidence.tree import snapshot

LOCAL = ("-c", "protocol.file.allow=always")
SECRET, NEWER = "TOKEN=plain-one\n", "TOKEN=plain-two\n"
# A new first line each time, as with a cipher that takes a nonce.
CLEAN = "od -An -N8 -tx8 /dev/urandom; base64"
SMUDGE = "tail -n +2 | base64 -d"


def clone_of(project, *options, name="clone"):
    clone = Project(project.root.parent / name)
    clone.git(*LOCAL, "clone", "-q", *options, project.root.as_uri(), ".")
    return clone


def accept(project):
    evidence.review(project=project.root, decision="accept")
    project.commit()


def gate(clone, base):
    return evidence.verify(project=clone.root, tree=clone.root, require="accepted", base=base)


def diff_of(view):
    return artifact(view, "try", "proposed.diff").read_text()


def assert_unpublished(project, view, *texts):
    evidence.review(project=project.root, decision="defer", notes="later")
    files = [content for _, content in tree(view.packet).values() if content]
    [archive] = (project.root / ".evidence").rglob("*.zip")
    with zipfile.ZipFile(archive) as zipped:
        files += [zipped.read(name) for name in zipped.namelist()]
    assert not [text for text in texts for data in files if text.encode() in data]


@pytest.fixture
def library(project):
    """Returns the base, and three commits of the submodule, which is at the first."""
    library, commits = Project(project.root.parent / "library"), []
    for text in "123":
        library.write({"l.txt": f"{text}\n"})
        commits.append(library.commit())
    project.write(FILES)
    project.commit()
    project.git(*LOCAL, "submodule", "add", library.root, "lib")
    project.git("-C", "lib", "checkout", "-q", commits[0])
    return project.commit(), commits


def point(clone, commit):
    clone.git("update-index", "--cacheinfo", f"160000,{commit},lib")
    clone.git("commit", "-qm", "move")


@pytest.mark.parametrize("made_in", ["full", "bare"])
def test_a_submodules_commit_is_content_in_every_clone(project, library, made_in):
    base, commits = library
    author = project if made_in == "full" else clone_of(project, name="author")
    point(author, commits[1])
    if made_in == "full":
        author.git("submodule", "update")
    view, _ = attempt(author.root, base=base)
    assert view.run.status == "passed"
    assert f"-Subproject commit {commits[0]}\n+Subproject commit {commits[1]}\n" in diff_of(view)
    assert ("\n-1\n+2\n" in diff_of(view)) == (made_in == "full")
    accept(author)
    for clone in clone_of(author), clone_of(author, "--recurse-submodules", name="full"):
        assert gate(clone, base).tree
        point(clone, commits[2])
        with pytest.raises(evidence.Refused, match="changed: lib"):
            gate(clone, base)


def test_a_spoiled_checkout_of_a_submodule_is_refused(project, library):
    author = clone_of(project, name="author")
    author.write({"src/a.txt": "new\n"})
    attempt(author.root, base=library[0])
    accept(author)
    clone = clone_of(author, "--recurse-submodules")
    moved = shutil.copytree(clone.root, clone.root.with_name("unspoiled"), symlinks=True)
    assert gate(Project(moved), library[0]).tree
    spoils = ["echo x > l.txt", "rm l.txt", "echo x > new.txt", "git checkout -q main", "rm .git"]
    for spoil in spoils:
        copy = Project(shutil.copytree(clone.root, clone.root.with_name(spoil), symlinks=True))
        subprocess.run(sh(spoil), cwd=copy.root / "lib", check=True)
        with pytest.raises(evidence.Refused, match="changed: lib"):
            gate(copy, library[0])


def test_a_write_inside_a_submodule_is_in_no_clone(project, library):
    view, change = attempt(project.root, "echo x > lib/l.txt")
    assert (view.run.status, change.writes) == ("passed", ("lib/l.txt",))
    with pytest.raises(evidence.Refused, match="changed: lib"):
        evidence.verify(view.packet, project=project.root, tree=clone_of(project).root)
    project.git("apply", artifact(view, "try", "proposed.diff"))
    assert evidence.verify(view.packet, project=project.root, tree=project.root).tree
    assert trees.dirty_submodules(trees.read_tree(project.root)) == ["lib"]


def test_format_1_matches_what_can_be_shown_equal(project, library, monkeypatch):
    project.git("lfs", "install", "--local")
    project.write({".gitattributes": "*.bin filter=lfs -text\n", "a.bin": "big"})
    project.commit()
    with monkeypatch.context() as format_1:
        format_1.setattr(snapshot, "in_git", lambda root: False)
        view, _ = attempt(project.root, "echo new > src/a.txt")
    packet, _ = read_packet(view.packet, KINDS, lambda envelope: None)
    packet = attrs.evolve(packet, run=attrs.evolve(packet.run, version=1))
    project.write({"src/a.txt": "new\n"})
    project.commit()
    bare = clone_of(project, "-c", "filter.lfs.process=", "-c", "filter.lfs.required=false")
    for clone in project, bare:
        assert trees.distance(packet, trees.read_tree(clone.root)) == 0
        point(clone, library[1][1])
        with pytest.raises(evidence.Refused, match=r"(changed|extra): lib"):
            trees.require_after_state(packet, trees.read_tree(clone.root))


@pytest.mark.parametrize("edit", ["git mv lib 'é lib'", "git rm -q lib"])
def test_a_submodule_comes_and_goes(project, library, edit):
    subprocess.run(sh(edit), cwd=project.root, check=True)
    view, change = attempt(project.root, base=library[0])
    assert [(f.rule, f.path) for f in change.findings] == [("protected-path", ".gitmodules")]
    assert "deleted file mode 160000" in diff_of(view)
    assert ("new file mode 160000" in diff_of(view)) == ("mv" in edit)
    evidence.review(project=project.root, decision="accept", waive=["try/*"], notes="meant")
    project.commit()
    assert gate(clone_of(project), library[0]).tree


def test_lfs_files_are_recorded_as_pointers(project, isolation):
    project.write(FILES)
    project.commit()
    project.git("lfs", "install", "--local")
    project.write({".gitattributes": "*.bin filter=lfs -text\n", "a.bin": "old", "b.bin": "same"})
    base = project.commit()
    project.write({"a.bin": "new"})
    proofs = ["grep -qxE 'old|new' a.bin"]
    view, change = attempt(project.root, base=base, proofs=proofs, isolation=isolation)
    assert (view.run.status, change.writes) == ("passed", ("a.bin",))
    assert "\n+oid sha256:" in diff_of(view)
    accept(project)
    assert gate(project, base).tree
    bare = clone_of(project, "-c", "filter.lfs.process=", "-c", "filter.lfs.required=false")
    assert (bare.root / "a.bin").read_text().startswith("version ")
    assert gate(bare, base).tree
    bare.write({"a.bin": (bare.root / "b.bin").read_text()})
    with pytest.raises(evidence.Refused, match=r"changed: a\.bin"):
        gate(bare, base)


@pytest.fixture
def encrypted(project):
    project.write(FILES)
    project.commit()
    project.git("config", "filter.crypt.clean", CLEAN)
    project.git("config", "filter.crypt.smudge", SMUDGE)
    project.write({".gitattributes": "*.env filter=crypt\n", "secrets.env": SECRET})
    return project.commit()


def test_an_untouched_encrypted_file_is_unchanged(project, encrypted):
    project.write({"src/a.txt": "new\n", "secrets.env": SECRET})
    view, change = attempt(project.root, base=encrypted, proofs=["grep -q TOKEN secrets.env"])
    assert (view.run.status, change.writes) == ("passed", ("src/a.txt",))
    assert_unpublished(project, view, "plain-one")


@pytest.mark.parametrize(
    ("how", "isolation"),
    [
        *(
            (how, "copy")
            for how in ["uncommitted", "committed", "command", "patch", "deleted", "new"]
        ),
        ("uncommitted", "sandbox"),
        ("command", "sandbox"),
    ],
    indirect=["isolation"],
)
def test_a_changed_encrypted_file_is_shown_as_stored(project, encrypted, isolation, how):
    options, name = {"base": encrypted}, "new.env" if how == "new" else "secrets.env"
    if how == "command":
        options = {"script": "sed -i s/one/two/ secrets.env"}
    elif how == "patch":
        options = {"patch": project.root.parent / "p.patch"}
        header = "--- a/secrets.env\n+++ b/secrets.env\n@@ -1 +1 @@\n"
        options["patch"].write_text(f"{header}-{SECRET}+{NEWER}")
    elif how == "deleted":
        (project.root / name).unlink()
    else:
        project.write({name: NEWER})
    if how == "committed":
        project.commit()
    before = tree(project.root / ".git")
    view, change = attempt(project.root, isolation=isolation, **options)
    assert tree(project.root / ".git") == before
    assert (view.run.status, change.writes) == ("passed", (name,))
    assert base64.b64encode((SECRET if how == "deleted" else NEWER).encode()).decode() in diff_of(
        view
    )
    assert any(f"{name} is under the git filter `crypt`" in line for line in view.run.limitations)
    assert_unpublished(project, view, "plain-one", "plain-two")


@pytest.mark.parametrize("how", ["base", "command", "no filter"])
def test_no_log_shows_a_changed_encrypted_file(project, encrypted, how):
    options = {"script": "sed -i s/one/two/ secrets.env; cat secrets.env; echo x=1 > src/b.py"}
    if how != "command":
        project.write({"secrets.env": NEWER, "src/b.py": "x = 1\n"})
        options = {"base": encrypted}
    if how == "no filter":
        project.git("config", "--remove-section", "filter.crypt")
    view, _ = attempt(project.root, proofs=["cut -d= -f2 secrets.env"], **options)
    assert "plain text of secrets.env" in artifact(view, "try", "full-1-after.log").read_text()
    assert any(line.startswith("The logs are left out") for line in view.run.limitations)
    assert_unpublished(project, view, "plain-one", "plain-two")


def test_naming_a_filter_hides_no_log(project, encrypted):
    project.write({"src/.gitattributes": "a.txt filter=nothing\n", "src/a.txt": "readable\n"})
    project.git("add", "src")
    project.git("commit", "-qm", "hide")
    view, _ = attempt(project.root, base=encrypted, proofs=["cat src/a.txt"])
    assert "readable" in artifact(view, "try", "full-1-after.log").read_text()


def test_the_terminal_names_every_file_that_is_shown_as_stored(project, encrypted):
    names = [f"key{n:02}.env" for n in range(15)]
    project.write(dict.fromkeys(names, NEWER))
    attempt(project.root, base=encrypted)
    shown = project.evidence("show").stdout
    assert [name for name in names if f"{name} is under the git filter" not in shown] == []


def test_a_clone_without_the_key_passes_the_gate(project, encrypted):
    project.write({"secrets.env": NEWER})
    project.commit()
    attempt(project.root, base=encrypted)
    evidence.review(project=project.root, decision="accept")
    project.git("add", ".evidence")
    project.git("commit", "-qm", "review")
    assert gate(project, encrypted).tree
    assert gate(clone_of(project), encrypted).tree


@pytest.mark.parametrize(
    "spoil",
    [
        "git config --remove-section filter.crypt",
        "git config --remove-section filter.crypt; git add secrets.env",
        ": > .gitattributes",
    ],
)
def test_a_filter_that_is_not_in_force_withholds_the_diff(project, encrypted, spoil):
    project.write({"secrets.env": NEWER})
    subprocess.run(sh(spoil), cwd=project.root, check=True)
    view, change = attempt(project.root, base=encrypted)
    assert "secrets.env" in paths(change, "protected-path")
    assert_unpublished(project, view, "plain-one", "plain-two")


def test_a_filter_that_fails_is_named(project, encrypted):
    project.git("config", "filter.crypt.clean", "cat >&2; false")
    project.write({"secrets.env": NEWER})
    with pytest.raises(evidence.CouldNotMeasure, match=r"`crypt` failed on secrets\.env") as error:
        attempt(project.root, base=encrypted)
    assert "plain-two" not in str(error.value)


def test_a_finding_does_not_quote_an_encrypted_file(project, encrypted):
    project.write({".gitattributes": "tests/* filter=crypt\n*.env filter=crypt\n"})
    project.write({"tests/test_a.py": "def test_plain_name():\n    assert 1 == 1\n"})
    base = project.commit()
    project.write({"tests/test_a.py": "x = 1\n"})
    view, change = attempt(project.root, base=base)
    assert paths(change, "test-weakened") == {"tests/test_a.py"}
    assert_unpublished(project, view, "plain_name")


def test_neither_an_advisory_nor_a_changed_value_quotes_one(project, encrypted, monkeypatch):
    quoted = dict.fromkeys(("test", "old", "new"), "plain-one")
    found = (
        Advisory(Rule.TEST_EDITED, "plain-one", "secrets.env"),
        Finding(Rule.TEST_WEAKENED, "plain-one", "secrets.env", **quoted),
    )
    inspect = Guards.inspect
    monkeypatch.setattr(Guards, "inspect", lambda *args: (found, inspect(*args)[1]))
    project.write({"secrets.env": NEWER})
    view, change = attempt(project.root, base=encrypted, strict=True)
    assert paths(change, "test-edited") == paths(change, "test-weakened") == {"secrets.env"}
    assert_unpublished(project, view, "plain-one")


def test_naming_a_filter_hides_no_committed_text(project, encrypted):
    project.write({"src/.gitattributes": "a.txt filter=nothing\n", "src/a.txt": "readable\n"})
    project.git("add", "src")
    project.git("commit", "-qm", "hide")
    view, _ = attempt(project.root, base=encrypted)
    assert "\n+readable\n" in diff_of(view)
    assert any("src/a.txt is under the git filter" in line for line in view.run.limitations)


@pytest.mark.parametrize(
    ("index", "isolation"),
    [("--sparse-index", "sandbox"), ("--sparse-index", "copy"), ("--no-sparse-index", "copy")],
    indirect=["isolation"],
)
def test_files_outside_a_sparse_checkout_are_still_there(project, isolation, index):
    project.write(FILES | {f"far/{name}.txt": "1\n" for name in ("same", "edited", "gone")})
    base = project.commit()
    project.write({"far/edited.txt": "2\n", "far/added.txt": "3\n", "src/a.txt": "new\n"})
    project.git("rm", "-q", "far/gone.txt")
    project.commit()
    project.git("sparse-checkout", "set", index, "src", ".evidence")
    view, change = attempt(project.root, base=base, isolation=isolation)
    assert view.run.status == "passed"
    assert change.writes == ("far/added.txt", "far/edited.txt", "far/gone.txt", "src/a.txt")
    assert "\n-1\n+2\n" in diff_of(view)
    accept(project)
    assert gate(project, base).tree
    assert gate(clone_of(project), base).tree
