"""A packet's own page, in Chromium."""

import shlex
import shutil
import sys

import pytest
from browsing import (
    DESKTOP,
    PHONE,
    Tab,
    ask,
    attempt,
    contrast_and_brightness,
    on_screen,
    texts,
    too_wide,
    unfolded,
)
from support import REPOSITORY, Project

import evidence

TESTS = "from src.sums import add\n\n\ndef test_add():\n    assert add(1, 2) == 3\n"
GOOD = {"ok": True, "score": 1}
MARKUP = [
    "<img src=x onerror=console.log(1)>",
    '"><script>console.log(2)<',
    "[link](x) **bold** `<u>`",
    "[red]rich[bold] &amp; {{ 7 * 7 }}",
    "::error::planted =cmd|' C calc'!A0",
    "한글 " + "w" * 200,
]
HIDDEN = {"\x1b[2J\x07": r"\x1b[2J\x07", "a\u202eb": r"a\u202eb"}


@pytest.fixture(scope="module")
def blocked(folder):
    """A change that breaks the code, loosens its test and writes outside its scope."""
    project = Project(folder / "it's 한글")
    project.write({"src/sums.py": "def add(a, b):\n    return a + b\n", "tests/test_a.py": TESTS})
    script = (
        "printf 'def add(a, b):\\n    return a * b\\n' > src/sums.py; echo x > stray.txt; "
        f"printf %s {shlex.quote(TESTS.replace('== 3', '> 0'))} > tests/test_a.py"
    )
    proof = shlex.join([sys.executable, "-m", "pytest", "-q", "--disable-plugin-autoload"])
    return attempt(project, script, ["src/**", "tests/**"], proof).packet / "report.html"


@pytest.fixture(scope="module")
def compared(folder):
    """Against a baseline, one scenario fails, one answers otherwise and one is the same."""
    project = Project(folder / "compared")
    project.promote(ask(project, {"same": GOOD, "reworded": GOOD, "broken": GOOD}))
    answers = {"same": GOOD, "reworded": GOOD | {"why": "so"}, "broken": GOOD | {"ok": False}}
    return ask(project, answers).packet / "report.html"


@pytest.fixture(params=["blocked", "compared"])
def either(request, browser):
    return request.getfixturevalue(request.param)


def test_the_policy_stops_what_is_slipped_into_a_page(browser, blocked, tmp_path):
    slipped = "<img src=x.png><script>document.title = 'ran'</script></main>"
    (tmp_path / "page.html").write_text(blocked.read_text().replace("</main>", slipped))
    tab = Tab(browser.new_context(), tmp_path / "page.html")
    assert tab.page.title().endswith(": Failed · evidence")
    assert sum("Content Security Policy" in fault for fault in tab.close()) == 2


def test_the_first_screen_the_width_the_contrast_and_the_links(visit, either):
    page = visit(either)
    assert texts(page, "h1") == ["Failed"]
    assert "no sandbox" in page.inner_text("#not-proven")
    needs = page.locator("#needs li").all()
    assert len(needs) >= 3
    first = [page.locator("h1"), *needs, page.locator("#not-proven li").first]
    assert all(map(on_screen, first))
    # Measuring the width unfolds the page, so it comes after the first screen.
    for viewport, scheme in ((PHONE, "dark"), (DESKTOP, "light")):
        page.set_viewport_size(viewport)
        page.emulate_media(color_scheme=scheme)
        assert too_wide(page) == []
        contrast, brightness = contrast_and_brightness(page)
        assert contrast >= 4.5
        assert (brightness > 0.5) == (scheme == "light")
    ids = page.eval_on_selector_all("[id]", "(all) => all.map((part) => `#${part.id}`)")
    links = page.eval_on_selector_all("a", "(all) => all.map((a) => a.getAttribute('href'))")
    assert {ids.count(link) for link in links} == {1}


def test_without_scripts(visit, compared):
    page = visit(compared, java_script_enabled=False)
    assert texts(page, "button, input, select") == []
    assert texts(page, ".grid td:nth-child(2)") == ["ask/f.broken", "ask/f.reworded", "ask/f.same"]
    assert texts(page, ".command code")[0].startswith("evidence review @")
    page.click(".grid >> text=ask/f.same")
    assert page.locator(":target").get_by_text("cat same").is_visible()


def test_a_finding_leads_to_its_line(visit, blocked):
    page = visit(blocked)
    page.click("#needs li:has-text('test-weakened') a")
    assert texts(page, ":target td") == ["", "5", "+", "    assert add(1, 2) > 0"]
    assert texts(page, ":target mark") == ["> 0"]
    assert texts(page, ":target .k") == ["assert"]
    assert on_screen(page.locator(":target"))
    assert "test-weakened" in page.inner_text(":target + tr")

    page.click(".file > summary:has-text('stray.txt')")
    page.click(".findings a:has-text('stray.txt')")
    assert texts(page, ":target .add td") == ["", "1", "+", "x"]


def test_tests_controls_and_provenance(visit, blocked, compared):
    page = visit(blocked)
    assert texts(page, ".tests tr:has-text('test_add') td") == ["passed", "passed", "failed"]
    assert texts(page, ".file .name")[-1] == "src/sums.py"
    assert "1 of 1 restored the workspace exactly" in page.inner_text("#provenance")
    assert texts(page, ".flags li:has-text('Changes blocked') b") == ["1"]
    assert "false_positive" not in page.text_content("main")
    assert texts(page, "h3:has-text('Authority') + ul b") == ["false"] * 6
    assert texts(page, "#controls .mark") == ["skipped"] * 4
    page = visit(compared)
    assert texts(page, "#controls .mark") == ["clean", "caught", "caught", "caught"]
    assert texts(page, ".grid code") != []


@pytest.mark.parametrize(
    ("proof", "verdict", "lead", "need"),
    [
        (
            f"{shlex.quote(sys.executable)} -c 'import src.a'",
            "Passed, testing not measured",
            "1 file changed, all in scope; no findings.",
            "The diff",
        ),
        ("true", "Failed", "Canary MISSED", "proof-blind"),
    ],
    ids=["watched", "blind"],
)
def test_a_change_with_no_findings(visit, project, proof, verdict, lead, need):
    project.write({"src/a.py": "a = 1\n"})
    view = attempt(project, "echo '# a\u202eb' >> src/a.py", proof=proof)
    page = visit(view.packet / "report.html")
    assert texts(page, "h1") == [verdict]
    assert lead in page.inner_text(".lead")
    assert need in page.inner_text("#needs")
    page.click("#needs >> text=Hidden characters")
    assert texts(page, ":target .ctl") == [r"\u202e"]


def test_wrong_picks_show_in_a_run_that_passed(visit, project):
    shutil.copytree(REPOSITORY / "scenarios/locate", project.root / "scenarios/locate")
    view = project.run()
    wrong = {r.id for r in view.records if r.is_scenario and not r.metrics["det.overall"]}
    page = visit(view.packet / "report.html")
    assert texts(page, "h1") == ["Passed"]
    assert "No baseline for 1 suite" in page.inner_text("#needs")
    assert set(texts(page, ".picks tr:has([data-label$=overall] .FAIL) th")) == wrong != set()
    assert len(texts(page, ".grid tr:has-text('wrong pick')")) == len(wrong)
    # The last record's details are folded twice.
    page.locator(".grid a").last.click()
    assert on_screen(page.locator(".quiet :target dl"))


def test_the_filter(visit, compared):
    page = visit(compared)

    def rows():
        return [name.removeprefix("ask/f.") for name in texts(page, ".grid td:nth-child(2)")]

    page.select_option("select", label="Differ from the baseline")
    assert rows() == ["broken", "reworded"]
    page.fill("input", "CLEAN rew")
    assert (rows(), page.inner_text("output")) == (["reworded"], "1 of 3")
    page.select_option("select", label="Did not pass")
    assert (rows(), page.inner_text("output")) == ([], "0 of 3")
    page.fill("input", "")
    assert rows() == ["broken"]
    page.select_option("select", label="All")
    assert (len(rows()), page.inner_text("output")) == (3, "")


def test_by_keyboard_alone(visit, compared):
    page = visit(compared, permissions=["clipboard-write"])

    def tab_to(selector):
        for _ in range(60):
            page.keyboard.press("Tab")
            focus = page.locator(":focus")
            assert focus.evaluate("(part) => getComputedStyle(part).outlineStyle") == "solid"
            if focus.and_(page.locator(selector)).count():
                return
        pytest.fail(f"Tab never reaches {selector}")

    tab_to("input")
    page.keyboard.type("f.same")
    tab_to(".grid a")
    page.keyboard.press("Enter")
    tab_to(":target summary:text-is('Answer'), :target summary:text-is('New answer')")
    page.keyboard.press("Enter")
    assert '"score": 1' in texts(page, ":target pre")[0]
    tab_to("button")
    page.keyboard.press("Enter")
    page.wait_for_selector("button:text-is('Copied')")


def test_the_copied_command_names_a_downloaded_packet(visit, blocked, tmp_path):
    download = shutil.copytree(blocked.parent, tmp_path / "it's 한글 (1)")
    page = visit(download / "report.html", permissions=["clipboard-read", "clipboard-write"])
    page.locator("button").first.click()
    page.wait_for_selector("button:text-is('Copied')")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert shlex.split(copied) == ["evidence", "review", str(download)]


def test_a_page_holds_no_path_of_the_machine_that_ran(project, tmp_path):
    project.change([{"id": "a", "command": ["true"]}])
    page = (project.run(out_dir=tmp_path / "runner").packet / "report.html").read_text()
    assert "evidence review <span data-packet>@" in page
    assert str(tmp_path) not in page


def test_names_output_and_notes_stay_text(visit, project, tmp_path):
    planted, spelled = [*MARKUP, *HIDDEN], [*MARKUP, *HIDDEN.values()]
    text = "\n".join(["</pre></details></table></script><!--", *planted])
    project.write({"src/a.txt": "a\n", "text": text})
    script = f"touch -- {shlex.join(planted)}; cp text src/a.py; cat text"
    view = attempt(project, script)
    evidence.review(view.packet, project=project.root, decision="reject", notes=text)
    evidence.show(project=project.root, html=tmp_path / "show.html")
    project.evidence("log", "--html", tmp_path / "log.html")
    places = {
        view.packet / "report.html": [".file .name", ".findings a", ".diff", "pre"],
        tmp_path / "show.html": [".file .name", "blockquote"],
        tmp_path / "log.html": ["#recurring code", "blockquote"],
    }
    for file, selectors in places.items():
        page = unfolded(visit(file, PHONE))
        for selector in selectors:
            shown = "\n".join(texts(page, selector))
            assert [one for one in spelled if one not in shown] == [], (file.name, selector)
        assert page.locator("img, u, main script, a:not([href^='#'])").count() == 0
        assert not {"\x1b", "\x07", "\u202e"} & set(page.text_content("html"))
        assert too_wide(page) == []
