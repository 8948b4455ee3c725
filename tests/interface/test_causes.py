"""Every view tells each cause with its count, and shows advisories."""

import re
from pathlib import Path
from xml.etree import ElementTree

import attrs
import pytest
from samples import a_record, a_view

from evidence.model.findings import Advisory, Cause, Finding, Rule
from evidence.report import causes, ci, markdown, terminal
from evidence.report.html import packet
from evidence.report.model import Report
from evidence.report.screen import Screen
from evidence.rules.verdicts import settle, under_strict

EXPECTED = [
    Finding(
        Rule.TEST_WEAKENED,
        "Edited.",
        "t.py",
        n,
        cause=Cause.EXPECTATION_CHANGED,
        old="1.0",
        new="1.5",
    )
    for n in range(1, 126)
]
OTHERWISE = [
    Finding(Rule.PROOF_BROKE, f"`{proof}` fails", cause=Cause.BEHAVIOUR_CHANGED, test=f"t{n}")
    for n in range(29)
    for proof in ("focused", "full")
]
OFF = Finding(Rule.TEST_WEAKENED, "It is skipped.", "u.py", 3, cause=Cause.TEST_OFF)
TITLES = [
    "turns tests off: 1 finding",
    "changes tested behaviour: 29 tests expected otherwise",
    "changes what tests expect: 125 values",
]
ADVISORY = Advisory(Rule.TEST_EDITED, "A helper was rewritten.", "t.py", 7)


def annotations(report):
    return ci.annotations(report, Path("/project"), Path("/project"))


@pytest.fixture(params=["terminal", "markdown", "html", "junit", "annotations"])
def shown(request, capsys):
    def render(*records):
        report = Report.of(a_view(records))
        if request.param == "terminal":
            terminal.packet(Screen(), report)
            return " ".join(capsys.readouterr().out.split())
        return {
            "markdown": lambda: markdown.render(report),
            "html": lambda: packet.render(report, "latest", self_reviewed=True).decode(),
            "junit": lambda: ci.junit_xml(report).decode(),
            "annotations": lambda: "\n".join(annotations(report)),
        }[request.param]()

    return render


def test_no_cause_hides_behind_another(shown):
    text = shown(a_record("round", *EXPECTED, *OTHERWISE, OFF))
    places = [text.index(title) for title in TITLES]
    assert places == sorted(places)
    assert re.search(r"1\.0\S* → .{0,40}1\.5", text)


def test_an_advisory_is_shown_though_the_run_passed(shown):
    assert ADVISORY.message in shown(a_record("edit", advisories=(ADVISORY,)))


def test_an_advisory_is_counted_and_is_no_failure():
    report = Report.of(a_view([a_record("edit", advisories=(ADVISORY,))]))
    assert report.headline.endswith("; 1 thing to look at")
    [case] = ElementTree.fromstring(ci.junit_xml(report)).iter("testcase")
    assert [child.tag for child in case] == ["system-out"]
    assert [line.split()[0] for line in annotations(report)] == ["::warning"]


def test_one_that_blocks_is_shown_once_as_a_finding():
    record = settle(under_strict(a_record("edit", advisories=(ADVISORY,)), True))
    assert markdown.render(Report.of(a_view([record]))).count(ADVISORY.message) == 1


def test_warnings_have_their_own_limit_and_each_rule_gets_a_turn():
    many = [attrs.evolve(ADVISORY, rule=Rule.LINE_NOT_RUN, line=n) for n in range(1, 30)]
    lines = annotations(Report.of(a_view([a_record("edit", OFF, advisories=(*many, ADVISORY))])))
    assert [line.split()[0] for line in lines] == ["::error", *["::warning"] * 10]
    assert "test-edited" in lines[2]
    assert lines[-1].endswith("21 more things to look at.")


def test_a_test_that_the_edit_and_the_run_both_show_turned_off_counts_once():
    edited = [attrs.evolve(OFF, test=name) for name in ("test_a", "test_never_run")]
    ran = attrs.evolve(OFF, path=None, line=None, test="u::test_a")
    [group] = causes.grouped([*edited, ran, ran])
    assert group.title == "turns tests off: 2 tests"


@pytest.mark.parametrize("cause", Cause)
def test_every_cause_has_a_title_with_its_count(cause):
    [group] = causes.grouped(attrs.evolve(OFF, cause=cause, test=name) for name in "ab")
    assert " 2 " in group.title
