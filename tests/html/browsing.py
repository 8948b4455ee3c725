"""A watched browser tab, what to measure in it, and projects to make pages of."""

import json

from support import sh

import evidence

DESKTOP = {"width": 1280, "height": 720}
PHONE = {"width": 360, "height": 740}
# The lowest WCAG contrast of any text against the nearest background behind it.
_CONTRAST = """() => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
  const light = (colour) => {
    pen.fillStyle = colour;
    pen.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((n) => n / 255)
      .map((n) => (n <= 0.04045 ? n / 12.92 : ((n + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (part) => {
    const colour = getComputedStyle(part).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(part.parentElement) : colour;
  };
  const ratios = [...document.querySelectorAll("body :not(script)")]
    .filter((part) => [...part.childNodes].some((node) => node.data?.trim()))
    .map((part) => light(getComputedStyle(part).color) / light(behind(part)));
  return [Math.min(...ratios.map((n) => Math.max(n, 1 / n))), light(behind(document.body))];
}"""
# Panels clip, so text can run off the screen without widening the page.
_TOO_WIDE = """() => [...document.querySelectorAll("html, body *")]
  .filter((part) => part.getBoundingClientRect().right > innerWidth + 1
    || (part.matches("html, .box, .flush, .part") && part.scrollWidth > part.clientWidth + 1))
  .map((part) => part.outerHTML.slice(0, 80))"""


def url_of(file):
    return file if isinstance(file, str) else file.as_uri()


class Tab:
    def __init__(self, context, file):
        self.page, self._faults = context.new_page(), []
        url, note = url_of(file), self._faults.append
        context.set_offline(url.startswith("file:"))
        context.set_default_timeout(15_000)
        context.on("request", lambda request: request.url == url or note(request.url))
        # Chromium reports each breach of the policy on the console.
        self.page.on("console", lambda message: note(message.text))
        self.page.on("pageerror", lambda error: note(error.message))
        self.page.goto(url)

    def close(self):
        """Returns what the page should not have done."""
        self.page.title()  # Events arrive only during a call.
        self.page.context.close()
        return self._faults


def unfolded(page):
    page.evaluate("document.querySelectorAll('details').forEach((part) => (part.open = true))")
    return page


def too_wide(page):
    return unfolded(page).evaluate(_TOO_WIDE)


def contrast_and_brightness(page):
    return page.evaluate(_CONTRAST)


def on_screen(part):
    """Whole, and not under the bar at the top."""
    box, bar = part.bounding_box(), part.page.locator("nav").bounding_box()
    bottom = part.page.viewport_size["height"]
    return part.is_visible() and bar["height"] <= box["y"] <= bottom - box["height"]


def texts(page, selector):
    return page.locator(f"{selector} >> visible=true").all_inner_texts()


def attempt(project, script, scope=("src/**",), proof="true"):
    return evidence.try_change(
        project=project.root, command=sh(script), scope=scope, proofs=[proof], isolation="copy"
    )


def ask(project, answers):
    """Run a suite with a scenario for each answer, which holds if its `ok` is true."""
    project.suite(
        "ask",
        [{"id": name, "command": ["cat", name]} for name in answers],
        {f"f/{name}": json.dumps(answer) for name, answer in answers.items()},
        kind="command",
        fixture=[{"id": "f", "path": "f"}],
        expect_json={"ok": True},
        metrics={"score": {"path": "score", "direction": "higher"}},
    )
    return project.run()
