"""Pages at their size bounds, and those that `show` and `log` write."""

import shlex

import attrs
import pytest
from browsing import PHONE, ask, attempt, on_screen, texts, too_wide
from support import one

import evidence
from evidence.report.html.packet import render
from evidence.report.model import Report

GOOD, BAD = {"ok": True, "score": 1}, {"ok": False, "score": 0}


def test_a_diff_of_400_files(visit, project):
    project.write({"src/a.txt": "a\n"})
    project.write({"lines": "".join(f"value_{n} = compute({n}, 'text')\n" for n in range(100))})
    names = " ".join(f"src/m{n}.py" for n in range(398))
    script = f"tee {names} < lines > zz-stray.py; printf %0100000d 0 > src/long.txt"
    file = attempt(project, script).packet / "report.html"
    assert file.stat().st_size < 1_500_000

    page = visit(file)
    assert page.locator(".file").count() == 400
    assert texts(page, ".file .name")[0] == "zz-stray.py"
    assert "99,600 characters left out" in page.text_content(".file:has-text('long.txt')")
    assert "100 lines left out" in page.locator(".file").last.text_content()
    whole = shlex.split(page.inner_text("p.cut:has-text('Parts of this diff') code"))
    assert project.evidence(*whole[1:], code=None).stdout.count("\n+value_") == 39_900


def test_thousands_of_scenarios(visit, project, tmp_path):
    view = ask(project, {"good": GOOD, "bad": BAD})
    good, bad = one(view, "f.good"), one(view, "f.bad")

    def html(count):
        records = [*(attrs.evolve(good, id=f"q{n:04}") for n in range(count - 1)), bad]
        return render(Report(view.run, records), "p", self_reviewed=True)

    bounded = html(5_100)
    assert len(bounded) < 850_000
    assert bounded.count(b'<tr><td><b class="mark') == 5_000
    assert b"100 more scenarios left out" in bounded
    assert b">ask/f.bad</a></td>" in bounded

    (tmp_path / "page.html").write_bytes(html(2_000))
    page = visit(tmp_path / "page.html")
    assert on_screen(page.locator("#needs >> text=ask/f.bad"))
    assert page.locator(".grid tbody tr").count() == 2_000
    assert page.locator("#scenarios > .cut").count() == 0
    rows = ".grid tbody tr:not([hidden]) td:nth-child(2)"
    assert page.locator(rows).first.inner_text() == "ask/f.bad"
    page.fill("input", "q1998")
    assert texts(page, rows) == ["ask/q1998"]


def test_show_gives_the_decisions_and_a_command_that_works(visit, project, tmp_path):
    view, file = ask(project, {"good": GOOD, "bad": BAD}), tmp_path / "review.html"
    evidence.review(view.packet, project=project.root, decision="defer", notes="Why is it false?")
    project.evidence("show", "--html", file)
    page = visit(file)
    assert "A reviewer deferred it" in page.inner_text("#needs")
    assert texts(page, "#review blockquote") == ["Why is it false?"]
    assert {view.id, view.signer} <= set(texts(page, "#provenance code"))

    page.locator(".reason input").first.fill("It's known.")
    project.evidence(*shlex.split(page.inner_text(".command:has-text('Accept') code"))[1:])
    evidence.show(project=project.root, html=file)
    page.reload()
    assert "Waived: ask/f.bad" in page.inner_text("#review")
    assert texts(page, "h1") == ["Failed"]
    assert set(texts(page, ".command code")) == {f"evidence promote {view.id[:12]}"}


@pytest.mark.parametrize("name", ["report.html", "suites/ask/scenario-f.bad.json"])
def test_show_refuses_a_tampered_packet(project, tmp_path, name):
    view, file = ask(project, {"bad": BAD}), tmp_path / "review.html"
    evidence.show(project=project.root, html=file)
    file.unlink()
    spoiled = view.packet / name
    spoiled.chmod(0o644)
    spoiled.write_text(spoiled.read_text().replace("failed", "passed"))
    assert name in project.evidence("show", "--html", file, code=1).stderr
    assert not file.exists()


def test_a_page_goes_nowhere_that_it_would_do_harm(project):
    project.promote(ask(project, {"good": GOOD}))
    refused = {
        "build/latest/report.html": "inside the packet",
        ".evidence/page.html": "must not change",
        "scenarios/ask/suite.toml": "not an .html file",
        "missing/page.html": "no folder",
    }
    for name, cause in refused.items():
        with pytest.raises(evidence.InvalidInput, match=cause):
            evidence.show(project=project.root, html=project.root / name)
    evidence.show(project=project.root, html=project.root / "build/page.html")


def test_log_plots_totals_across_promotions(visit, project, tmp_path):
    file = tmp_path / "log.html"
    project.promote(ask(project, {"a": GOOD, "b": BAD}), waive=["ask/f.b"], notes="A known gap.")
    project.promote(ask(project, {"a": GOOD, "b": GOOD}))
    project.promote(ask(project, {"a": BAD, "b": BAD}), waive=["ask/*"], notes="Index rebuilt.")
    project.evidence("log", "--html", file)
    page = visit(file, PHONE)
    plots = {
        "Clean scenarios": "1 of 2, 2 of 2, 0 of 2",
        "score": "mean 0.5, mean 1, mean 0",
    }
    for title, values in plots.items():
        plot = page.get_by_role("img", name=f"{title}, by promotion: {values}", exact=True)
        half, full, none = (dot.bounding_box() for dot in plot.locator("circle").all())
        assert half["x"] < full["x"] < none["x"]
        assert full["y"] < half["y"] == pytest.approx((full["y"] + none["y"]) / 2, abs=0.5)
    assert texts(page, "blockquote") == ["Index rebuilt.", "A known gap."]
    assert too_wide(page) == []
