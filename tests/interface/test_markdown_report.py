import re

import pytest
from attrs import evolve
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from samples import a_record, a_view

from evidence.kinds.locate.details import LocateDetails, Pick
from evidence.model.findings import Finding, Outcome, Rule
from evidence.model.records import NOT_FOR_FIXTURE
from evidence.model.run import Tool
from evidence.model.text import shown
from evidence.report.markdown import prose, render
from evidence.report.model import Report

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
LIVE = r"[@#$]|www\.|:\S*\w|\bGH-1|\babc1234\b"
PIECES = [
    *"`*_~[]()<>!#|\\&-+=:@$. \n\x1b",
    *("``", "1.", "1)", "a", "한글", "<b>", "&amp;", "[a](b)", "@team", "#1", ":tada:", "..."),
    *("www.example.invalid", "https://example.invalid", "__init__.py", "GH-1", "abc1234"),
]


def report(records, **keys):
    view = a_view(records, **keys)
    return render(Report.of(view))


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join).filter(str.strip))
@example("see `a b`, then `c`d`")
def test_any_text_stays_text(text):
    tokens = PARSER.parse(f"- {prose(text)}\n")
    assert [token.tag for token in tokens] == ["ul", "li", "p", "", "p", "li", "ul"]
    parts = tokens[3].children
    assert {part.type for part in parts} <= {"text", "code_inline"}
    # GitHub makes links, mentions, emoji and formulas of these outside a code span.
    assert not any(re.search(LIVE, p.content) for p in parts if p.type == "text")
    seen = "".join(part.content for part in parts)
    assert re.sub(r"[`\s]", "", seen) == re.sub(r"[`\s]", "", shown(text.strip()))


def test_findings_and_limitations_are_escaped():
    tag = "<img/src=x>"
    finding = Finding(Rule.CHECK_FAILED, f"{tag}\n# Evidence: passed", f"{tag}.py", 3)
    html = PARSER.render(report([a_record("a", finding, notes=(tag,))], limitations=[tag]))
    assert "<img" not in html
    assert html.count("&lt;img/src=x&gt;") == 4
    assert re.findall("<h1>(.*)</h1>", html) == ["Evidence: failed"]


def test_the_worst_comes_first():
    text = report(
        [
            a_record("fine"),
            a_record("failing", Finding(Rule.CHECK_FAILED, "no")),
            a_record("control-regression", expected=Outcome.REGRESSION, planted_in="fine"),
            a_record("crashing", Finding(Rule.CRASH, "boom")),
        ]
    )
    order = list(dict.fromkeys(re.findall(r"demo/([\w-]+)", text)))
    assert order == ["crashing", "control-regression", "failing", "fine"]
    assert "The fault planted in fine went unnoticed." in text


def test_a_huge_run_fits_a_comment_and_counts_what_it_left_out():
    long = "긴 <이름> " * 100
    findings = [Finding(Rule.CHECK_FAILED, long)] * 10
    records = [a_record("x", *findings, suite=f"s{n}", notes=(long,)) for n in range(300)]
    records.append(a_record("last", Finding(Rule.CRASH, "the worst")))
    text = report(records, limitations=[long] * 50)
    assert len(text.encode()) < 65_000
    failures = text.split("## Did not pass")[1].split("## Not proven")[0]
    assert "the worst" in failures
    listed = len(re.findall(r"^- ", failures, re.M))
    assert f"{301 - listed} more are in the packet." in failures


@pytest.mark.parametrize("unit", ["😀", "😀 ", "\u202e", "`", "| ", "@a"])
def test_every_section_at_its_fullest_still_fits(unit):
    long = unit * 600
    details = LocateDetails(request="", correct_files=(), det=Pick(file=unit * 20))
    findings = [Finding(Rule.CRASH, long, long)] * 10
    records = [
        evolve(
            a_record("x" * 128, *findings[: n % 11], suite=f"{n:0128}", notes=(unit * 40,)),
            kind="locate",
            details=details,
        )
        for n in range(10, 80)
    ]
    view = a_view(records, limitations=[unit * 40] * 200)
    tools = (Tool(name="tool", path="", version=unit * 40, sha256="0" * 64),) * 200
    diffs = {record.name: f"+{long}\n" * 100 for record in records[:3]}

    class WithAnswers(Report):
        answer_diffs = diffs

    text = render(WithAnswers(evolve(view.run, tools=tools), records))
    assert len(text.encode()) < 65_000
    assert f"## Did not pass\n\n- `{records[0].name}`" in text
    assert f"## Changed answers\n\n`{records[0].name}`" in text
    assert PARSER.render(text).count("</details>") == 3


def test_skips_for_other_fixtures_are_not_listed():
    text = report([a_record("fine"), *(a_record(n, skip_reason=NOT_FOR_FIXTURE) for n in "abcde")])
    assert "<summary>1 record</summary>" in text
    assert "demo/e" not in text
