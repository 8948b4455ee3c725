"""Each suite's baseline is held to its latest valid promotion."""

import shutil

import pytest
from attrs import evolve
from reviewing import Reviewing

import evidence
from evidence.history.baselines import current_baselines
from evidence.history.entries import Entries, file_name, sign_entry
from evidence.history.keys import Role, signing_key
from evidence.history.store import Store
from evidence.model.errors import Refused


def advance(site, suite):
    site.run(suites=[suite])
    site.review()
    return site.promote().entry


@pytest.fixture
def history(site):
    """Two promotions of `s`, then one of `t`. Gives their ids, and the first baseline of `s`."""
    site.scenarios("a", suite="t")
    site.allow(
        *((role.word, role.word, signing_key(role).path) for role in (Role.RUN, Role.REVIEW))
    )
    first = advance(site, "s")
    old = (site.store / "baselines/s.json").read_bytes()
    return (first, advance(site, "s"), advance(site, "t")), old


def sign_again(site, entry, key=None, **changes):
    signing = signing_key(Role.REVIEW, key)
    body = evolve(Entries(Store(site.store))[entry], signer=signing.public.fingerprint, **changes)
    envelope = sign_entry(body, signing)
    (site.store / "ledger" / file_name(envelope.id, body)).write_bytes(envelope.data)
    return envelope.id


def test_an_older_suites_baseline_is_held_to_its_latest_promotion(site, history):
    (first, _, _), old = history
    baseline = site.store / "baselines/s.json"
    whole = site.entry(first).read_bytes()
    site.entry(first).write_bytes(b"spoiled")
    site.refuses("not an intact envelope", site.run)
    site.entry(first).write_bytes(whole)

    baseline.write_bytes(old)
    site.refuses("s.json was rolled back", site.run)
    baseline.unlink()
    shutil.rmtree(site.root / "scenarios/s")
    site.refuses("s.json was deleted", site.run)


def test_earlier_from_release_1_0_brings_back_no_baseline_and_is_audited(site, history):
    (first, second, newest), old = history
    assert evidence.audit(site.root).passed
    baseline = site.store / "baselines/s.json"
    current = baseline.read_bytes()
    baseline.write_bytes(old)
    lie = {"earlier": {"s": (first,)}}

    unlisted = sign_again(site, newest, site.key("unlisted"), parents=(newest,), **lie)
    site.refuses("s.json was rolled back", site.run)
    site.entry(unlisted).unlink()
    unapproved = sign_again(site, newest, parents=(newest,), approvals=(), **lie)
    site.refuses("s.json was rolled back", site.run)
    site.entry(unapproved).unlink()
    valid = sign_again(site, newest, parents=(newest,), **lie)
    site.refuses("s.json was rolled back", site.run)
    site.entry(valid).unlink()

    baseline.write_bytes(current)
    truthful = sign_again(site, newest, earlier={"s": (second,)})
    listed = sign_again(site, newest, **lie)
    site.entry(newest).unlink()
    [problem] = evidence.audit(site.root).problems
    assert listed in problem.file and "earlier promotions" in problem.message
    site.entry(listed).unlink()
    assert site.entry(truthful) and current_baselines(site.store).keys() == {"s", "t"}
    site.entry(second).unlink()
    with pytest.raises(Refused, match="is missing"):
        current_baselines(site.store)


def rename(site, entry, parent=None, kind=None):
    path = site.entry(entry)
    was, _, old = path.stem.split("-")
    path.rename(path.with_name(f"{kind or was}-{entry}-{(parent or old)[:16]}.json"))


@pytest.mark.parametrize("how", ["fork", "reversal", "circle", "another kind"])
def test_renamed_entries_bring_back_no_baseline(site, history, how):
    (first, _, _), _ = history
    baseline = site.store / "baselines/s.json"
    old = baseline.read_bytes()
    third, fourth, newest = advance(site, "s"), advance(site, "s"), advance(site, "t")
    baseline.write_bytes(old)
    if how == "fork":
        rename(site, third, first)
    elif how == "reversal":
        [root] = Entries(Store(site.store))[first].parents
        rename(site, third, root)
        rename(site, first, fourth)
    elif how == "circle":
        rename(site, first, newest)
        shutil.rmtree(baseline.parent)
    else:
        sign_again(site, newest, site.key("unlisted"), parents=(newest,))
        rename(site, third, kind="decision")
        rename(site, fourth, kind="decision")
    site.refuses("was renamed from", current_baselines, site.store)


def test_after_a_merge_each_suite_has_the_baseline_of_the_branch_that_moved_it(site, history):
    other = Reviewing(shutil.copytree(site.root, site.root.with_name("other"), symlinks=True))
    for _ in range(2):
        advance(site, "s")
    advance(other, "t")
    for folder in ("ledger", "archive"):
        shutil.copytree(other.store / folder, site.store / folder, dirs_exist_ok=True)
    site.refuses("t.json was rolled back", current_baselines, site.store)
    shutil.copy(other.store / "baselines/t.json", site.store / "baselines")
    assert current_baselines(site.store).keys() == {"s", "t"}
    advance(site, "t")
    assert evidence.audit(site.root).passed
