"""Waiving single findings, what `review` says to commit, and `show --signers`."""

import subprocess

import pytest
from attrs import evolve

from evidence import InvalidInput
from evidence.model.findings import Cause, Finding, Outcome, Rule
from evidence.model.records import Record
from evidence.trust.waivers import finding_ids, matching, unwaived

WEAK = Finding(Rule.TEST_WEAKENED, "drops `assert a == 1`", "t.py", 3, test="test_a")
BROKE = Finding(Rule.PROOF_BROKE, "got 1", "t.py", 3, cause=Cause.TEST_BROKE, test="test_a")
QUOTED = Finding(Rule.CHECK_FAILED, "t.py:3: <A at 0x7f01> in /tmp/a1/x; 1 failed in 0.12s")


def failed(*findings, id="a"):
    said = {"outcome": Outcome.FAILED, "expected": Outcome.CLEAN, "passed": False, "executed": True}
    return Record(suite="s", id=id, kind="change", findings=findings, **said)


@pytest.mark.parametrize(
    ("finding", "change", "same"),
    [
        (WEAK, {"line": 30}, True),
        (WEAK, {"message": "drops `assert a == 2`"}, False),
        (WEAK, {"path": "u.py"}, False),
        (WEAK, {"new": "2"}, False),
        (BROKE, {"message": "got 2", "line": 9}, True),
        (BROKE, {"test": "test_b"}, False),
        (QUOTED, {"message": "t.py:9: <A at 0x55aa> in /tmp/b2/x; 1 failed in 3.40s"}, True),
        (QUOTED, {"message": QUOTED.message.replace("1 failed", "2 failed")}, False),
    ],
)
def test_an_id_follows_what_was_found_and_not_where(finding, change, same):
    assert (finding_ids(failed(finding)) == finding_ids(failed(evolve(finding, **change)))) is same


def test_like_findings_have_ids_of_their_own():
    lower = evolve(WEAK, line=8)
    ids = finding_ids(failed(WEAK, lower))
    assert finding_ids(failed(BROKE, lower, WEAK))[1:] == ids[::-1]
    assert len({*ids, *finding_ids(failed(WEAK, id="b"))}) == 3


def test_a_record_is_waived_when_all_its_findings_are():
    record, missed = failed(WEAK, BROKE), failed(id="missed")
    one, two = finding_ids(record)
    assert unwaived([record, missed], [one]) == [record, missed]
    assert unwaived([record, missed], [one, two]) == [missed]
    assert unwaived([record, missed], ["s/a", "s/missed"]) == []
    assert matching([record, missed], [f"[{one.upper()}]", "*/m*"]) == (one, "s/missed")
    with pytest.raises(InvalidInput, match=f"Their findings are {one}"):
        matching([record], ["00000000"])


def test_findings_are_waived_by_the_ids_that_the_views_show(site):
    site.scenarios("a", a=["sh", "-c", "echo x > a.md; echo x > b.md"])
    site.commit()
    packet = site.run().packet
    [record] = [one for one in site.json("show")["records"] if one["id"] == "a"]
    one, two = (finding["id"] for finding in record["findings"])
    views = [(packet / name).read_text() for name in ("report.html", "report.md", "junit.xml")]
    assert all(one in text and two in text for text in [*views, site.evidence("show").stdout])
    site.refuses(f"--waive {two}", site.review, waive=[one], notes="Meant.")

    site.write({"other.txt": "staged\n"})
    site.git("add", "other.txt")
    waivers = ("--waive", one, "--waive", two, "--notes", "Meant.")
    said = site.evidence("review", "--decision", "accept", *waivers).stdout
    subprocess.run(["sh", "-ec", "\n".join(said.splitlines()[-2:])], cwd=site.root, check=True)
    assert site.git("status", "--porcelain") == "A  other.txt"
    assert site.show().review == "accepted"


def test_show_counts_by_the_signers_that_it_is_given(site):
    runner, reviewer = site.key("runner"), site.key("reviewer")
    site.allow(("ci", "run", runner), ("reviewer", "review", reviewer))
    site.run(key=runner)
    site.review(key=reviewer)
    given = (site.store / "allowed_signers").rename(site.root.parent / "signers")
    site.allow(("other", "run", site.key("other")))
    assert (site.show().trust, site.show().review) == ("unlisted", "review_required")
    for options in ((), ("--scenario", "a")):
        shown = site.json("show", "--signers", given, *options)
        assert (shown["signer"], shown["review"]) == ("ci", "accepted")
    site.evidence("show", "--signers", "absent", code=2)
