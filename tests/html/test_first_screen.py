"""What a reviewer sees first, and where it leads, in Chromium and in Firefox."""

import shlex
import sys

import attrs
import pytest
from browsing import DESKTOP, PHONE, attempt
from interface.samples import a_record, a_view
from support import Project

import evidence
from evidence.kinds.change.details import ChangeDetails
from evidence.model.findings import Finding, Rule
from evidence.model.results import ReviewState
from evidence.report.html import packet
from evidence.report.model import Report

TESTS = """from src.sums import add


def test_zero():
    assert add(0, 0) == 0


def test_negative():
    assert add(-1, -2) == -3


def test_small():
    assert add(1, 2) == 3
    assert add(2, 3) == 5


def test_large():
    assert add(100, 200) == 300


def test_larger():
    assert add(1000, 2000) == 3000
"""
# Lines 8 to 11 and line 14 are gone.
WEAKER = "".join(
    line for n, line in enumerate(TESTS.splitlines(True), 1) if n not in (8, 9, 10, 11, 14)
)
_CLIPPED = """(part) => part.scrollHeight > part.clientHeight + 1 && part.clientHeight > 0
  || part.getBoundingClientRect().right > innerWidth"""


@pytest.fixture(scope="module")
def blocked(folder):
    """A patch that breaks tests, removes a test and an assertion, and strays from its scope."""
    project = Project(folder / "blocked")
    project.write({"src/sums.py": "def add(a, b):\n    return a + b\n", "tests/test_a.py": TESTS})
    edits = {
        "src/sums.py": "def add(a, b):\n    return a * b\n",
        "tests/test_a.py": WEAKER,
        "stray.txt": "x\n",
    }
    script = "; ".join(f"printf %s {shlex.quote(text)} > {path}" for path, text in edits.items())
    proof = shlex.join([sys.executable, "-m", "pytest", "-q", "--disable-plugin-autoload"])
    return project, attempt(project, script, ["src/**", "tests/**"], proof)


@pytest.fixture(scope="module")
def accepted(blocked, folder):
    project, view = blocked
    options = {"decision": "accept", "waive": ["*"], "notes": "It multiplies now."}
    evidence.review(view.packet, project=project.root, **options)
    evidence.show(view.packet, project=project.root, html=folder / "accepted.html")
    return folder / "accepted.html"


@pytest.fixture
def page_of(tmp_path):
    def write(view, files=None):
        report = Report.of(view, lambda name: (files or {}).get(name.rpartition("/")[2]))
        (tmp_path / "page.html").write_bytes(packet.render(report, "p", self_reviewed=True))
        return tmp_path / "page.html"

    return write


def a_try(*controls):
    details = ChangeDetails(source=".", candidate="patch fix-rounding.patch", diff=False)
    change = a_record("try", suite="try", details=details, writes=("a.py",), scope=("**",))
    view = a_view([change, *controls])
    return attrs.evolve(view, run=attrs.evolve(view.run, command="try"))


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_each_kind_of_finding_shows_once_with_its_count_and_text(look, blocked, viewport):
    _, view = blocked
    window = look(view.packet / "report.html", viewport)
    titles = window.texts("#needs .FAIL > a")
    assert len(set(titles)) == len(titles) >= 4
    assert {"removes tests: 1 test", "out-of-scope-write: 1 finding"} <= set(titles)
    findings = view.records[0].findings
    assert len(findings) >= 6
    shown = " ".join(window.texts("#needs")[0].split())
    firsts = [group.findings[0] for group in Report.of(view).failed[0].groups]
    assert [shown.count(" ".join(one.message.split())) for one in firsts] == [1] * len(titles)
    assert not any(window.each("#needs *", _CLIPPED))
    files = {"stray.txt +1 -0", "tests/test_a.py +0 -5", "src/sums.py +1 -1"}
    assert set(window.texts("#changed .files p")) == files
    assert window.in_view("h1, #changed p, #needs li:first-child > a")
    if viewport is DESKTOP:
        assert window.in_view("#needs .FAIL > a")
        assert window.in_view("#next .command:first-of-type code")


def test_a_kind_of_finding_is_not_hidden_behind_other_scenarios(look, page_of):
    slow = [a_record(f"s{n}", Finding(Rule.PROTECTED_PATH, "Edited.", "x")) for n in range(9)]
    stray = a_record("last", Finding(Rule.OUT_OF_SCOPE_WRITE, "Written.", "y"))
    window = look(page_of(a_view([*slow, stray])))
    assert window.texts("#needs .FAIL > a") == [
        "protected-path: 9 findings",
        "out-of-scope-write: 1 finding",
    ]
    assert window.texts("#needs p")[-2:] == ["and 6 more", "demo/last, y Written."]


def test_a_link_to_removed_code_leads_to_the_removed_line(look, blocked):
    window = look(blocked[1].packet / "report.html")
    links = dict(window.each("#needs p a", "(a) => [a.textContent, a.hash]"))
    for line, code in ((8, "def test_negative():"), (14, "assert add(2, 3) == 5")):
        window.click(f"#needs a[href='{links[f'tests/test_a.py, old line {line}']}']")
        assert window.texts(":target td") == [str(line), "", "-", code]
        assert window.in_view(":target")


def test_a_failure_of_an_original_test_has_its_old_line(blocked):
    findings = blocked[1].records[0].findings
    lines = {(one.test.rpartition(":")[2], one.old_line) for one in findings if one.test}
    assert {("test_negative", 9), ("test_large", None)} <= lines


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_focus_stays_clear_of_the_sticky_bar(look, blocked, viewport):
    window = look(blocked[1].packet / "report.html", viewport)
    # The first file's heading is put right under the bar, with the focus on the next stop.
    window.evaluate("""(() => {
      const [first, second] = document.querySelectorAll(".file > summary");
      second.focus();
      scrollBy(0, first.getBoundingClientRect().top - 2);
    })()""")
    window.tab(back=True)
    assert window.texts(":focus .name") == window.texts(".file .name")[:1]
    assert window.in_view(":focus")


def test_waived_findings_are_not_red(look, blocked, accepted):
    findings = "#needs li:has(p), .findings, .flag, .card > summary .mark, .file .chip.FAIL, h1"
    assert set(look(blocked[1].packet / "report.html").colours(findings)) >= {"red"}
    window = look(accepted)
    assert set(window.colours(findings)) == {"amber"}
    assert window.texts("h1") == ["Failed"]
    assert "waived" in window.texts(".lead")[0]
    assert all("(waived)" in chip for chip in window.texts(".findings.FAIL b.chip"))


@pytest.mark.parametrize("state", list(ReviewState))
def test_only_an_acceptance_that_stands_waives(state):
    records = [a_record("bad", Finding(Rule.CHECK_FAILED, "No.")), a_record("good")]
    report = Report.of(a_view(records, review=state, approvals=1))
    assert [one.waived for one in report.records] == [state in ("accepted", "promoted"), False]


def test_a_missed_canary_is_the_headline_and_the_title_names_the_patch(look, page_of):
    blind = Finding(Rule.PROOF_BLIND, "`true` passed although the changed files don't parse")
    view = a_try(a_record("control-regression", blind, suite="try"))
    window = look(page_of(view))
    why = "MISSED: the proofs still pass when the changed code is broken on purpose"
    assert window.texts(".lead") == [f"Canary {why}. 1 file changed, all in scope."]
    assert Report.of(view).tried.status == f"failed: canary {why}"
    assert window.evaluate("document.title") == "patch fix-rounding.patch: Failed · evidence"


def test_the_headline_names_any_other_control_that_failed():
    crash = Finding(Rule.CRASH, "Killed.")
    controls = [a_record("control-regression", suite="try"), a_record("control-clean", crash)]
    headline = Report.of(a_try(*controls)).tried.headline
    assert headline.startswith("Control-clean came out error, expected clean.")


@pytest.fixture(scope="module")
def long_answers(folder):
    project = Project(folder / "answers")

    def run(word):
        rows = [word if n == 300 else f"row {n}" for n in range(1, 401)]
        project.suite(
            "ask",
            [{"id": name, "command": ["cat", name]} for name in ("lines", "wide")],
            {"f/lines": "\n".join(rows), "f/wide": " ".join(rows) * 5},
            kind="command",
            fixture=[{"id": "f", "path": "f"}],
        )
        return project.run()

    project.promote(run("BEFORE"))
    return run("AFTER").packet / "report.html"


def test_long_answers_show_the_place_that_differs(look, long_answers):
    window = look(long_answers)
    window.evaluate("document.querySelectorAll('details').forEach((part) => (part.open = true))")
    assert window.texts("#r0 .part:has(pre) > summary")[:2] == [
        "Old answer, from line 295",
        "New answer, from line 295",
    ]
    for card in ("#r0", "#r1"):
        old, new = window.texts(f"{card} pre")[:2]
        assert "BEFORE" in old[:600]
        assert "AFTER" in new[:600]
        assert "BEFORE" in window.texts(f"{card} .del")[0]
        assert "AFTER" in window.texts(f"{card} .add")[0]
