"""One byte changed, one file added or one removed: the audit names the file."""

import random
import shutil
import zipfile
from fnmatch import fnmatch

import pytest

import evidence
from evidence.packet.writing import is_as_written


def stored(site, folder="*"):
    return sorted(site.store.glob(f"{folder}/*"))


def name(site, path):
    return path.relative_to(site.store).as_posix()


def flipped(data, place, bits=1):
    return data[:place] + bytes([data[place] ^ bits]) + data[place + 1 :]


def test_an_untouched_store_passes_wherever_it_is(site, tmp_path):
    bare = shutil.copytree(site.store, tmp_path / "for the auditor")
    for place in (site.root, site.store, bare):
        result = evidence.audit(place)
        assert (result.passed, result.signers_checked, result.notes) == (True, True, ())
        assert (result.entries, result.packets, result.promotions, result.baselines) == (2, 1, 1, 1)


def test_a_changed_byte_is_named(site):
    choose = random.Random(0)
    assert len(stored(site)) == 4
    for path in stored(site):
        data = path.read_bytes()
        for place in (0, 10, len(data) - 1, *choose.sample(range(len(data)), 15)):
            path.write_bytes(flipped(data, place, 1 << choose.randrange(8)))
            assert name(site, path) in site.problems(), place
        path.write_bytes(data)


def test_the_checksum_covers_every_byte_of_a_zip(site):
    [path] = stored(site, "archive")
    data = path.read_bytes()
    assert is_as_written(path)
    with path.open("r+b", buffering=0) as file:
        for place in range(len(data)):
            file.seek(place)
            file.write(bytes([data[place] ^ 1]))
            assert not is_as_written(path), place
            file.seek(place)
            file.write(data[place : place + 1])


def test_a_removed_file_is_named(site):
    heads = site.audit().heads
    for path in stored(site):
        data = path.read_bytes()
        path.unlink()
        assert any(fnmatch(name(site, path), file) for file in site.problems(expect_heads=heads))
        path.write_bytes(data)


def test_all_added_files_are_named_at_once(site):
    added = set()
    for folder in ("ledger", "archive", "baselines"):
        model = stored(site, folder)[0]
        for new in ("x.txt", "0" * 64 + model.suffix):
            added.add(name(site, shutil.copy(model, model.with_name(new))))
        (site.store / folder / f"folder{model.suffix}").mkdir()
        added.add(f"{folder}/folder{model.suffix}")
    assert site.problems().keys() == added


def test_a_file_added_inside_an_archive_is_named(site):
    [path] = stored(site, "archive")
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("more.txt", "x")
    assert "extra: more.txt" in site.problems()[name(site, path)]


def test_a_deleted_last_entry_shows_only_against_the_head(site):
    last = site.review(decision="reject", by="second").decision.entry
    (site.store / site.entry(last)).unlink()
    result = site.audit()
    assert result.passed
    assert site.problems(expect_heads=[last]).keys() == {f"ledger/*-{last}*.json"}
    site.review(by="second")
    assert site.problems(expect_heads=result.heads) == {}


def test_what_a_crash_leaves_is_noted_by_name(site):
    left = ["archive/.partial-1", "ledger/.DS_Store", "build/packet-1/x", "pending/0/demo.json"]
    site.write({f".evidence/{file}": "x" for file in left})
    result = site.audit()
    assert result.passed
    assert {note.file for note in result.notes} == {*left[:2], "build/packet-1", left[3]}


@pytest.mark.parametrize("length", [1, 16])
def test_a_staged_baseline_needs_its_entrys_whole_id(site, length):
    [head], baseline = site.audit().heads, site.store / "baselines/demo.json"
    promoted = baseline.read_bytes()
    site.write({f".evidence/pending/{head[:length]}/demo.json": "x"})
    assert site.audit().passed
    site.review(by="second")
    assert baseline.read_bytes() == promoted


def test_nothing_passes_on_nothing(site, tmp_path):
    for folder in ("ledger", "archive", "baselines"):
        shutil.rmtree(site.store / folder)
    assert site.problems().keys() == {"ledger"}
    (tmp_path / "empty").mkdir()
    assert not evidence.audit(tmp_path / "empty").passed


def test_keys_are_held_to_the_auditors_signers(site, tmp_path):
    lines = (site.store / "allowed_signers").read_text().splitlines(keepends=True)
    (tmp_path / "signers").write_text(lines[0] + lines[2])
    problems = site.problems(signers=tmp_path / "signers")
    assert all("not listed" in problems[name(site, path)] for path in stored(site, "ledger"))


def test_bad_arguments_are_refused(site):
    with pytest.raises(evidence.InvalidInput, match="not a digest"):
        site.audit(expect_heads=[""])
    with pytest.raises(evidence.InvalidInput, match="nothing to audit"):
        evidence.audit(site.root / "nowhere")


def test_the_command_prints_heads_and_problems(site):
    [head] = site.json("audit")["heads"]
    (site.store / "baselines/demo.json").write_text("{}")
    said = site.evidence("audit", "--expect-head", head, code=1).stdout
    for words in (head, "baselines/demo.json", "was edited", "deleted last entry", "failed"):
        assert words in said
