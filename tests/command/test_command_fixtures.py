"""Fixtures, their pins and their setup."""

import os
import pickle

from support import Project, artifact, one, paths, sh, tree, verdict

import evidence
from evidence.runner.suites import load_suite

FILES = {"a/name": "alpha\n", "b/name": "beta\n"}
A, B = {"id": "a", "path": "a"}, {"id": "b", "path": "b"}
NAME = {"id": "name", "command": ["cat", "{fixture}/name"]}


def suite(project, scenarios, fixture=(A,), **keys):
    project.suite("demo", scenarios, FILES, kind="command", fixture=list(fixture), **keys)


def test_each_scenario_runs_on_each_fixture(project):
    echo = {"id": "echo", "command": "echo one", "override": {"b": {"command": "echo two"}}}
    suite(project, [NAME, echo, {**NAME, "id": "only", "fixtures": ["b"]}], [A, B])
    view = project.run()
    assert {r.id: r.details.preview or r.details.grade for r in view.records if r.is_scenario} == {
        "a.name": "alpha", "b.name": "beta", "a.echo": "one", "b.echo": "two",
        "a.only": "N/A", "b.only": "beta",
    }  # fmt: skip
    assert view.run.status == "passed"


def test_a_new_or_moved_fixture_redefines_nothing(project, monkeypatch):
    suite(project, [NAME])
    project.promote(project.run())
    monkeypatch.setenv("FIXTURES", str(project.root / "scenarios/demo"))
    wider = {**NAME, "fixtures": ["a", "b"], "override": {"b": {"expect_contains": "beta"}}}
    suite(project, [wider], [{"id": "a", "path": "$FIXTURES/a"}, B])
    assert project.run().run.status == "passed"


def test_a_dirty_or_drifted_fixture_is_measured_and_stale(project, own_home):
    repository = Project(own_home / "my repo")
    repository.write({"name": "old"})
    suite(project, [NAME], [{"id": "a", "path": "~/my repo", "pin": repository.commit()[:7]}])
    assert verdict(one(project.run(), "a.name")) == ("clean",)
    repository.write({"name": "new"})
    assert verdict(one(project.run(), "a.name")) == ("stale-hash", "dirty-fixture")
    repository.commit()
    drifted = one(project.run(), "a.name")
    assert (*verdict(drifted), drifted.details.preview) == ("stale-hash", "pin-mismatch", "new")
    assert len(evidence.pin(project=project.root)) == 1
    assert verdict(one(project.run(), "a.name")) == ("clean",)


def test_every_scenario_starts_from_what_setup_left(project, isolation):
    setup = sh("mkdir .index; cp name .index/name; echo home > ~/kept")
    spoil = sh("cat .index/name ~/kept; ls ~; rm -r .index; echo no > ~/kept; touch ~/new")
    scenarios = [{"id": f"q{n}", "command": spoil} for n in range(5)]
    suite(project, scenarios, setup=setup, scope=[".index/**"])
    before = tree(project.root / "scenarios")
    view = project.run(isolation, jobs=2)
    asked = [record for record in view.records if record.is_scenario]
    assert {(r.details.preview, r.writes, r.rollback_verified) for r in asked} == {
        ("alpha home kept", (".index/name",), True)
    }
    assert view.run.status == "passed"
    assert tree(project.root / "scenarios") == before


def test_setup_runs_once_for_all_jobs(project, isolation):
    scenarios = [{"id": f"q{n}", "command": sh("sleep 0.05; cat token")} for n in range(6)]
    suite(project, scenarios, setup=sh("od -N8 /dev/urandom > token"), scope=["token"])
    view = project.run(isolation, jobs=3)
    assert len({r.details.result_hash for r in view.records if r.is_scenario}) == 1
    assert view.run.status == "passed"


def test_a_setup_that_stores_its_folder_is_not_replayed_elsewhere(project):
    here = sh('sleep 0.05; test "$(cat where)" = "$PWD"')
    scenarios = [{"id": f"q{n}", "command": here} for n in range(4)]
    suite(project, scenarios, setup=sh("pwd > where"), scope=["where"])
    assert project.run(jobs=2).run.status == "passed"


def test_writes_are_judged(project):
    suite(project, [{"id": "q", "command": "touch own"}], setup="touch index")
    assert paths(one(project.run(), "a.q"), "out-of-scope-write") == {"index", "own"}


def test_a_failed_setup_is_not_tried_again(project, tmp_path):
    setup = sh(f"grep -q beta name || {{ echo no room | tee -a '{tmp_path}/tries'; exit 1; }}")
    suite(project, [NAME, {**NAME, "id": "again"}], [A, B], setup=setup)
    view = project.run(jobs=2)
    grades = {r.id: r.details.grade for r in view.records if r.is_scenario}
    assert grades == {"a.name": "ERROR", "a.again": "ERROR", "b.name": "PASS", "b.again": "PASS"}
    assert artifact(view, "a.name", "setup.log").read_text() == "no room\n"
    assert (tmp_path / "tries").read_text() == "no room\n"


def test_setup_has_its_own_watchdog_and_can_be_skipped(project):
    suite(project, [NAME], setup="sleep 60", setup_timeout=0.1)
    assert verdict(one(project.run(), "a.name")) == ("error", "timeout")
    assert verdict(one(project.run(skip_setup=True), "a.name")) == ("clean",)


def test_a_value_from_an_earlier_answer(project):
    def using(name, scenario, path):
        use = {"file": {"scenario": scenario, "path": path}}
        return {"id": name, "command": ["cat", "{file}"], "use": use}

    scenarios = [
        {"id": "find", "command": ["echo", '{"files": ["{fixture}/name"]}']},
        {"id": "broken", "command": "no-such-tool"},
        using("use-it", "find", "files[0]"),
        using("use-nothing", "find", "files[1]"),
        using("use-broken", "broken", "a"),
    ]
    suite(project, scenarios, [A, B])
    view = project.run(only=["*.use-*"], jobs=2)
    assert [one(view, f"{name}.use-it").details.preview for name in "ab"] == ["alpha", "beta"]
    assert verdict(one(view, "a.use-nothing")) == ("failed", "check-failed")
    assert verdict(one(view, "a.use-broken")) == ("error", "missing-tool")
    loaded = load_suite(project.root / "scenarios/demo/suite.toml", project.root).scenarios
    assert pickle.loads(pickle.dumps(loaded)) == loaded


def test_the_tool_is_pinned_and_compared_with_its_sources(project, isolation):
    scenarios = [
        {"id": "same", "command": ["{suite}/tool"], "tool_version": "1.2"},
        {"id": "other", "command": ["{suite}/tool"], "tool_version": "1.3"},
    ]
    suite(project, scenarios, built_from=["b"])
    project.write({"scenarios/demo/tool": "#!/bin/sh\necho tool 1.2\n"})
    tool = project.root / "scenarios/demo/tool"
    tool.chmod(0o755)
    view = project.run(isolation)
    assert verdict(one(view, "a.same")) == ("clean",)
    assert verdict(one(view, "a.other")) == ("stale-hash", "pin-mismatch")
    assert "older than" not in str(view.run.limitations)
    os.utime(tool, (1, 1))
    assert "older than its source scenarios/demo/b/name" in str(project.run().run.limitations)


def test_a_home_that_was_long_untouched_is_still_put_back(project, isolation):
    look = "cat ~/deep/kept; ls -A ~ ~/deep ~/../tmp; ls -ld ~/.. | cut -c1-10"
    spoil = ["echo new > ~/deep/kept", "touch ~/../tmp/x", "chmod 711 ~/..", "rm -r ~/deep"]
    scripts = [script for one in spoil for script in (f"sleep 0.02; {look}", look, one, look)]
    scenarios = [{"id": f"s{n}", "command": sh(script)} for n, script in enumerate(scripts)]
    setup = sh("mkdir ~/deep; echo old > ~/deep/kept")
    project.suite("demo", scenarios, kind="command", setup=setup)
    view = project.run(isolation)
    assert view.run.status == "passed"
    seen = {one(view, f"s{n}").details.preview for n, s in enumerate(scripts) if look in s}
    assert [text[:3] for text in seen] == ["old"]


def test_commands_end_and_time_out_where_there_is_no_pidfd(project, monkeypatch):
    monkeypatch.delattr(os, "pidfd_open", raising=False)
    scripts = {"late": "echo said; exec >&- 2>&-; sleep 0.1; exit 4", "hangs": "sleep 60"}
    scenarios = [{"id": name, "command": sh(script)} for name, script in scripts.items()]
    scenarios[1]["timeout"] = 0.2
    project.suite("demo", scenarios, kind="command", expect_exit=4, expect_contains="said")
    view = project.run()
    assert [verdict(one(view, name)) for name in scripts] == [("clean",), ("error", "timeout")]
