"""Trees whose hashing is shared among processes and threads."""

import hashlib
import os
import random
import subprocess
import sys

import pytest

from evidence.api.ahead import being_read
from evidence.model.errors import CouldNotMeasure
from evidence.packet import hashing
from evidence.packet.listing import Exclusions
from evidence.packet.snapshot import Snapshot
from evidence.workspace.layer import delete

SIZES = (0, 1, 4096, hashing.LARGE - 1, hashing.LARGE, 2 * hashing.LARGE + 1)


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setattr(hashing, "FILES_PER_PROCESS", 2)
    monkeypatch.setattr(hashing, "_CORES", 3)
    chance, root = random.Random(0), tmp_path.resolve() / "tree"
    for number, size in enumerate(SIZES * 2):
        path = root / f"é {number % 3}" / f"line\n{number}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(chance.randbytes(size))
    (root / "link").symlink_to("é 0")
    os.mkfifo(root / "pipe")
    return root


@pytest.fixture
def started(monkeypatch):
    """Every process that a test starts."""
    processes = []

    class Noted(subprocess.Popen):
        def __init__(self, *args, **options):
            super().__init__(*args, **options)
            processes.append(self)

    monkeypatch.setattr(subprocess, "Popen", Noted)
    return processes


def test_each_file_gets_its_own_digest(root, started):
    entries = dict(Snapshot(root, Exclusions()).inventory.entries)
    assert [process.returncode for process in started] == [0, 0, 0]
    assert (entries.pop("link").type, entries.pop("pipe").type) == ("symlink", "fifo")
    assert {path: entry.sha256 for path, entry in entries.items()} == {
        str(path.relative_to(root)): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in root.glob("é */*")
    }


def test_an_edit_is_noticed_in_any_share(root):
    snapshot = Snapshot(root, Exclusions())
    assert snapshot.changed() == []
    edited = sorted(path for path in snapshot.inventory.entries if "line" in path)
    for path in edited:
        (root / path).write_bytes(b"edited")
    assert snapshot.changed() == edited


def test_the_share_of_a_failed_process_is_still_read(root, started, monkeypatch):
    wanted = Snapshot(root, Exclusions()).inventory
    monkeypatch.setattr(sys, "executable", "false")
    assert Snapshot(root, Exclusions()).inventory.data == wanted.data
    assert [process.returncode for process in started] == [0, 0, 0, 1, 1, 1]


def test_a_head_start_that_is_not_used_leaves_nothing_running(root, started):
    with being_read(str(root)):
        assert len(started) == 3
    assert None not in [process.returncode for process in started]


def test_a_head_start_with_other_exclusions_is_not_used(root):
    with being_read(str(root)) as begun:
        snapshot = Snapshot(root, Exclusions.of(root, root / "é 1"), begun=begun)
    assert {path.partition("/")[0] for path in snapshot.inventory.entries} == {
        "é 0", "é 2", "link", "pipe"
    }  # fmt: skip


@pytest.mark.parametrize("name", ["é 2/line\n2", "é 2/line\n5"])
def test_an_unreadable_file_is_named(root, name):
    (root / name).chmod(0)
    if os.access(root / name, os.R_OK):
        pytest.skip("root reads every file")
    with pytest.raises(CouldNotMeasure, match=f"{root}/{name} can't be read"):
        Snapshot(root, Exclusions())


def test_many_files_are_deleted_and_no_link_is_followed(root, tmp_path):
    doomed = tmp_path / "doomed"
    for number in range(110):
        folder = doomed / str(number) / "below"
        folder.mkdir(parents=True)
        (folder / "link").symlink_to(root)
        folder.chmod(0)
    before = Snapshot(root, Exclusions())
    delete(str(doomed))
    assert not doomed.exists()
    assert before.changed() == []
