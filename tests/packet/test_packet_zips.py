import contextlib
import os
import shutil
import stat
import zipfile

import pytest
from packet_parts import DIFF, parts, read, refusal, write

from evidence.kinds import KINDS
from evidence.model.errors import Refused
from evidence.packet.reading import peek_id, read_packet
from evidence.packet.writing import zip_packet

DECISIONS = {f"decisions/{'a' * 64}.json": b"not checked here"}


def zipped(folder, more=(), top="", method=zipfile.ZIP_DEFLATED):
    """As an artifact upload makes it: without modes or dotfiles."""
    path = folder.parent / "packet.zip"
    files = {top + str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("[!.]*.*")}
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, data in [*files.items(), *more]:
            archive.writestr(name, data)
        for entry in archive.infolist()[: len(files)]:
            entry.external_attr = entry.create_system = 0
    return path


@pytest.mark.parametrize("top", ["", "./", "a packet/", "build/latest/"])
def test_a_zip_without_modes_verifies(folder, top):
    assert read(zipped(folder, top=top)).records == read(folder).records


def test_a_zip_with_entries_for_folders_verifies(folder, tmp_path):
    shutil.make_archive(tmp_path / "p", "zip", folder.parent, folder.name)
    assert read(tmp_path / "p.zip").id == peek_id(tmp_path / "p.zip") == peek_id(folder)


def test_our_zip_is_reproducible_and_carries_decisions(folder, tmp_path):
    first, second = tmp_path / "first.zip", tmp_path / "second.zip"
    zip_packet(read(folder), first, DECISIONS)
    packet = read(first)
    assert packet.decisions == DECISIONS
    assert set(packet.names) == set(parts())
    zip_packet(packet, second, packet.decisions)
    assert first.read_bytes() == second.read_bytes()
    with zipfile.ZipFile(first) as archive:
        assert {entry.date_time[0] for entry in archive.infolist()} == {1980}


def test_a_failed_zip_leaves_the_old_one(folder, tmp_path):
    packet = read(folder)
    zip_packet(packet, tmp_path / "p.zip")
    (folder / DIFF).unlink()
    with pytest.raises(Refused, match="missing"):
        zip_packet(packet, tmp_path / "p.zip")
    assert read(tmp_path / "p.zip").id == packet.id
    assert sorted(os.listdir(tmp_path)) == ["out", "p.zip"]


def test_a_bomb_is_refused_but_our_zip_of_the_same_files_is_not(tmp_path, key):
    folder = write(tmp_path, key, parts() | {"big.log": bytes(20 << 20)})
    with pytest.raises(Refused, match="would inflate"):
        read_packet(zipped(folder), KINDS, lambda _: pytest.fail("the envelope was read"))
    zip_packet(read(folder), tmp_path / "ours.zip")
    assert len(read(tmp_path / "ours.zip").read("big.log")) == 20 << 20


def test_changed_missing_and_extra_files_are_named(folder):
    (folder / "report.md").write_bytes(b"x")
    (folder / DIFF).unlink()
    path = zipped(folder, [("top/decisions/note.txt", b""), (DIFF, b"diff\n")], top="top/")
    assert refusal(path).splitlines()[1:-1] == [
        f"extra: ../{DIFF}",
        "extra: decisions/note.txt",
        "changed: report.md",
        f"missing: {DIFF}",
    ]


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize(
    ("name", "cause"),
    [("../x", "unsafe"), ("/x", "unsafe"), ("../x/", "unsafe"), ("run.json", "twice: run.json")],
)
def test_an_unsafe_entry_is_refused(folder, name, cause):
    assert cause in refusal(zipped(folder, [(name, b"")]))


def test_a_link_is_refused(folder):
    (folder / DIFF).unlink()
    link = zipfile.ZipInfo(DIFF)
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    assert f"not a regular file: {DIFF}" in refusal(zipped(folder, [(link, b"diff\n")]))


def test_a_method_that_cannot_be_bounded_is_refused(folder):
    assert "neither stored nor deflated" in refusal(zipped(folder, method=zipfile.ZIP_BZIP2))


def test_damaged_content_is_named(folder):
    path = zipped(folder, method=zipfile.ZIP_STORED)
    path.write_bytes(path.read_bytes().replace(b"# Report", b"# Rep0rt"))
    assert "changed: report.md" in refusal(path)


def test_a_damaged_zip_is_refused_or_gives_the_same_files(folder, tmp_path):
    good, path, files = read(folder), tmp_path / "p.zip", parts()
    zip_packet(good, path)
    data = path.read_bytes()
    for place in [*range(0, len(data), 23), *range(len(data) - 120, len(data))]:
        path.write_bytes(data[:place] + bytes([data[place] ^ 0x81]) + data[place + 1 :])
        with contextlib.suppress(Refused):
            packet, _ = read_packet(path, KINDS, lambda _: None)
            assert packet.envelope == good.envelope
            assert {name: packet.read(name) for name in packet.names} == files
