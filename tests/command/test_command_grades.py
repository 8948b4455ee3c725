"""Each check and each grade, from real processes."""

import hashlib
import json

import pytest
from support import Project, artifact, one, python, sh

import evidence
from evidence.model.errors import InvalidInput


def says(document):
    return ["printf", "%s", document if isinstance(document, str) else json.dumps(document)]


def complains(words, *asked, code=2):
    return [*sh(f'echo "$0" >&2; exit {code}'), words, *asked]


FOUND = says({"callers": [{"name": "café"}, {"name": "b"}], "ok": True, "n": 1, "deep": {"x": [1]}})
SIZE = {"size": {"path": "size", "direction": "lower"}}
# The command, its keys, and the grade with the checks or rules that fail.
CASES = {
    "bare": (["true"], {}, "PASS"),
    "exit": (["false"], {}, "FAIL exit"),
    "exit-expected": (["false"], {"expect_exit": 1}, "PASS"),
    "exit-not-as-expected": (["true"], {"expect_exit": 1}, "FAIL exit"),
    "exit-alone-lifts-nothing": (FOUND, {"expect_contains": "z"}, "FAIL contains:z"),
    "exit-stated": (FOUND, {"expect_contains": "z", "expect_exit": 0}, "PARTIAL contains:z"),
    "exit-with-answer": (sh("echo a; exit 1"), {"expect_contains": "a"}, "PARTIAL exit"),
    "escaped": (FOUND, {"expect_contains": ["café"], "expect_regex": "é$"}, "PASS"),
    "all": (FOUND, {"expect_contains": ["y", "ok", "z"]}, "PARTIAL contains:y contains:z"),
    "stderr": (sh("echo a >&2"), {"expect_contains": "a"}, "FAIL contains:a"),
    "regex": (says("a\nb1\n"), {"expect_regex": [r"^b\d$", "^1"]}, "PARTIAL regex:^1"),
    "file": (["touch", "out"], {"expect_file": ["out", "no"]}, "PARTIAL file:no"),
    "file-is-rolled-back": (["true"], {"expect_file": "out"}, "FAIL file:out"),
    "json": (FOUND, {"expect_json": {"callers[1].name": "b", "n": 1.0, "ok": True}}, "PASS"),
    "json-types": (FOUND, {"expect_json": {"ok": 1, "n": "1"}}, "FAIL json:n json:ok"),
    "json-of-text": (says("a"), {"expect_json": {"a": 1}}, "FAIL json:a"),
    "json-bad-call": (FOUND, {"expect_json": {"length(n)": 1}}, "FAIL json:length(n)"),
    "count": (FOUND, {"expect_min_results": 2}, "PASS"),
    "count-short": (FOUND, {"expect_min_results": 3}, "FAIL min_results"),
    "count-top": (says([1]), {"expect_min_results": 1}, "PASS"),
    "count-named": (FOUND, {"expect_min_results": 2, "results": "deep.x"}, "FAIL min_results"),
    "count-no-list": (says({"a": 1}), {"expect_min_results": 0}, "FAIL min_results"),
    "full": (says("a"), {"expect_non_empty": True}, "PASS"),
    "blank": (says(" \n"), {"expect_non_empty": True}, "FAIL non_empty"),
    "no-results": (says({"results": []}), {"expect_non_empty": True}, "FAIL non_empty"),
    "metric": (says({"size": 3}), {"metrics": SIZE}, "PASS"),
    "metric-missing": (says({}), {"metrics": SIZE}, "FAIL metric:size"),
    "metric-nan": (says('{"size": NaN}'), {"metrics": SIZE}, "FAIL metric:size"),
    "nested": (says("[" * 900 + "]" * 900), {"mask": "a"}, "PASS"),
    "pending": (["git", "frobnicate"], {"pending": True}, "N/A"),
    "pending-flag": (complains("unrecognized arguments: --a", "--a"), {"pending": "soon"}, "N/A"),
    "pending-own-words": (complains("eh?"), {"pending": True, "pending_regex": "^eh"}, "N/A"),
    "pending-other-flag": (complains("unknown option --b", "--a"), {"pending": True}, "FAIL exit"),
    "pending-fails": (complains("no such file: a", "a"), {"pending": True}, "FAIL exit"),
    "pending-merged": (["true"], {"pending": True}, "PASS"),
    "not-pending": (["git", "frobnicate"], {}, "FAIL exit"),
    "hang": (["sleep", "60"], {"timeout": 0.1, "pending": True}, "ERROR timeout"),
    "signal": (sh("echo a; kill -SEGV $$"), {"expect_contains": "a"}, "ERROR crash"),
    "traceback": (python("1/0"), {"expect_exit": 1, "expect": "failed"}, "ERROR crash"),
    "missing": (["no-such-tool"], {"pending": True, "expect": "failed"}, "ERROR missing-tool"),
    "traceback-in-paragraphs": (
        python("raise OSError('a' + 2 * chr(10) + 'b')"),
        {"expect_exit": 1},
        "ERROR crash",
    ),
    "exception-group": (
        python("raise ExceptionGroup('a', [OSError()])"),
        {"expect_exit": 1},
        "ERROR crash",
    ),
    "hangup": (sh("kill -HUP $$"), {"expect_exit": 129}, "ERROR crash"),
    "git-usage": (["git", "init", "--frobnicate"], {}, "FAIL exit"),
    "null-results": (["echo", '{"results": null}'], {"expect_non_empty": True}, "FAIL non_empty"),
    "missing-inside": (sh("no-such-tool"), {}, "ERROR missing-tool"),
}


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("grades"))
    scenarios = [{"id": name, "command": c, **keys} for name, (c, keys, _) in CASES.items()]
    project.suite("demo", scenarios, kind="command", scope=["out"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        patch.setenv("LC_ALL", "C")
        return project.run()


@pytest.mark.parametrize("name", CASES)
def test_grade(graded, name):
    found = one(graded, name)
    failing = sorted(finding.check or finding.rule for finding in found.findings)
    assert " ".join([found.details.grade, *failing]) == CASES[name][2]
    assert found.passed == (found.details.grade in ("PASS", "N/A"))
    assert all(found.metrics[f.check] is False for f in found.findings if f.check)


def test_the_packet_verifies_and_its_controls_hold(graded):
    assert evidence.show(graded.packet).id == graded.id
    assert {r.id: r.outcome for r in graded.records if r.is_control} == {
        f"control-{outcome}": outcome
        for outcome in ("clean", "regression", "stale-hash", "out-of-scope")
    }


def test_the_hash_is_that_of_the_stored_answer(graded):
    details = one(graded, "count").details
    stored = artifact(graded, "count", details.answer).read_bytes()
    assert hashlib.sha256(stored).hexdigest() == details.result_hash
    assert '      "name": "café"' in stored.decode().splitlines()


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"expect_regex": "("}, "not a regular expression"),
        ({"mask_regex": ["*"]}, "not a regular expression"),
        ({"expect_json": {"a[": 1}}, "not JMESPath"),
        ({"results": "lenght(a)"}, "calls `lenght`"),
        ({"expect_contains": [""]}, "empty text"),
        ({"expect_file": "../a"}, "takes paths like"),
        ({"metrics": {"exit": SIZE["size"]}}, "reserved"),
        ({"metrics": {"n": {"path": "n"}}}, "direction"),
        ({"tool": "search"}, "one question"),
        ({"fixtures": ["a"]}, "no fixture `a`"),
        ({"use": {"x": {"scenario": "a", "path": "x"}}}, "no earlier scenario"),
        ({"fixture": [{"id": "a", "path": "$NO_SUCH_FOLDER/a"}]}, "NO_SUCH_FOLDER is not set"),
        ({"fixture": [{"id": "a", "path": "gone"}]}, "not a folder"),
        ({"fixture": [{"id": "a", "path": "."}], "override": {"a": {"scope": []}}}, "`scope`"),
    ],
)
def test_refused_at_load(project, keys, said):
    project.suite("demo", [{"id": "a", "command": ["true"], **keys}], kind="command")
    with pytest.raises(InvalidInput, match=said):
        project.run()
