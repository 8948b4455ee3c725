import shutil

import pytest
from sessions import TOOL, population, session, write
from support import REPOSITORY, one, verdict

import evidence
from evidence.model.records import CONTROLS

SCENARIO = {"id": "a", "post": "post", "baseline_rate": 0.9}


@pytest.fixture
def post(project):
    folder = project.root / "scenarios/agents/post"
    population(folder, 3, 30)
    project.suite("agents", [SCENARIO], kind="transcripts")
    return folder


def test_the_shipped_suite_passes_with_its_controls(project, isolation):
    shutil.copytree(REPOSITORY / "scenarios/transcripts", project.root / "scenarios/transcripts")
    view = project.run(isolation)
    assert view.run.status == "passed"
    assert {name: one(view, name).outcome for name in CONTROLS} == CONTROLS
    assert one(view, "control-regression").metrics["rate"] == 1
    assert [finding.check for finding in one(view, "drop_too_small").findings] == ["min_drop"]
    assert evidence.show(view.packet, project=project.root).records


def test_the_window_counts_back_from_the_newest_transcript(project, post):
    write(post / "edge.jsonl", session(TOOL, at="2026-02-24T10:29:00Z"))
    write(post / "old.jsonl", session(TOOL, at="2026-02-24T10:28:59Z"))
    record = one(project.run(), "a")
    assert record.notes == (
        "post: 3 of 31 searched by hand first: 9.7%, with a 95% interval of 3.3% to 24.9%.",
        "post: Left out 1 transcript from over 14 days before the newest, of 2026-03-10.",
    )
    counts = record.details.scans["post"]
    assert (counts.qualifying, counts.outside_window) == (31, 1)


def test_the_rate_is_gated_with_a_tolerance(project, post):
    project.promote(project.run())
    population(post, 4, 30)
    assert verdict(one(project.run(), "a")) == ("clean",)
    population(post, 5, 30)
    assert verdict(one(project.run(), "a")) == ("regression", "worse")


def test_a_rise_of_exactly_the_tolerance_is_not_worse(project, post):
    population(post, 10, 60)
    project.promote(project.run())
    population(post, 13, 60)
    assert verdict(one(project.run(), "a")) == ("clean",)


def test_a_rate_with_no_room_to_rise_skips_the_control(project, post):
    population(post, 29, 30)
    lenient = {"baseline_rate": "100%", "max_rate": "100%", "min_drop": 0}
    project.suite("agents", [SCENARIO | lenient], kind="transcripts")
    view = project.run()
    assert (view.run.status, one(view, "control-regression").outcome) == ("passed", "skipped")


def test_a_search_that_cannot_be_seen_is_a_limitation(project, post):
    assert "`before`" not in "".join(project.run().run.limitations)
    project.suite("agents", [SCENARIO | {"before": ["grep"]}], kind="transcripts")
    view = project.run()
    assert "`before` does not name" in "".join(view.run.limitations)
    assert "may mean nothing" in "".join(one(view, "a").notes)


def test_an_empty_folder_fails(project, post):
    shutil.rmtree(post)
    post.mkdir()
    view = project.run()
    assert (view.run.status, verdict(one(view, "a"))) == ("failed", ("failed", "check-failed"))


def test_no_prompt_or_name_reaches_a_packet(project, own_home):
    root = own_home / "sessions"
    folder = root / "-home-zanzibar-project"
    population(folder, 3, 30, cwd="/home/zanzibar", slug="zanzibar")
    prompt = {"type": "user", "message": {"content": "Ask zanzibar"}}
    side = session(TOOL, tag="zanzibar", isSidechain=True, agentId="zanzibar")
    live = write(folder / "zanzibar.jsonl", [prompt, "zanzibar", *side])
    write(folder / "0-zanzibar.jsonl", [prompt]).chmod(0)
    (folder / "zanzibar-link.jsonl").symlink_to(live)
    scenarios = [{"id": "a", "baseline_rate": 90}, {"id": "b", "baseline": str(root)}]
    project.suite("agents", scenarios, kind="transcripts", post="~/sessions")

    def go_on_working(*_):
        with live.open("a") as file:
            file.write('{"type": "user", "text": "zanzibar"}\n')

    view = project.run(progress=go_on_working)
    assert [record.id for record in view.records if not record.passed] == ["b"]
    assert "post: Left out 1 line cut off" in "".join(one(view, "a").notes)
    files = [path for path in view.packet.rglob("*") if path.is_file()]
    assert "post.jsonl" in {path.name for path in files}
    everything = "".join(path.name + path.read_text() for path in files)
    assert "zanzibar" not in everything
    assert str(own_home) not in everything


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"baseline": "post"}, "exactly one"),
        ({"post": "nowhere"}, "does not name a folder"),
        ({"post": "$NO_SUCH_VARIABLE"}, "is not set"),
        ({"max_rate": 1}, "ambiguous"),
        ({"tolerance": [1]}, "not a rate"),
        ({"min_transcripts": 0}, "at least 1"),
        ({"before": []}, "is empty"),
        ({"before": ["Grep, Read"]}, "with a comma"),
    ],
)
def test_a_spoiled_scenario_is_refused(project, post, keys, said):
    project.suite("agents", [SCENARIO | keys], kind="transcripts")
    with pytest.raises(evidence.InvalidInput, match=said):
        project.run()
