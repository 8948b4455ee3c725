import os
import re

import pytest
from reviewing import Reviewing
from teams import baseline_packet, force_decision, force_promotion, force_retirement, make_key

import evidence
from evidence.history.entries import body_of
from evidence.packet.envelope import Envelope


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    return {name: make_key(folder / name) for name in ("ci", "lead", "peer", "spare")}


@pytest.fixture
def team(site, keys):
    site.allow(("ci", "run", keys["ci"]), *((n, "review", keys[n]) for n in ("lead", "peer")))
    return site


def advance(site, keys, reviewer="peer"):
    view = site.run(key=keys["ci"])
    site.review(key=keys[reviewer])
    site.promote(key=keys[reviewer])
    return view


def drop_valid_before(site):
    path = site.store / "allowed_signers"
    text, count = re.subn(r',valid-before="\d{14}Z"', "", path.read_text())
    assert count
    path.write_text(text)


def test_a_key_counts_in_its_role_and_for_its_packet(team, keys):
    first, second = team.run(key=keys["ci"]), team.run(key=keys["ci"])
    for name in ("ci", "spare"):
        team.refuses("not listed for `evidence-review`", team.review, key=keys[name])
        force_decision(team, keys[name], second)
    approval = team.review(packet=first.packet, key=keys["peer"]).decision.entry
    team.refuses("0 of the 1", team.promote, second.packet, key=keys["peer"])
    force_promotion(team, keys["peer"], second, [approval])
    team.refuses("gave 0 of the 1", baseline_packet, team)


def test_approvals_are_counted_by_person(site, keys):
    site.contract("approvals = 2")
    view = site.run(key=keys["ci"])
    for name in ("lead", "peer"):
        force_decision(site, keys[name], view)

    def approvals(*rows):
        site.allow(("ci", "run", keys["ci"]), *((who, "review", keys[key]) for who, key in rows))
        return site.show().approvals

    assert approvals(("a", "lead"), ("b", "peer")) == 2
    assert approvals(("a", "lead"), ("b", "lead")) == 1
    assert approvals(("a", "lead"), ("a", "peer")) == 1
    assert approvals(("ci", "lead")) == 0


def test_an_unlisted_promotion_moves_nothing_whatever_signers_it_records(team, keys):
    good = advance(team, keys)
    view = team.run(key=keys["ci"])
    force_promotion(team, keys["spare"], view, [team.review(key=keys["peer"]).decision.entry])
    team.refuses("doesn't count.* not listed", team.run)
    assert team.show().review == "accepted"
    assert team.promote(good.packet).baselines[0].action == "restored"
    assert baseline_packet(team) == good.id


def test_a_retired_reviewers_past_stands_and_a_backdated_review_does_not(team, keys):
    old = advance(team, keys)
    evidence.signers.retire("peer", key=keys["lead"], project=team.root)
    assert baseline_packet(team) == old.id
    assert "key since retired" in team.evidence("verify", old.packet).stdout
    view = team.run(key=keys["ci"])
    force_decision(team, keys["peer"], view)
    for edit in (lambda site: None, drop_valid_before):
        edit(team)
        team.refuses("was retired", team.review, key=keys["peer"])
        team.refuses("0 of the 1", team.promote, key=keys["lead"])
    team.allow(("ci", "run", keys["ci"]), ("lead", "review", keys["lead"]))
    team.refuses(
        "for good",
        evidence.signers.add,
        "new",
        role="review",
        public_key=keys["peer"],
        project=team.root,
    )


def test_what_a_retired_key_signed_on_a_merged_branch_is_void(team, keys):
    old = advance(team, keys)
    team.commit()
    team.git("checkout", "-q", "-b", "side")
    side = advance(team, keys)
    force_retirement(team, keys["peer"], keys["lead"])
    team.commit()
    team.git("checkout", "-q", "main")
    evidence.signers.retire("peer", key=keys["lead"], project=team.root)
    team.commit()
    team.git("merge", "-q", "--no-edit", "side")
    team.refuses("doesn't count.* out of service", team.run)
    assert team.show(side.packet).review == "review_required"
    team.promote(old.packet)
    assert advance(team, keys, "lead").id == baseline_packet(team)


def test_a_retired_run_keys_old_packets_verify_and_new_ones_are_not_accepted(team, keys):
    team.contract("unlisted_runs = true")
    old = team.run(key=keys["ci"])
    team.review("defer", key=keys["peer"])
    evidence.signers.retire("ci", key=keys["lead"], project=team.root)
    view = evidence.verify(old.packet, project=team.root).view
    assert (view.key_retired, view.trust, view.signer) == (True, "listed", "ci")
    assert team.review(key=keys["peer"]).view.review == "accepted"
    drop_valid_before(team)
    new = team.run(key=keys["ci"])
    assert (new.key_retired, new.trust) == (True, "unlisted")
    team.refuses("is retired", team.review, key=keys["peer"])
    force_decision(team, keys["peer"], new)
    team.refuses("is retired", team.promote, key=keys["peer"])


def test_a_valid_before_with_no_entry_voids_all_until_another_reviewer_retires_it(team, keys):
    old = advance(team, keys)
    path = team.store / "allowed_signers"
    path.write_text(path.read_text().replace("peer ", 'peer valid-before="20200101Z",'))
    force_retirement(team, keys["peer"], keys["peer"])
    force_retirement(team, keys["spare"], keys["peer"])
    team.refuses("no retirement in the ledger", team.run)
    assert evidence.signers.list(project=team.root).signers[2].state == "expired"
    assert (
        evidence.signers.retire("peer", key=keys["lead"], project=team.root).signers[2].state
        == "retired"
    )
    assert baseline_packet(team) == old.id


def test_only_another_listed_reviewer_retires_a_key(team, keys):
    for name in ("spare", "ci"):
        team.refuses(
            "not listed", evidence.signers.retire, "peer", key=keys[name], project=team.root
        )
        force_retirement(team, keys[name], keys["peer"])
    team.refuses(
        "its own retirement", evidence.signers.retire, "peer", key=keys["peer"], project=team.root
    )
    assert {row.state for row in evidence.signers.list(project=team.root).signers} == {"active"}


def test_a_run_notices_a_deleted_promotion_or_retirement_that_a_decision_follows(team, keys):
    advance(team, keys)
    team.review("defer", key=keys["lead"])
    evidence.signers.retire("peer", key=keys["lead"], project=team.root)
    team.review("accept", key=keys["lead"])
    for kind in ("promotion", "retirement"):
        [path] = team.store.glob(f"ledger/{kind}-*")
        aside = path.rename(team.root / "aside")
        team.refuses(f"{path.name.split('-')[1]} is missing", baseline_packet, team)
        aside.rename(path)


def test_a_spoiled_decision_stops_a_run_until_it_is_restored(team, keys):
    old = advance(team, keys)
    entry = team.entry(team.review("defer", key=keys["lead"]).decision.entry)
    intact = entry.read_bytes()
    entry.write_text("spoiled")
    team.refuses("not an intact envelope", team.run)
    team.refuses("not an intact envelope", team.show)
    entry.write_bytes(intact)
    assert baseline_packet(team) == old.id


def test_a_solo_baseline_counts_again_once_its_key_is_listed(site, keys):
    old = site.advance().view
    notes = " ".join(
        evidence.signers.add(
            "lead", role="review", public_key=keys["lead"], project=site.root
        ).notes
    )
    assert re.search("Self-review has ended.*No run key.*`s` doesn't count", notes)
    site.refuses("doesn't count", site.run)
    assert "`s` counts" in evidence.signers.add("me", role="review", project=site.root).notes[-1]
    assert baseline_packet(site) == old.id


def test_a_solo_baseline_can_be_left_behind(site, keys):
    site.advance()
    site.allow(("ci", "run", keys["ci"]), ("peer", "review", keys["peer"]))
    site.refuses("Delete .evidence/baselines/s.json", site.run)
    (site.store / "baselines/s.json").unlink()
    assert advance(site, keys).id == baseline_packet(site)


def test_promotions_in_two_clones_fork_until_one_names_both(team, keys, tmp_path):
    team.commit()
    team.git("clone", "-q", ".", str(tmp_path / "clone"))
    clone = Reviewing(tmp_path / "clone")
    views = [advance(team, keys, "lead"), advance(clone, keys)]
    team.commit()
    clone.commit()
    with pytest.raises(AssertionError):
        team.git("pull", "--no-rebase", str(clone.root), "main")
    assert b"<<<<<<<" in (team.store / "baselines/s.json").read_bytes()
    team.refuses(f"(?s)has forked.*evidence promote {views[1].id[:12]}", team.run)
    (team.store / "baselines/s.json").unlink()
    team.refuses("has forked", team.run)
    both = {path.stem.split("-")[1] for path in team.store.glob("ledger/promotion-*")}
    team.promote(views[1].id[:12], suites=["s"])
    team.run(key=keys["ci"])
    team.review(key=keys["peer"])
    last = team.entry(team.promote(key=keys["peer"]).entry)
    assert set(body_of(Envelope.parse(last.read_bytes(), "")).baselines["s"].supersedes) == both


def test_another_user_with_another_umask_compares_with_a_solo_baseline(site, tmp_path):
    digest = site.advance().baselines[0].digest
    site.commit()
    umask = os.umask(0o077)
    try:
        site.git("clone", "-q", ".", str(tmp_path / "clone"))
        home = {"HOME": str(tmp_path / "other"), "XDG_DATA_HOME": str(tmp_path / "other")}
        said = " ".join(Reviewing(tmp_path / "clone").evidence("run", env=home).stdout.split())
    finally:
        os.umask(umask)
    assert f"compared with baseline {digest[:12]}" in said
    assert "self-reviewed" in said
