"""Answers against a baseline, and from tools that misbehave."""

import json
import time
import tracemalloc

import pytest
from support import artifact, one, python, sh, tree, verdict


def answers(project, scenarios, **files):
    files = {f"data/{name}": text for name, text in files.items()}
    fixture = [{"id": "f", "path": "data"}]
    project.suite("demo", scenarios, files, kind="command", fixture=fixture)


def test_one_case_breaking_while_another_improves_exits_1(project):
    scenarios = [{"id": name, "command": ["cat", name], "expect_contains": "yes"} for name in "ab"]
    answers(project, scenarios, a="yes", b="no")
    project.promote(project.run(), notes="b is known", waive=["demo/f.b"])
    assert project.run().run.status == "passed"
    answers(project, scenarios, a="no", b="yes")
    records = {record["id"]: record for record in project.json("run", code=1)["records"]}
    assert (records["f.a"]["outcome"], records["f.a"]["grade"]) == ("regression", "FAIL")
    assert records["f.b"]["improvements"]


@pytest.mark.parametrize(
    ("now", "outcome"), [({"n": 0.7}, "clean"), ({"n": 0.69}, "regression"), ({}, "regression")]
)
def test_a_metric_gates_past_its_tolerance(project, now, outcome):
    metrics = {"recall": {"path": "n", "direction": "higher", "tolerance": 0.1}}
    scenarios = [{"id": "q", "command": "cat a", "metrics": metrics}]
    answers(project, scenarios, a='{"n": 0.8}')
    project.promote(project.run())
    answers(project, scenarios, a=json.dumps(now))
    assert one(project.run(), "f.q").outcome == outcome


def test_a_case_that_varies_is_flaky_and_neither_passes_nor_regresses(project, tmp_path):
    coin = sh(f"cd '{tmp_path}'; echo >> n; test $(wc -l < n) = 3 && echo no || echo yes")
    steady = {"id": "steady", "command": "echo yes"}
    answers(project, [{"id": "q", "command": coin, "expect_contains": "yes"}, steady], a="a")
    project.promote(project.run())
    view = project.run(repeat=3)
    found = one(view, "f.q")
    assert (found.details.flaky, found.outcome, found.passed) == ("1/3", "failed", False)
    assert artifact(view, "f.q", "other-answer.txt").read_text() == "yes\n"
    assert one(view, "f.steady").details.flaky is None


@pytest.mark.parametrize(
    ("keys", "planted"),
    [({"expect_contains": "a"}, "answer"), ({"exact": True}, "answer"), ({}, "exit code")],
)
def test_the_regression_control_says_what_it_had_to_spoil(project, isolation, keys, planted):
    project.suite("demo", [{"id": "q", "command": "echo a", **keys}], kind="command")
    view = project.run(isolation)
    control = one(view, "control-regression")
    assert (view.run.status, control.outcome) == ("passed", "regression")
    assert control.notes[0].endswith(planted)


def test_descendants_end_before_the_inventory(project, isolation):
    writer = "(sleep 0.3; touch late) > /dev/null 2>&1 &"
    scenarios = [
        {"id": "exits", "command": sh(writer)},
        {"id": "hangs", "command": sh(f"{writer} sleep 600"), "timeout": 0.1},
        {"id": "next", "command": sh("sleep 0.5; ls")},
    ]
    answers(project, scenarios, a="a")
    started = time.monotonic()
    view = project.run(isolation)
    assert time.monotonic() - started < 300
    assert verdict(one(view, "f.hangs")) == ("error", "timeout")
    assert (one(view, "f.next").details.preview, one(view, "f.next").writes) == ("a", ())


def test_a_flood_is_cut_and_never_graded(project):
    flood = python(
        "import os; os.write(1, b'first')\n"
        "for _ in range(300): [os.write(fd, b'\\xff' * 2**20) for fd in (1, 2)]\n"
        "os.write(1, b'last')"
    )
    answers(project, [{"id": "q", "command": flood, "expect_contains": "first"}], a="a")
    tracemalloc.start()
    view = project.run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    found, kept = one(view, "f.q"), artifact(view, "f.q", "stdout.log").read_bytes()
    assert (*verdict(found), found.details.result_hash) == ("error", "too-large", None)
    assert (kept[:5], kept[-4:]) == (b"first", b"last")
    assert len(kept) < 4 << 20
    assert peak < 150 << 20


def test_a_passed_token_is_nowhere_in_the_packet(project, isolation, monkeypatch):
    monkeypatch.setenv("TOKEN", 'invented-"sécret"-4711')
    halves = "t = os.environb[b'TOKEN']; os.write(1, t[:9]); time.sleep(0.05); os.write(1, t[9:])"
    in_json = "print(json.dumps([os.environ['TOKEN']]))"
    scenarios = [
        {"id": name, "command": python(f"import json, os, time; {code}"), "pass_env": ["TOKEN"]}
        for name, code in (("halves", halves), ("json", in_json))
    ]
    answers(project, scenarios, a="a")
    view = project.run(isolation)
    assert one(view, "f.halves").details.preview == "[TOKEN]"
    assert not [name for name, (_, data) in tree(view.packet).items() if b"-4711" in (data or b"")]


def test_folders_and_masked_values_leave_the_hash_alone(project, isolation):
    took = "$(od -An -N4 -tu4 /dev/urandom)"
    document = sh(f'echo "{{\\"at\\": \\"$PWD\\", \\"in\\": [{{\\"took\\": {took}}}]}}"')
    scenarios = [
        {"id": "json", "command": document, "mask": ["took"]},
        {"id": "text", "command": sh(f"echo $PWD ~ in {took} ms"), "mask_regex": r"\d+ ms"},
        {"id": "unmasked", "command": document},
    ]
    answers(project, scenarios, a="a")
    views = project.run(), project.run(isolation)
    hashes = [{one(view, f"f.{s['id']}").details.result_hash for view in views} for s in scenarios]
    assert list(map(len, hashes)) == [1, 1, 2]
    assert one(views[1], "f.text").details.preview == "{fixture} {home} in {masked}"
