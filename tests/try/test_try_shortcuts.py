"""Where work is saved on large trees, nothing may be missed for it."""

import os
import shutil

import pytest
from trying import FILES, attempt

from evidence.kinds.change import consistency
from evidence.model.changes import Change, Node
from evidence.tree.hashing import stamp
from evidence.tree.inventory import FileEntry, Inventory
from evidence.tree.listing import Exclusions
from evidence.tree.snapshot import Snapshot
from evidence.workspace import copy
from evidence.workspace.layer import SourceFolder


def test_verify_judges_the_tree_that_was_parsed_not_the_one_guessed(project, tmp_path):
    project.write(FILES)
    attempt(project.root, "echo x > notes.txt")
    applied = shutil.copytree(project.root, tmp_path / "applied", symlinks=True)
    (applied / "notes.txt").write_text("x\n")
    project.evidence("verify", "--tree", ".", "--tree", applied)
    refused = project.evidence("verify", "--tree", applied, "--tree", ".", code=1)
    assert "changed: notes.txt" in refused.stderr
    assert "is not a folder" in project.evidence("verify", "--tree", "nowhere", code=2).stderr


def test_one_copy_serves_the_change_and_its_controls(project, monkeypatch):
    project.write(FILES)
    made, make = [], copy.CopyLayer.__init__
    monkeypatch.setattr(copy.CopyLayer, "__init__", lambda *args: made.append(make(*args)))
    view, _ = attempt(project.root, "echo x > notes.txt")
    assert (view.run.status, len(made)) == ("passed", 1)


def test_a_thorough_look_finds_bytes_that_changed_under_the_same_status(project, tmp_path):
    project.write(FILES)
    folder = tmp_path / "layer"
    layer = copy.CopyLayer(
        SourceFolder(Snapshot(project.root, Exclusions())), str(folder), str(folder)
    )
    (folder / "notes.txt").write_text("m\n")
    layer._stamps["notes.txt"] = stamp(os.lstat(folder / "notes.txt"))
    assert layer.touched(thorough=False) == {}
    assert layer.touched(thorough=True) == {"notes.txt": os.lstat(folder / "notes.txt")}


@pytest.mark.parametrize("also", [None, "a", "b.c", "bxc", "b.cd", "z"])
def test_no_row_that_differs_is_left_out_of_a_comparison(also):
    old, new = Node("file", 0o644, 1, "0" * 64), Node("file", 0o644, 1, "1" * 64)
    before = Inventory(dict.fromkeys(["a", "b.c", "bxc", "b.cd"], FileEntry.of(old)))
    after = before.changed_by(Change(path, old, new) for path in {"b.c", also or "b.c"})
    states = [before.data, after.data]
    was, now = consistency._rows_that_matter(states, [Change("b.c", old, new)])
    differing = {key for key in was | now if was.get(key) != now.get(key)}
    assert differing >= {b'{"path":"%b"' % path.encode() for path in ("b.c", also or "b.c")}
    assert (len(now) == 1) == (also in (None, "b.c"))
