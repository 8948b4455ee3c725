"""`audit` and `verify` say the same of one packet, whenever its keys were retired."""

import shutil

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import evidence

LONG_AGO = "2001-01-01T00:00:00Z"


def retire(site, name, when):
    with pytest.MonkeyPatch.context() as patch:
        if when:
            patch.setattr("evidence.history.signer_edits.now", lambda: when)
        key = site.keys / "second"
        evidence.signers.retire(f"{name}@example.invalid", key=key, project=site.root)


def verified(packet, **options):
    """Where `verify` says that the review stands, or None if it refuses the packet."""
    try:
        return evidence.verify(packet, **options).view.review
    except evidence.Refused:
        return None


@pytest.fixture(scope="module")
def accepted(promoted_once, tmp_path_factory):
    """A branch with a newly accepted packet, and that packet's id."""
    branch = promoted_once.copy(tmp_path_factory.mktemp("retired") / "branch")
    id = branch.run().id
    branch.review()
    evidence.archive(id, to=branch.root.parent / "early.zip", project=branch.root)
    return branch, id


@settings(max_examples=2, deadline=None, derandomize=True)
@given(
    names=st.sampled_from([("runner",), ("first",), ("runner", "first")]),
    seen=st.booleans(),
    when=st.sampled_from([None, LONG_AGO]),
    dated=st.booleans(),
)
@example(names=("runner",), seen=False, when=LONG_AGO, dated=True)
@example(names=("runner",), seen=False, when=LONG_AGO, dated=False)
@example(names=("first",), seen=True, when=None, dated=True)
def test_audit_and_verify_agree(
    promoted_once, accepted, tmp_path_factory, names, seen, when, dated
):
    """`seen`: the retirement follows the acceptance. `dated`: the signers have `valid-before`."""
    (branch, id), folder = accepted, tmp_path_factory.mktemp("case")
    site = (branch if seen else promoted_once).copy(folder / "site")
    for name in names:
        retire(site, name, when)
    for part in ("ledger", "archive"):
        shutil.copytree(branch.store / part, site.store / part, dirs_exist_ok=True)
    signers = (site if dated else branch).store / "allowed_signers"
    late = evidence.archive(id, to=folder / "late.zip", project=site.root).archive

    refused = "runner" in names and not seen and when is not None
    state = None if refused else "accepted" if seen else "review_required"
    assert verified(id, project=site.root, signers=signers) == state
    store, file = site.audit(signers=signers), f"archive/{id}.zip"
    # A void acceptance is relied on by nobody, so its packet is only noted.
    assert store.passed == (not refused or "first" in names)
    remarked = file in {remark.file for remark in (*store.problems, *store.notes)}
    assert remarked == ("runner" in names and not seen)

    # The late zip holds the retirement. For the early one, only the project knows of it.
    for zip, place in ((late, folder), (branch.root.parent / "early.zip", site.root)):
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(place)
            audit, said = evidence.audit(zip, signers=signers), verified(zip, signers=signers)
        assert (audit.passed, audit.review) == (said is not None, said)
        assert said == state
        assert bool(audit.notes or audit.problems) == (not seen)


def test_withdrawing_the_acceptance_of_a_refused_packet_mends_the_audit(site, accepted):
    branch, id = accepted
    retire(site, "runner", LONG_AGO)
    for part in ("ledger", "archive"):
        shutil.copytree(branch.store / part, site.store / part, dirs_exist_ok=True)
    assert "was retired" in site.problems()[f"archive/{id}.zip"]
    site.review(id, "reject", notes="Its key was retired.")
    assert site.audit().passed


def test_many_zips_at_once(site, accepted):
    good, bad = (site.root / name for name in ("good.zip", "bad.zip"))
    shutil.copyfile(accepted[0].root.parent / "early.zip", good)
    bad.write_bytes(good.read_bytes()[:-200])
    result = site.json("audit", bad, good, code=1)
    assert (result["passed"], [one["passed"] for one in result["audits"]]) == (False, [False, True])
    assert "1 of 2 audits failed: bad.zip" in site.evidence("audit", good, bad, code=1).stdout
    assert "2 audits passed" in site.evidence("audit", good, good).stdout
