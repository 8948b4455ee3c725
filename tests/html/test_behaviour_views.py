"""Every view shows what behaves differently. The examples here are synthetic."""

import re
import subprocess
import sys
from pathlib import Path

import attrs
import pytest
from browsing import DESKTOP, PHONE, contrast_and_brightness, texts, too_wide
from test_tested_views import PARTLY, change, printed, report_of

from evidence.kinds.change.details import Behaviour, ComparedFunction, Example, UncomparedFunction
from evidence.kinds.change.example_tests import as_test
from evidence.model.findings import Advisory, Rule
from evidence.report import ci, markdown
from evidence.report.html import packet

MARKUP = "<b>[red]|`##[error]\x1b\n\u202e'\""
OLD = "def fee(days):\n    return 6 if days == 4 else 1\n\n\nsum = fee\n"
NEW = f"""
class Late(Exception):
    pass


def fee(days):
    if days == -1:
        raise ValueError("days: -1")
    if days == -2:
        raise Late
    return {{4: 100, 5: 1.0, 6: range(2), {MARKUP!r}: {MARKUP!r}}}[days]


sum = fee
"""
CAP = Example(
    function="fee",
    path="fee.py",
    line=2,
    call="fee(4)",
    before="6",
    after="100",
    expected_by_test=False,
    module="fee",
    plain=True,
)


def example(call, after, **keys):
    return attrs.evolve(CAP, call=call, before="1", after=after, line=6, **keys)


EXAMPLES = (
    CAP,
    example(f"fee({MARKUP!r})", repr(MARKUP)),
    example("fee(-1)", "ValueError: days: -1", after_raises=True),
    example("fee(-2)", "Late", after_raises=True),
    example("fee(5)", "1.0"),
    example("sum(6)", "range(0, 2)", function="sum", expected_by_test=True),
)
SAME = ComparedFunction(function="tax", path="fee.py", line=9, inputs=1200, differs=False)
FOUND = Behaviour(
    compared=(attrs.evolve(SAME, function="fee", inputs=34, differs=True), SAME),
    not_compared=(UncomparedFunction(function="pay", path="fee.py", line=20, reason="It is new."),),
    inputs_tried=1234,
    examples=EXAMPLES,
)


def report_with(behaviour, command="try"):
    advisory = Advisory(Rule.BEHAVIOUR_CHANGED, "It returns 100.", "fee.py", 2)
    record = change(PARTLY, advisories=(advisory,))
    record = attrs.evolve(record, details=attrs.evolve(record.details, behaviour=behaviour))
    return report_of(record, command=command)


@pytest.mark.parametrize("command", ["try", "run"])
@pytest.mark.parametrize(
    ("behaviour", "said"),
    [
        (
            FOUND,
            [
                "1 of 2 functions differs, in 1,234 inputs; 1 function not compared",
                "no difference in 1,200 inputs",
                "not compared: it is new",
                "no test expects this",
                "no test was seen to expect this",
                "raises ValueError: days: -1",
            ],
        ),
        (
            Behaviour(compared=(SAME,), inputs_tried=1200, reason="Only Python is compared."),
            ["no difference in 1,200 inputs to 1 function; only Python is compared"],
        ),
        (Behaviour(reason="It is off in a copy."), ["it is off in a copy"]),
    ],
)
def test_every_view_says_what_was_compared(behaviour, said, command, capsys):
    report = report_with(behaviour, command)
    page = packet.render(report, "latest", self_reviewed=True).decode()
    for view in (" ".join(printed(report, capsys).split()), markdown.render(report), page):
        assert [text for text in said if text not in view] == []
        assert not re.search("[\x1b\u202e]", view)
    assert said[0] in ci.junit_xml(report).decode()


def test_before_and_after_stand_side_by_side(capsys):
    report = report_with(FOUND)
    assert re.search(r"\n    Call +Before +After\n    fee\(4\) +6 +100\n", printed(report, capsys))
    row = "| `fee.py:2` | `fee(4)` | `6` | `100` | no test expects this |"
    assert row in markdown.render(report)
    _, notice, _ = ci.annotations(report, Path("/project"), Path("/project"))
    assert notice.startswith("::notice file=fee.py,line=6,")
    assert notice.endswith("::sum(6)%0ABefore: 1%0AAfter: range(0, 2)")


def test_pasted_tests_pass_on_the_new_code_and_fail_on_the_old(tmp_path, capsys):
    output = printed(report_with(FOUND), capsys)
    assert "##[" not in output
    pasted = output.partition("paste these tests\n")[2].partition("\nTo look at")[0]
    (tmp_path / "test_pasted.py").write_text(pasted, encoding="utf-8")
    command = [sys.executable, "-B", "-m", "pytest", "-q", "--tb=no"]
    for code, result in ((NEW, "\n6 passed"), (OLD, "\n6 failed in")):
        (tmp_path / "fee.py").write_text(code, encoding="utf-8")
        env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        done = subprocess.run(
            command, cwd=tmp_path, env=env, capture_output=True, text=True, check=False
        )
        assert result in done.stdout


@pytest.mark.parametrize(
    "spoiled",
    [{"plain": False}, {"call": "fee(4)\nprint()"}, {"module": "my-fees"}, {"module": ""}],
)
def test_no_test_is_offered_that_would_not_run(spoiled):
    assert "assert fee(4) == 100" in as_test(CAP, 1)
    assert as_test(attrs.evolve(CAP, **spoiled), 1) == ""


def test_a_result_never_becomes_code():
    test = as_test(attrs.evolve(CAP, before="6\nprint()", after="print()"), 1)
    assert test.splitlines()[-2:] == [
        "    # Before the change, this returned 6\\nprint()",
        "    assert repr(fee(4)) == 'print()'",
    ]


@pytest.mark.parametrize(("viewport", "scheme"), [(DESKTOP, "light"), (PHONE, "dark")])
def test_the_page_shows_each_example_and_its_test(visit, tmp_path, viewport, scheme):
    html = packet.render(report_with(FOUND), "latest", self_reviewed=True)
    (tmp_path / "page.html").write_bytes(html)
    page = visit(tmp_path / "page.html", viewport, color_scheme=scheme)
    assert texts(page, ".examples .after")[:2] == ["100", repr(MARKUP)]
    page.locator(".paste summary").first.click()
    offered = page.locator(".paste code").all_text_contents()
    assert offered == [f"{as_test(one, n)}\n" for n, one in enumerate(EXAMPLES, 1)]
    assert page.locator(".paste button").first.is_visible()
    assert contrast_and_brightness(page)[0] >= 4.5
    assert too_wide(page) == []
