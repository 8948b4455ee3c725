import json
import shutil
import struct
import zipfile

import pytest
from capping import MIB

import evidence
from evidence.model import limits
from evidence.model.errors import InvalidInput, Refused
from evidence.packet import layout

REPORT = "build/latest/report.md"


@pytest.fixture
def view(site):
    return site.run()


@pytest.fixture
def kept(site, view):
    """The archived zip of a promoted packet."""
    site.promote(view)
    return site.root / f".evidence/archive/{view.id}.zip"


def test_large_files_in_a_packet_are_never_read(site, view):
    assert site.capped("verify").returncode == 0
    for number in range(16):
        site.swell(f"build/latest/{number}.log", layout.MAX_FILE_BYTES)
    site.refuses("more than 16,384 MiB in all", "verify", code=1)
    site.swell(REPORT, layout.MAX_FILE_BYTES + 1)
    site.refuses("a file of more than 1,024 MiB", "verify", code=1)
    site.swell("build/latest/envelope.json", layout.MAX_ENVELOPE_BYTES + 1)
    site.refuses("larger than the limit of 256 MiB", "verify", code=1)


def test_an_envelope_is_not_parsed_into_millions_of_values(site, view):
    site.write({"build/latest/envelope.json": "[" + "[]," * 10**7 + "[]]"})
    site.refuses("more than a payload and a signature", "verify", code=1)


def test_the_largest_packet_that_is_written_can_be_read_everywhere(site, view):
    files = [path for path in view.packet.rglob("*") if path.is_file()]
    site.refuses("past the limit", "run", lowered=f"layout.MAX_FILES = {len(files) - 1}", code=3)
    site.refuses("past the limit", "show", lowered=f"layout.MAX_FILES = {len(files) - 1}", code=1)
    lowered = f"layout.MAX_FILES = {len(files)}"
    for words in ("run", "archive --to p.zip", "verify p.zip", "review --decision accept", "audit"):
        done = site.capped(*words.split(), lowered=lowered)
        assert done.returncode == 0, done.stdout + done.stderr
    site.refuses("With its ledger entries", "archive", "--to", "q.zip", lowered=lowered, code=1)
    assert not (site.root / "q.zip").exists()


def test_a_run_ends_as_soon_as_its_packet_is_too_large(site):
    last = {"id": "z", "command": ["touch", str(site.root / "ran")]}
    site.suite("s", [{"id": "a", "command": ["seq", "200000"]}, last], kind="command")
    site.refuses("1 MiB in all", "run", lowered=f"layout.MAX_BYTES = {MIB}", code=3)
    assert not (site.root / "ran").exists()


def test_a_huge_zip_is_not_hashed(site, kept):
    site.swell(kept, 10 * layout.MAX_ZIP_BYTES)
    site.refuses("larger than the limit of 17,408 MiB", "verify", kept, code=1)
    done = site.capped("audit")
    assert done.returncode == 1 and "17,408" in done.stdout


def test_a_zip_bomb_is_not_inflated(site, kept):
    with zipfile.ZipFile(kept, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("bomb", bytes(40 * MIB))
    site.refuses("would inflate to", "verify", kept, code=1)


def test_a_file_that_inflates_past_its_stated_size_is_cut_off(site, view):
    path = shutil.make_archive(site.root / "p", "zip", view.packet, "suites")
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open("envelope.json", "w") as file:
            for _ in range(200):
                file.write(bytes(MIB))
        archive.getinfo("envelope.json").file_size = 1000
    done = site.capped("verify", path, mib=128)
    assert done.returncode == 1 and "damaged" in done.stderr, done.stderr


def test_a_zips_directory_is_counted_before_it_is_parsed(site):
    def end(size):
        return struct.pack("<4s4H2LH", b"PK\5\6", 0, 0, 1, 1, size, 0, 0)

    directory = (b"PK\1\2" + bytes(42)) * (2 * layout.MAX_FILES + 1)
    site.write({"p.zip": directory + end(len(directory))})
    site.refuses("more than 500,000 files", "verify", "p.zip", code=1)
    site.swell("p.zip", 4000 * MIB)
    with open(site.root / "p.zip", "ab") as file:
        file.write(end(4000 * MIB))
    site.refuses("a directory of 4,000 MiB", "verify", "p.zip", code=1)


def test_unsigned_entries_in_a_zip_are_bounded(site, kept):
    with zipfile.ZipFile(kept, "a") as archive:
        archive.writestr(f"decisions/{'0' * 64}.json", bytes(limits.ENTRY.most + 1))
    site.refuses("too many bytes of ledger entries", "verify", kept, code=1)


@pytest.mark.parametrize(
    ("pattern", "limit"), [("ledger/promotion-*", "16 MiB"), ("baselines/*", "256 MiB")]
)
def test_a_huge_file_in_the_store_is_never_read(site, kept, pattern, limit):
    [path] = site.root.glob(f".evidence/{pattern}")
    site.swell(path, 4000 * MIB)
    site.refuses(f"larger than the limit of {limit}", "run", code=1)
    done = site.capped("audit", "--json")
    said = [p["message"] for p in json.loads(done.stdout)["problems"] if path.name in p["file"]]
    assert (done.returncode, said) == (1, [f"It is larger than the limit of {limit}."])


def test_nothing_is_stored_that_could_not_be_read(site, view, monkeypatch):
    with pytest.raises(InvalidInput, match="limit of 16 MiB"):
        evidence.review(decision="defer", notes="x" * limits.ENTRY.most, project=site.root)
    evidence.review(decision="accept", project=site.root)
    with monkeypatch.context() as lowered:
        lowered.setattr(limits, "BASELINE", limits.Size(10, ""))
        with pytest.raises(Refused, match="baseline of `s` would be larger"):
            evidence.promote(project=site.root)
    site.refuses("limit of 1 entries", "promote", lowered="limits.LEDGER_ENTRIES = 1", code=1)
    audited = evidence.audit(site.root)
    assert (audited.passed, audited.entries, audited.notes) == (True, 1, ())
    for command in ("run", "audit"):
        site.refuses("limit of 0 entries", command, lowered="limits.LEDGER_ENTRIES = 0", code=1)
