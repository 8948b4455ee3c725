import pytest
from browsing import PHONE, ask
from support import Project, sh

import evidence
from evidence.report import wording


@pytest.mark.parametrize(
    ("values", "shown"),
    [
        ((12000.0, 12000.4), ["12,000", "12,000.4"]),
        ((0.91231, 0.91234), ["0.91231", "0.91234"]),
        ((0.00001234, -1234567.8), ["0.00001234", "-1,234,568"]),
        ((0.1 + 0.2, 0.3), ["0.3", "0.3"]),
        ((99999.7, 0.0, 1e300), ["100,000", "0", "1e+300"]),
    ],
)
def test_numbers_are_readable_and_differ_where_their_values_do(values, shown):
    digits = wording.digits_to_tell_apart(values)
    assert [wording.number(value, digits) for value in values] == shown


@pytest.fixture(scope="module")
def history(folder):
    project = Project(folder / "history")

    def run(a, b, ok=True):
        return ask(project, {"a": {"ok": True, "score": a}, "b": {"ok": ok, "score": b}})

    stray = {"id": "stray", "command": sh("echo b > b"), "expect": "out-of-scope"}
    project.change([{"id": "fine", "command": ["true"]}, stray], name="guard")
    project.promote(run(12000, 12000))
    project.promote(run(12000, 11999.6, ok=False), waive=["ask/*"], notes="Known.")
    worse = run(5, 5)
    evidence.review(worse.packet, project=project.root, decision="reject")
    evidence.log(project=project.root, html=folder / "history.html")
    return folder / "history.html", worse.id


def test_a_small_drift_and_a_regression_are_told(look, history):
    file, worse = history
    page = look(file, PHONE)
    asked = "#trends section:first-child"
    clean, score = (
        " ".join(text.split())
        for text in page.texts(f"{asked} figure")
        if text.startswith(("Clean", "score"))
    )
    assert "mean 11,999.8 first: mean 12,000" in score
    assert "The axis does not start at zero." in score
    assert "1 of 2 first: 2 of 2" in clean
    assert "1 scenario did not come out as expected." in clean
    assert "f.b, score: 12,000 → 11,999.6" in page.texts(".changes li")
    assert page.texts("#trends .cut code") == [f"evidence show {worse[:12]}"]
    assert "e+" not in page.texts("main")[0]
    [guarded, *_] = page.texts("#trends section:last-child .legend")
    assert guarded.startswith("The rest: 1 out-of-scope. The suite expects that")
