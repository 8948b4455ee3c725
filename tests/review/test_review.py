import json
import shutil
import zipfile

import pytest
from reviewing import STRAY

import evidence
from evidence.model.errors import EvidenceError, InvalidInput


def test_defer_then_accept_then_promote_through_the_command(site):
    first = site.json("run")
    assert first["review"] == "review_required"
    site.evidence("review", "--decision", "defer")
    assert "deferred" in site.evidence("promote", code=1).stderr
    assert not (site.store / "baselines").exists()
    site.evidence("review", "--decision", "accept")
    site.evidence("promote")
    view = site.show()
    assert (view.review, view.trust, view.self_reviewed) == ("promoted", "unlisted", True)

    second = site.run()
    assert second.run.results_digest == first["results_digest"]
    assert second.review == "review_required"
    [scenario] = [record for record in second.records if record.is_scenario]
    assert scenario.baseline == scenario.observation()
    baseline = json.loads((site.store / "baselines/s.json").read_bytes())
    assert (baseline["packet"], list(baseline["scenarios"])) == (first["id"], ["a"])
    assert (site.store / ".gitattributes").read_text() == "* -text\n"


def test_the_latest_decision_counts_and_another_key_cannot_lift_a_hold(site):
    site.run()
    site.refuses("0 of the 1 approval", site.promote)
    assert site.review("accept").view.review == "accepted"
    assert site.review("defer").view.review == "deferred"
    site.refuses("is deferred", site.promote)
    assert site.review("accept", key=site.key("other")).view.review == "deferred"
    assert site.review("reject").view.review == "rejected"
    site.refuses("is rejected", site.promote)
    assert site.review("accept").view.approvals == 2


def test_a_failed_packet_needs_notes_and_a_waiver_for_each_record(site):
    site.scenarios("a", "b1", "b2", b1=STRAY, b2=STRAY)
    site.run()
    site.refuses("s/b1, s/b2", site.review, notes="known")
    site.refuses("waived: s/b2", site.review, notes="known", waive=["s/b1"])
    site.refuses("needs notes", site.review, notes=" ", waive=["s/b*"])
    site.refuses("`s/a` matches no", site.review, notes="n", waive=["*", "s/a"], error=InvalidInput)
    site.refuses("only goes with", site.review, "defer", waive=["*"], error=InvalidInput)
    site.refuses("Give accept, defer or reject", site.review, "acept", error=InvalidInput)
    done = site.review(notes="знаю\n<b>", waive=["s/b*"])
    assert (done.decision.waived, done.view.review) == (("s/b1", "s/b2"), "accepted")
    assert site.show().decisions[0].notes == "знаю\n<b>"


def test_an_error_cannot_be_waived_but_can_be_deferred(site):
    site.scenarios("a", "b", b=["no-such-tool-anywhere"])
    site.run()
    site.refuses("can't be waived: s/b .missing-tool", site.review, notes="n", waive=["*"])
    assert site.review("defer").view.review == "deferred"


def test_a_pin_mismatch_cannot_be_waived(site):
    with (site.root / "scenarios/s/suite.toml").open("a") as suite:
        suite.write(f'\n[pins]\nfixture = "{"1" * 64}"\n')
    site.run()
    site.refuses("can't be waived: s/a .pin-mismatch", site.review, notes="n", waive=["*"])


def test_an_edited_packet_is_refused_by_every_command(site):
    report = site.run().packet / "report.md"
    assert evidence.verify(project=site.root).files > 3
    site.review()
    report.chmod(0o644)
    report.write_bytes(report.read_bytes() + b" ")
    for action in (site.show, site.review, site.promote):
        site.refuses("report.md", action)
    site.refuses("report.md", evidence.verify, project=site.root)


def test_a_packet_is_found_by_path_or_prefix_and_outlives_the_build_folder(site):
    view = site.run()
    assert site.show(view.id[:8]).packet == view.packet
    archive = site.review(packet=view.packet).archive
    assert site.show(view.id[:8].upper()).id == view.id
    shutil.rmtree(site.root / "build")
    site.refuses("no latest packet", site.show, error=InvalidInput)
    site.refuses("No packet", site.show, "f" * 20, error=InvalidInput)
    assert site.show(archive).review == "accepted"
    assert site.promote(view.id[:8]).view.review == "promoted"


def test_a_review_mends_a_damaged_archive_with_the_same_bytes(site):
    site.run()
    archive = site.review("defer").archive
    whole = archive.read_bytes()
    archive.write_bytes(whole[:100])
    assert site.review("accept").archive.read_bytes() == whole


def test_an_archive_that_holds_another_packet_is_refused(site):
    first = site.run()
    one = site.review().archive
    site.run()
    shutil.copy(site.review().archive, one)
    shutil.rmtree(site.root / "build")
    site.refuses("holds another packet", site.promote, first.id[:12])


def test_nothing_verifies_on_an_empty_archive(site):
    (site.store / "archive").mkdir(parents=True)
    empty = site.root / "empty.zip"
    zipfile.ZipFile(empty, "w").close()
    for packet in (None, "abcdef", empty, site.store / "archive"):
        with pytest.raises(EvidenceError):
            evidence.verify(packet, project=site.root)


def test_listed_signers_count_by_person_and_role(site):
    runner, own, one, two, other, stranger = map(site.key, ["r", "r2", "k1", "k2", "k3", "k4"])
    site.contract("approvals = 2")
    site.allow(
        ("ci", "run", runner),
        ("ci", "review", own),
        ("first", "review", one),
        ("first", "review", two),
        ("second", "review", other),
    )
    view = site.run(key=runner)
    assert (view.trust, view.signer, view.self_reviewed) == ("listed", "ci", False)
    site.refuses("not listed", site.review, key=stranger)
    site.refuses("not listed", site.review, key=runner)
    site.refuses("ran this packet", site.review, key=own)
    site.review(key=one)
    assert site.review(key=two).view.approvals == 1
    site.refuses("1 of the 2 approvals", site.promote, key=one)
    site.review(key=other)
    site.refuses("not listed", site.promote, key=stranger)
    site.promote(key=one)

    assert site.run(key=stranger).trust == "unlisted"
    site.refuses("not listed", evidence.verify, project=site.root)
    site.refuses("not listed for `evidence-run`", site.review, key=one)
    site.allow(("second", "review", other))
    site.refuses("not listed", site.run)


def test_a_file_of_signers_is_read_as_users_save_it(site):
    key = site.key("runner")
    site.run(key=key)
    public = key.with_suffix(".pub").read_text().strip()
    signers = site.root.parent / "signers"
    verify = {"project": site.root, "signers": signers}
    site.refuses("no file of signers", evidence.verify, error=InvalidInput, **verify)
    signers.write_bytes(f'\ufeff# ci\r\n\r\nçi namespaces="evidence-*" {public}\r\n'.encode())
    assert evidence.verify(**verify).view.signer == "çi"
    for text in ("", f'ci namespaces="evidence-*,!evidence-run" {public}'):
        signers.write_text(text)
        site.refuses("not listed", evidence.verify, **verify)
    signers.write_text(f"\nci {public}")
    site.refuses("signers:2 (is|has) ", evidence.verify, error=InvalidInput, **verify)
