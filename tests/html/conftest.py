import os
import shutil
from pathlib import Path

import pytest
from browsing import DESKTOP, Tab, url_of
from windows import ChromiumWindow, FirefoxWindow


def _program(*names):
    if path := next(filter(None, map(shutil.which, names)), None):
        return path
    required = os.environ.get("EVIDENCE_REQUIRE_BROWSER") == "1"
    return (pytest.fail if required else pytest.skip)(f"{names[0]} is not installed")


@pytest.fixture(scope="module")
def browser():
    """Not for the session: while Playwright runs, no other test could start an event loop."""
    path = _program("chromium", "chromium-browser")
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


@pytest.fixture(scope="session")
def firefox():
    driver, program = _program("geckodriver"), _program("firefox", "firefox-esr")
    from selenium import webdriver

    options = webdriver.FirefoxOptions()
    # conda-forge's `firefox` is a script, which geckodriver refuses.
    packaged = Path(program).resolve().parent / "FirefoxApp/firefox"
    options.binary_location = str(packaged) if packaged.exists() else program
    options.add_argument("-headless")
    options.enable_bidi = True
    options.set_preference("network.dns.disabled", True)
    # Starting a process for each page would take most of the time.
    options.set_preference("fission.autostart", False)
    options.set_preference("dom.ipc.processPrelaunch.enabled", False)
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as started:
        yield started


@pytest.fixture(params=["chromium", "firefox"])
def look(request):
    """Opens a file, or a URL on this machine, as a `Window`. The test runs once in each browser."""
    if request.param == "chromium":
        visit = request.getfixturevalue("visit")
        return lambda file, viewport=DESKTOP: ChromiumWindow(visit(file, viewport))
    driver = request.getfixturevalue("firefox")
    return lambda file, viewport=DESKTOP: FirefoxWindow(driver, url_of(file), viewport)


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
