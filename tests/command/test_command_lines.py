"""Answers in lines, passes that say little, and suites with several fixtures."""

import pytest
from support import artifact, one, sh

import evidence
from evidence.report.model import Report


def printing(name, text, **keys):
    return {"id": name, "command": ["printf", text], **keys}


def test_lines_are_counted_queried_and_masked(project):
    found = '{"type": "match", "ms": 3}\r\n\n{"type": "summary"}\n'
    json_lines = {"format": "json-lines", "results": "[?type=='match']", "expect_min_results": 1}
    scenarios = [
        printing("found", found, mask="ms", **json_lines),
        printing("none", '{"type": "summary"}\n', **json_lines),
        printing("cut", '{"type": "match"}\n{"ty', format="json-lines", expect_non_empty=True),
        printing("two", "a\r\nb\n", format="lines", expect_json={"@": ["a", "b"]}),
        printing("few", "a\n\n", format="lines", expect_min_results=2),
    ]
    project.suite("demo", scenarios, kind="command")
    view = project.run()
    failing = [one(view, scenario["id"]).observation().failing for scenario in scenarios]
    assert failing == [(), ("min_results",), ("format",), (), ("min_results",)]
    assert "ms" not in artifact(view, "found", "answer.json").read_text()
    assert artifact(view, "two", "answer.txt").read_bytes() == b"a\r\nb\n"


def test_a_pass_that_says_little_is_noted(project):
    scenarios = [
        printing("empty", "\n"),
        printing("hidden", "a\nb\n", mask_regex=".*", exact=True),
        printing("keyless", '[{"a": 1}]', mask="a"),
        printing("sound", "a 12 b", mask_regex=r"\d*"),
    ]
    project.suite("demo", scenarios, kind="command")
    view = project.run()
    assert "no check is stated" in one(view, "empty").notes[0]
    assert "leave nothing" in one(view, "hidden").notes[0]
    assert "leave nothing" in one(view, "keyless").notes[0]
    assert one(view, "sound").notes == ()
    assert artifact(view, "sound", "answer.txt").read_text() == "a {masked} b"


def test_totals_and_only_with_two_fixtures(project):
    fixture = [{"id": name, "path": "data"} for name in "ab"]
    scenarios = [printing("both", "x"), printing("single", "x", fixtures=["a"])]
    project.suite("demo", scenarios, {"data/f": "f"}, kind="command", fixture=fixture)
    view = project.run()
    assert Report.of(view).headline.startswith("3 of 3 scenarios as expected;")
    text = project.evidence("compare", view.packet, view.packet).stdout
    assert "3/3" in text
    assert "N/A" not in text
    assert "1 unchanged metric" in text
    picked = project.run(only=["both"]).records
    assert {record.id for record in picked if record.is_scenario} == {"a.both", "b.both"}


@pytest.mark.parametrize(("word", "verdict"), [("yes", "not-comparable"), ("no", "regressed")])
def test_a_volatile_answer_that_always_passed_can_regress(project, word, verdict):
    command = sh("cat f; grep -q yes f && od -An -N8 -tx1 /dev/urandom; true")
    scenarios = [{"id": "q", "command": command, "expect_contains": "yes"}]
    keys, packets = {"kind": "command", "fixture": [{"id": "f", "path": "data"}]}, []
    for text in ("yes", word):
        project.suite("demo", scenarios, {"data/f": text}, **keys)
        packets.append(project.run(repeat=2).packet)
    assert evidence.compare(*packets, project=project.root).verdict == verdict
