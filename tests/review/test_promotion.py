import json
import shutil

import pytest
from support import one, verdict

from evidence.history.baselines import current_baselines
from evidence.model.errors import InvalidInput


def test_the_files_on_disk_must_be_the_packets(site):
    site.run()
    site.review()
    for name in ("scenarios/s/suite.toml", "contracts/default.toml"):
        path = site.root / name
        whole = path.read_bytes()
        for tail in (b"\n", b"["):
            path.write_bytes(whole + tail)
            site.refuses(f"{name} .changed", site.promote)
        path.unlink()
        site.refuses(f"{name} .removed", site.promote)
        path.write_bytes(whole)
    assert [change.action for change in site.promote().baselines] == ["created"]
    site.refuses("already promoted", site.promote)


def test_a_contract_added_since_the_run_is_a_change(site):
    (site.root / "contracts/default.toml").unlink()
    site.run()
    site.review()
    site.contract()
    site.refuses("default.toml .added", site.promote)


@pytest.mark.parametrize("strict", ["default", "other"])
def test_the_stricter_contract_applies(site, strict):
    site.write({"contracts/other.toml": "version = 1\n"})
    site.write({f"contracts/{strict}.toml": "version = 1\n[review]\napprovals = 2\n"})
    site.run(contract=site.root / "contracts/other.toml")
    site.review()
    assert site.review().view.review == "review_required"
    site.refuses("1 of the 2 approvals", site.promote)
    site.review(key=site.key("second"))
    assert site.promote().view.review == "promoted"


def test_the_second_of_two_packets_from_one_baseline_is_stale(site):
    site.advance()
    first, second = site.run(), site.run()
    site.review(packet=first.packet)
    site.review(packet=second.packet)
    assert site.promote(first.packet).baselines[0].action == "replaced"
    site.refuses("stale", site.promote, second.packet)


def test_part_of_a_suite_is_not_promoted(site):
    site.scenarios("a", "b", "c")
    site.run(only=["a"])
    site.review()
    site.refuses("doesn't cover the suite `s` whole", site.promote)


def test_suites_are_promoted_one_at_a_time_while_the_approval_stands(site):
    site.scenarios("a", suite="t")
    site.run()
    site.review()
    site.refuses("no suite `u`", site.promote, suites=["u"], error=InvalidInput)
    site.promote(suites=["t"])
    assert list(current_baselines(site.store)) == ["t"]
    site.review("defer")
    site.refuses("deferred", site.promote)
    site.review("accept")
    assert [change.suite for change in site.promote().baselines] == ["s"]


def test_a_deferred_regression_comes_back(site):
    scenario = {"id": "a", "command": ["sh", "edit.sh"], "full_proof": [["grep", "ok", "a.txt"]]}
    files = {"fixture/a.txt": "ok\n", "fixture/edit.sh": "echo ok >> a.txt"}
    site.suite("s", [scenario], files, kind="change", source="fixture", scope=["*.txt"])
    site.advance()
    site.write({"scenarios/s/fixture/edit.sh": "echo bad > a.txt"})
    first = site.run()
    site.review("defer")
    again = site.run()
    assert again.run.status == first.run.status == "failed"
    assert verdict(one(again, "a")) == ("regression", "proof-broke", "worse")
    assert one(again, "a").findings == one(first, "a").findings


def test_a_removed_scenario_fails_until_its_waiver_is_promoted(site):
    site.scenarios("a", "b", "c")
    site.advance()
    site.scenarios("a", "b", "d")
    view = site.run()
    assert (view.run.status, *verdict(one(view, "c"))) == ("failed", "regression", "removed")
    assert [r.id for r in view.records if r.is_scenario and r.baseline is None] == ["d"]
    site.review(notes="c became d", waive=["s/c"])
    site.promote()
    assert list(current_baselines(site.store)["s"][0].scenarios) == ["a", "b", "d"]


def test_a_waived_removal_of_a_suite_retires_its_baseline(site):
    site.scenarios("a", suite="t")
    site.advance()
    old = (site.store / "baselines/t.json").read_bytes()
    shutil.rmtree(site.root / "scenarios/t")
    site.run()
    site.review(notes="gone", waive=["t/*"])
    site.scenarios("a", suite="t")
    site.refuses("t/suite.toml .added", site.promote)
    shutil.rmtree(site.root / "scenarios/t")
    assert {c.suite: c.action for c in site.promote().baselines} == {
        "s": "replaced",
        "t": "retired",
    }
    assert site.run().run.status == "passed"
    site.write({".evidence/baselines/t.json": old})
    site.refuses("retired", site.run)


def test_a_baseline_changed_by_hand_stops_the_run_until_it_is_restored(site):
    path = site.store / "baselines/s.json"
    site.advance()
    old = path.read_bytes()
    packet = site.advance().view.id
    whole = site.stored()
    for data, words in [(whole[path] + b" ", "edited"), (old, "rolled back"), (None, "deleted")]:
        path.write_bytes(data) if data else path.unlink()
        site.refuses(f"(?s){words}.*evidence promote {packet[:12]}", site.run)
        assert site.promote(packet[:12]).baselines[0].action == "restored"
        assert site.stored() == whole
    site.write({".evidence/baselines/t.json": old})
    site.refuses("No promotion .* names .*t.json", site.run)


def test_a_spoiled_ledger_is_refused_by_name(site):
    site.run()
    decision = site.entry(site.review().decision.entry)
    promotion = site.entry(site.promote().entry)
    whole = promotion.read_bytes()
    signatures = [json.loads(path.read_bytes())["signatures"][0] for path in (promotion, decision)]
    forged = whole.replace(*(signature["sig"].encode() for signature in signatures))
    for data in (forged, whole + b"\n", whole[:-9], decision.read_bytes()):
        promotion.write_bytes(data)
        site.refuses(promotion.stem, current_baselines, site.store)
        site.refuses(promotion.stem, site.review, "defer")
    promotion.write_bytes(whole)
    site.write({".evidence/ledger/.DS_Store": "x"})
    assert list(current_baselines(site.store)) == ["s"]
    decision.unlink()
    site.refuses(f"{decision.stem.split('-')[1]}.* missing", current_baselines, site.store)


def test_merged_branches(site):
    site.write({".gitignore": "build/\n"})
    shared = site.advance().view
    site.commit()
    site.git("checkout", "-q", "-b", "side")
    site.review("defer", shared.packet)
    side = site.advance().view
    site.commit()
    site.git("checkout", "-q", "main")
    site.review("accept", shared.packet)
    site.advance()
    site.commit()
    with pytest.raises(AssertionError):
        site.git("merge", "side")
    assert b"<<<<<<<" in (site.store / "baselines/s.json").read_bytes()
    site.refuses("has forked", site.run)
    assert [found.decision for found in site.show(shared.packet).decisions] == ["defer"]

    site.git("checkout", "side", "--", ".evidence/baselines/s.json")
    restored, _ = current_baselines(site.store)["s"]
    assert restored.packet == side.id
    site.advance()
    site.git("checkout", "side", "--", ".evidence/baselines/s.json")
    site.refuses("rolled back", site.run)


def test_a_clone_that_rewrites_line_ends_keeps_its_baseline(site, tmp_path):
    site.advance()
    site.commit()
    site.git("clone", "-q", "-c", "core.autocrlf=true", ".", str(tmp_path / "clone"))
    assert b"\r\n" in (tmp_path / "clone/contracts/default.toml").read_bytes()
    assert current_baselines(tmp_path / "clone/.evidence") == current_baselines(site.store) != {}
