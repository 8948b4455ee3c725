import hashlib
import tomllib

import pytest
from support import one, paths, verdict

import evidence

STALE = "0" * 64


@pytest.fixture
def pinned(project):
    """The fixture's folder, pinned as a tree, beside a pinned file."""
    fixture = project.change([{"id": "s"}], command=["true"])
    project.write({"scenarios/demo/data.txt": "data\n"})
    with (fixture.parent / "suite.toml").open("a") as file:
        file.write(f'\n[pins]\n# why\nfixture = "{STALE}"  # the tree\n"data.txt" = "{STALE}"\n')
    evidence.pin(project=project.root)
    return fixture


def test_pin_rewrites_the_digests_and_nothing_else(project, pinned):
    suite = pinned.parent / "suite.toml"
    old = suite.read_text()
    before = tomllib.loads(old)["pins"]["data.txt"]
    assert before == hashlib.sha256(b"data\n").hexdigest()
    assert "# why\n" in old
    assert "  # the tree\n" in old

    (pinned.parent / "data.txt").write_text("new\n")
    assert project.run().run.status == "failed"
    assert "data.txt" in project.evidence("pin").stdout
    assert suite.read_text() == old.replace(before, hashlib.sha256(b"new\n").hexdigest())
    assert project.run().run.status == "passed"


def test_pin_keeps_windows_line_ends(project, pinned):
    suite = pinned.parent / "suite.toml"
    wanted = suite.read_bytes().replace(b"\n", b"\r\n")
    suite.write_bytes(wanted.replace(hashlib.sha256(b"data\n").hexdigest().encode(), b"0" * 64))
    evidence.pin(project=project.root)
    assert suite.read_bytes() == wanted


SPOILS = {
    "byte": (lambda root: (root / "src/a.txt").write_text("b\n"), "fixture"),
    "added": (lambda root: (root / "src/b.txt").touch(), "fixture"),
    "renamed": (lambda root: (root / "src/a.txt").rename(root / "src/b.txt"), "fixture"),
    "exec_bit": (lambda root: (root / "src/a.txt").chmod(0o755), "fixture"),
    "file_gone": (lambda root: (root.parent / "data.txt").unlink(), "data.txt"),
}


@pytest.mark.parametrize(("spoil", "pin"), SPOILS.values(), ids=SPOILS)
def test_a_changed_input_is_stale_and_nothing_runs(project, pinned, spoil, pin):
    spoil(pinned)
    found = one(project.run(), "s")
    assert (verdict(found), found.executed) == (("stale-hash", "pin-mismatch"), False)
    [path] = paths(found, "pin-mismatch")
    assert path.endswith(pin)


def test_a_pin_survives_what_differs_between_clones(project, pinned):
    (pinned / "src/a.txt").chmod(0o600)
    project.commit()
    project.write({"scenarios/demo/fixture/src/__pycache__/a.pyc": "cache"})
    assert project.run().run.status == "passed"


def test_a_commit_pin_wants_that_commit_and_a_clean_checkout(project):
    fixture = project.change([{"id": "s"}], command=["true"])
    checkout = type(project)(fixture)
    project.change([{"id": "s"}], command=["true"], pins={"fixture": checkout.commit()})
    assert verdict(one(project.run(), "s")) == ("clean",)
    checkout.write({"src/a.txt": "b\n"})
    assert verdict(one(project.run(), "s")) == ("stale-hash", "dirty-fixture")
    head = checkout.commit()
    assert verdict(one(project.run(), "s")) == ("stale-hash", "pin-mismatch")
    evidence.pin(project=project.root)
    assert tomllib.loads((fixture.parent / "suite.toml").read_text())["pins"] == {"fixture": head}


@pytest.mark.parametrize("mark", ["--assume-unchanged", "--skip-worktree"])
def test_a_commit_pin_sees_an_edit_that_git_status_hides(project, mark):
    fixture = project.change([{"id": "s"}], command=["true"])
    project.change([{"id": "s"}], command=["true"], pins={"fixture": project.commit()})
    checkout = type(project)(fixture)
    checkout.git("update-index", mark, "src/a.txt")
    assert verdict(one(project.run(), "s")) == ("clean",)
    checkout.write({"src/a.txt": "b\n"})
    found = one(project.run(), "s")
    assert verdict(found) == ("stale-hash", "dirty-fixture")
    assert found.findings[0].message.endswith("hides: src/a.txt")
