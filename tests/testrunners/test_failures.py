"""What a finding says of a failure: the file, the line, the assertion and its values."""

import sys

import pytest
from support import one, sh, writes

from evidence.testrunners.failures import gist, places, statement, telling_end

NODE_DIFF = "deep-equal:\n+ actual - expected\n\n  {\n    a: 1,\n+   k: 3\n-   k: 2\n  }"
TESTIFY = "Error Trace:\t/a/b_test.go:5\nError:  \tNot equal:\nexpected: 2\nactual  : 3"
JAVA = (
    "expected: <2> but was: <3>\n\tat org.A.fail(A.java:151)\n\tat x.CalcTest.adds(CalcTest.java:9)"
)
PYTHON = 'Traceback (most recent call last):\n  File "a b.py", line 4, in f\n  File "m.py", line 2'
RUST = "warning: unused\n --> src/a.rs:1:1\n\nerror[E0425]: no `y`\n --> src/b.rs:7:2\n  |\n7 | y"


@pytest.mark.parametrize(
    ("message", "trace", "expected"),
    [
        ("AssertionError: off\nassert 3 == 2", "", "AssertionError: off | assert 3 == 2"),
        ("failure", "def test():\n>   assert f()\nE   assert 0\n\na.py:2: Error", "assert 0"),
        (NODE_DIFF, "", "deep-equal: + actual - expected | + k: 3 | - k: 2"),
        (TESTIFY, "", "Error: Not equal: expected: 2 | actual : 3"),
        (JAVA, "", "expected: <2> but was: <3>"),
        ("panic: boom\r\ngoroutine 7 [running]:\r\nmain.f(0x1)", "", "panic: boom"),
        ("!!!", "", "!!!"),
    ],
)
def test_the_values_are_kept_and_the_stack_is_not(message, trace, expected):
    assert gist(message, trace) == expected


def test_both_of_two_long_values_show():
    text = gist(f"left: {'a' * 900}, right: {'b' * 90}")
    assert len(text) <= 400 and "left: a" in text and "right: b" in text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (PYTHON, [("m.py", 2), ("a b.py", 4)]),
        (JAVA, [("A.java", 151), ("CalcTest.java", 9)]),
        (RUST, [("src/b.rs", 7)]),
        ("    at f (é/a b.js:3:9)\n    at file://c.mjs:4:1", [("é/a b.js", 3), ("c.mjs", 4)]),
        ("src/a.ts(12,5): error TS2322", [("src/a.ts", 12)]),
        ("a.py:3: DeprecationWarning: old", []),
    ],
)
def test_the_place_nearest_the_fault_comes_first(text, expected):
    assert places(text) == expected


@pytest.mark.parametrize(
    ("stdout", "stderr", "expected"),
    [
        ("ok 1\ngot 3, want 2 (4 ms)\nok 2\nbye", "make: *** Error 1", "got 3, want 2 | bye"),
        ("=== 1 failed in 0.12s ===", "npm error code 1", "1 failed"),
        ("", RUST, "error[E0425]: no `y` | --> src/b.rs:7:2"),
        ("a\nb\nc\nd\ne", "", "b | c | d | e"),
        ("", "", ""),
    ],
)
def test_the_telling_end_of_an_output(stdout, stderr, expected):
    assert telling_end(stdout, stderr) == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("  assert f(\r\n  1) == 2\r\nnext()", "assert f( 1) == 2"),
        ("def test_a(missing):\n  assert 1", ""),
        ("it('a', () => {\n  expect(1).toBe(2)\n})", ""),
        ("it('a', () => expect(1).toBe(2))", "it('a', () => expect(1).toBe(2))"),
    ],
)
def test_only_the_statement_that_failed_is_quoted(source, expected):
    assert statement(source.split("\n"), 1) == expected


TESTS = """import unittest
from src.m import f
class T(unittest.TestCase):
    def test_value(self):
        self.assertEqual(f(1), 2)
    def test_error(self):
        f(7)
"""


@pytest.mark.parametrize("runner", ["pytest", "unittest"])
def test_a_broken_python_test_is_told_in_full(project, runner):
    change = writes("src/m.py", "f = lambda x: 3 + 0 // (x - 7)")
    source = {"src/m.py": "f = lambda x: 2\n", "test_m.py": TESTS}
    proof = [[sys.executable, "-m", runner]]
    project.change([{"id": "s", "command": change}], source, full_proof=proof)
    error, value = one(project.run(), "s").findings
    assert (value.path, value.line, value.test) == ("test_m.py", 5, "test_m.T::test_value")
    assert value.message.endswith("at `self.assertEqual(f(1), 2)`: AssertionError: 3 != 2")
    assert "at `f(7)`: ZeroDivisionError" in error.message
    assert error.message.endswith("(raised at src/m.py:1)")


def test_a_proof_that_names_no_tests_is_told_by_its_output(project, monkeypatch):
    monkeypatch.setenv("TOKEN", "a-long-secret-value")
    script = (
        'grep -q 1 src/n || { echo "$PWD/src/n.c:4: error: $TOKEN at 0x7f00ab12cd34"; exit 2; }'
    )
    project.change(
        [{"id": "s", "command": writes("src/n", "2")}],
        {"src/n": "1", "src/n.c": ""},
        full_proof=[sh(script)],
        pass_env=["TOKEN"],
    )
    [finding] = one(project.run(), "s").findings
    assert (finding.rule, finding.path, finding.line) == ("proof-broke", "src/n.c", 4)
    assert finding.message.endswith("exits with 2: src/n.c:4: error: [TOKEN] at <varies>")


def test_junit_gives_the_place_and_a_file_with_a_secret_is_not_quoted(project, monkeypatch):
    monkeypatch.setenv("TOKEN", "a-long-secret-value")
    fault = '<failure message="was 3">at x.{0}.t({0}.java:1)</failure>'
    case = '<testcase classname="x.{0}" name="t">{1}</testcase>'
    good, bad = (
        f"<testsuite>{''.join(case.format(n, text.format(n)) for n in 'AB')}</testsuite>"
        for text in ("", fault)
    )
    source = {"src/r.xml": good, "t/A.java": "check(2);", "t/B.java": 'f("a-long-secret-value");'}
    proof = sh("cp src/r.xml {junit}; ! grep -q failure src/r.xml")
    scenario = {"id": "s", "command": writes("src/r.xml", bad)}
    project.change([scenario], source, full_proof=[proof], pass_env=["TOKEN"])
    assert [(f.path, f.line, f.message) for f in one(project.run(), "s").findings] == [
        ("t/A.java", 1, "x.A::t passed before, and now fails at `check(2);`: was 3"),
        ("t/B.java", 1, "x.B::t passed before, and now fails: was 3"),
    ]


def test_node_gives_the_values_behind_a_message_and_why_a_file_does_not_load(toolchains, project):
    toolchains.need("node")
    test = """const n = require("./src/n.js");
    require("node:test")("a", () => {
      require("assert").equal(n, 1, "off");
    });"""
    scenarios = [
        {"id": name, "command": writes("src/n.js", f"module.exports = {value};")}
        for name, value in (("value", "2"), ("load", "missing"))
    ]
    source = {"src/n.js": "module.exports = 1;", "a.test.js": test}
    project.change(scenarios, source, full_proof=[["node", "--test"]])
    view = project.run()
    [value], [load] = (one(view, name).findings for name in ("value", "load"))
    assert value.line == 3 and value.message.endswith("off (actual: 2, expected: 1)")
    assert load.message.endswith("missing is not defined (raised at src/n.js:1)")
