"""Artifacts on the page: images beside the baseline's, and nothing in them runs."""

from browsing import PHONE
from support import sh

SVG = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="{}" height="20">'
    '<script>console.log("ran")</script></svg>'
)


def test_an_image_stands_beside_the_baselines_and_runs_no_script(project, visit):
    copy = sh("cp in.svg plot.svg; echo '<script>console.log(1)</script>' > page.html")
    scenario = {"id": "a", "command": copy, "artifacts": ["plot.svg", "page.html"]}
    fixture = [{"id": "f", "path": "fixture"}]
    files = {"fixture/in.svg": SVG.format(30)}
    project.suite("demo", [scenario], files, kind="command", fixture=fixture)
    project.promote(project.run())
    project.write({"scenarios/demo/fixture/in.svg": SVG.format(900)})
    page = visit(project.run().packet / "report.html")
    old, new = page.locator(".pictures img").all()
    assert [image.evaluate("image => image.naturalWidth") for image in (old, new)] == [30, 900]
    assert old.bounding_box()["x"] + 30 < new.bounding_box()["x"]
    assert page.locator(".pictures figcaption").all_inner_texts() == ["Baseline", "Now"]
    assert "<script>console.log(1)" in page.locator(".artifacts pre").text_content()
    page.set_viewport_size(PHONE)
    assert new.bounding_box()["width"] < PHONE["width"]
