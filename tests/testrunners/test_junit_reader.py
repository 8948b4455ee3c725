"""JUnit XML as different tools write it."""

import pytest

from evidence.testrunners import junit
from evidence.testrunners.protocol import UnreadableReport

CASE = '<testcase classname="a" name="日本"/>'


def read(text):
    reading = junit.read(text.encode())
    return [(result.id, result.status) for result in reading.results], list(reading.errors)


@pytest.mark.parametrize(
    "data",
    [
        f'\r\n<?xml version="1.0"?><testsuite>{CASE}</testsuite>'.encode(),
        f'<testsuite xmlns="urn:a">{CASE}</testsuite>'.encode("utf-8-sig"),
        f"<testsuite>{CASE}<system-out>\x1b[31m\x00&#27;&#x1B;</system-out></testsuite>".encode(),
        f'<?xml version="1.0" encoding="Shift_JIS"?><testsuite>{CASE}</testsuite>'.encode("sjis"),
        f'<?xml version="1.0" encoding="UTF-16"?><testsuite>{CASE}</testsuite>'.encode("utf-16"),
    ],
)
def test_the_spelling_of_a_report_makes_no_difference(data):
    assert [(r.id, r.status) for r in junit.read(data).results] == [("a::日本", "passed")]


@pytest.mark.parametrize(
    ("rest", "status"),
    [
        ('status="run">', "passed"),
        ('status="disabled">', "skipped"),
        ('status="notrun">', "skipped"),
        ('status="fail">', "failed"),
        ('><skipped type="todo"/><failure/>', "skipped"),
        ("><skipped/><failure/>", "failed"),
        ("><flakyFailure/>", "passed"),
        ("><error/>", "error"),
    ],
)
def test_a_case_has_its_status(rest, status):
    assert read(f'<testsuite><testcase name="a" {rest}</testcase></testsuite>')[0] == [
        ("a", status)
    ]


def test_a_title_is_told_apart_by_its_suite():
    suites = (
        f'<testsuite name="{n}"><testcase classname="test" name="t"/></testsuite>' for n in "ab"
    )
    results, _ = read(f"<testsuites>{''.join(suites)}</testsuites>")
    assert [name for name, _ in results] == ["test::a::t", "test::b::t"]


@pytest.mark.parametrize(
    ("bodies", "status", "errors"),
    [
        (["", "", ""], "passed", []),
        (["", "<failure/>"], "failed", []),
        (["<failure/>", "<error/>"], "failed", ["the teardown of m::t fails"]),
    ],
)
def test_a_case_that_pytest_writes_again_is_one_test(bodies, status, errors):
    cases = "".join(f'<testcase classname="m" name="t">{body}</testcase>' for body in bodies)
    assert read(f'<testsuite name="pytest">{cases}</testsuite>') == ([("m::t", status)], errors)


def test_a_failure_that_no_case_shows_is_kept():
    _, errors = read(f'<testsuite name="s" failures="1">{CASE}</testsuite>')
    assert errors == ["the suite `s` counts 1 more failed than it lists"]


@pytest.mark.parametrize(
    "text", ["", f"<testsuite>{CASE}", "<html/>", '<?xml version="1.0" encoding="no"?><testsuite/>']
)
def test_a_broken_report_is_refused(text):
    with pytest.raises(UnreadableReport):
        read(text)
