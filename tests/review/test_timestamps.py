"""`--timestamp` on `review` and `promote`, and `audit --timestamp-root`, with a local authority."""

import shutil
import sys
import zipfile

import pytest
from authority import Authority

import evidence
from evidence import CouldNotMeasure, InvalidInput
from evidence.history import timestamps
from evidence.history.ledger import Ledger


@pytest.fixture
def authority(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Authority(tmp_path / "authority") as running:
        yield running


def said(remarks):
    return {remark.file: remark.message for remark in remarks}


def test_a_decision_and_a_promotion_are_stamped_and_audited(site, authority, tmp_path):
    site.run()
    site.review("defer", notes="Later")
    made = site.json("review", "--decision", "accept", "--timestamp", authority.url)
    assert made["timestamp"]["file"] in made["to_commit"]
    assert "Timestamp" in site.evidence("promote", "--timestamp", authority.url).stdout
    first, second = sorted(site.store.glob("timestamps/*.tsr"))
    assert authority.accepts(site.entry(first.stem), first)
    assert authority.accepts(site.entry(second.stem), second)
    assert not authority.accepts(site.entry(first.stem), second)

    assert "2 timestamps not checked" in site.evidence("audit").stdout
    assert {one.time for one in evidence.audit(site.root).timestamps} == {None}
    checked = site.evidence("audit", "--timestamp-root", authority.root).stdout
    assert "2 of 3 ledger entries with a timestamp that verifies" in checked

    zipped, other = tmp_path / "handed.zip", Authority(tmp_path / "other").root
    evidence.archive(to=zipped, project=site.root)
    assert site.show(zipped).review == "promoted"
    with zipfile.ZipFile(zipped) as archive:
        assert archive.read(f"decisions/{first.name}") == first.read_bytes()
    for place in (site.root, zipped):
        audit = evidence.audit(place, timestamp_root=authority.root)
        assert (audit.problems, audit.notes, audit.timestamps_checked) == ((), (), True)
        times = {one.entry: one.time for one in audit.timestamps}
        assert times[made["recorded"]["entry"]] == made["timestamp"]["time"]
        problems = evidence.audit(place, timestamp_root=other).problems
        assert ["does not verify" in problem.message for problem in problems] == [True, True]

    first.unlink()
    with pytest.raises(InvalidInput, match="would leave out"):
        evidence.archive(zipped, to=tmp_path / "again.zip", project=site.root)


def test_a_spoiled_timestamp_fails_the_audit(site, authority):
    site.run()
    stamp = site.review(timestamp=authority.url).timestamp
    good, name = stamp.file.read_bytes(), f"timestamps/{stamp.file.name}"
    year = stamp.time[:10].replace("-", "").encode()
    for spoiled, why in (
        (good.replace(year, b"1999" + year[4:], 1), "does not verify"),
        (good[:-1] + bytes([good[-1] ^ 1]), "does not verify"),
        (good + b"rider", "not a timestamp of its entry"),
        (timestamps.stamp(authority.url, b"other").response, "not a timestamp of its entry"),
        (b"", "not a timestamp of its entry"),
        (bytes(65 << 10), "limit of 64 KiB"),
    ):
        stamp.file.write_bytes(spoiled)
        assert why in said(evidence.audit(site.root, timestamp_root=authority.root).problems)[name]
    stamp.file.write_bytes(good)
    shutil.copy(stamp.file, stamp.file.with_stem("0" * 64))
    [problem] = evidence.audit(site.root).problems
    assert "is missing" in problem.message


def test_a_false_claim_of_time_is_named(site, authority, monkeypatch):
    site.run()
    monkeypatch.setattr("evidence.api.review.now", lambda: "2001-01-01T00:00:00Z")
    site.review(timestamp=authority.url)
    [note] = evidence.audit(site.root, timestamp_root=authority.root).notes
    assert "claims 2001-01-01T00:00:00Z, but the authority saw it at" in note.message


def test_a_failing_authority_leaves_the_store_as_it_was(site, authority):
    site.run()
    earlier = timestamps.stamp(authority.url, b"other").response
    for why, answer in {
        "HTTP status 503": lambda query: 503,
        "did not answer with": lambda query: b"<html>",
        "more than a timestamp": lambda query: bytes(65 << 10),
        "another request": lambda query: earlier,
        "refused: Message digest": lambda query: authority.reply(query, digests="sha512"),
    }.items():
        authority.answer = answer
        site.refuses(why, site.review, timestamp=authority.url, error=CouldNotMeasure)
    site.review()
    site.refuses("refused", site.promote, timestamp=authority.url, error=CouldNotMeasure)
    assert site.promote().timestamp is None


def test_an_entry_that_is_not_written_leaves_no_timestamp(site, authority, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    site.run()
    monkeypatch.setattr(Ledger, "add", interrupt)
    with pytest.raises(KeyboardInterrupt):
        site.review(timestamp=authority.url)
    assert not list(site.store.rglob("*.tsr"))


@pytest.mark.parametrize("url", ["", "tsa", "file:///x", "http://", "http://a:secret@127.0.0.1"])
def test_a_bad_address_is_refused_first(site, url):
    for action in (site.review, site.promote):
        with pytest.raises(InvalidInput, match="--timestamp takes") as caught:
            action(timestamp=url)
        assert "secret" not in str(caught.value)


def test_a_root_is_read_as_users_save_it(authority, tmp_path):
    pem, file = authority.root.read_bytes(), tmp_path / "root.pem"
    file.write_bytes(b"\xef\xbb\xbf" + pem.replace(b"\n", b"\r\n"))
    assert timestamps.read_roots(file) == timestamps.read_roots(authority.root)
    for wrong in (authority.folder / "signer.key", tmp_path / "absent", tmp_path):
        with pytest.raises(InvalidInput, match="root certificate, in PEM"):
            timestamps.read_roots(wrong)


def test_without_the_extra_it_is_named(site, authority, monkeypatch):
    monkeypatch.setitem(sys.modules, "rfc3161_client", None)
    with pytest.raises(CouldNotMeasure, match=r"evidence-packets\[timestamp\]"):
        site.review(timestamp=authority.url)


def test_the_timestamp_of_an_attestation_is_audited(site, authority):
    site.run()
    file, key = site.root.parent / "attestation.json", authority.folder / "signer.key"
    evidence.attest(key=key, to=file, timestamp=authority.url, project=site.root)
    shown = site.evidence("audit", file, "--timestamp-root", authority.root).stdout
    assert "only its timestamp" in shown and "it existed at" in shown
    with pytest.raises(InvalidInput, match="--timestamp-root"):
        evidence.audit(file)
    file.write_bytes(file.read_bytes() + b" ")
    [problem] = evidence.audit(file, timestamp_root=authority.root).problems
    assert "not a timestamp of its attestation" in problem.message
