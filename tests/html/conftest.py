import os
import shutil

import pytest
from browsing import DESKTOP, Tab


@pytest.fixture(scope="module")
def browser():
    """Not for the session: while Playwright runs, no other test could start an event loop."""
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        required = os.environ.get("EVIDENCE_REQUIRE_BROWSER") == "1"
        (pytest.fail if required else pytest.skip)("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    """Opens a file. The test fails if the page asks for anything else, or breaks its policy."""
    tabs = []

    def visit(file, viewport=DESKTOP, **options):
        tabs.append(Tab(browser.new_context(viewport=viewport, **options), file))
        return tabs[-1].page

    yield visit
    assert [fault for tab in tabs for fault in tab.close()] == []


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """For packets that a module shares, with a home of their own."""
    folder = tmp_path_factory.mktemp("pages")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(folder))
        patch.setenv("XDG_DATA_HOME", str(folder / "data"))
        patch.delenv("EVIDENCE_RUN_KEY", raising=False)
        patch.delenv("EVIDENCE_REVIEW_KEY", raising=False)
        yield folder
