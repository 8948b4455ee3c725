"""A page in Chromium or in Firefox, behind the few calls that both drivers have."""

import json

# What lies at the middle of an element's first line is the element: nothing covers or clips it.
_UNCOVERED = """(part) => {
  const box = part.getClientRects()[0];
  const y = box.y + Math.min(box.height / 2, 8);
  return part.contains(document.elementFromPoint(box.x + box.width / 2, y));
}"""


class Window:
    def each(self, selector, function):
        """Call a JavaScript function with each rendered element that the selector matches."""
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{found}.filter((part) => part.checkVisibility()).map({function})")

    def texts(self, selector):
        return self.each(selector, "(part) => part.innerText.trim()")

    def in_view(self, selector):
        """Whether there are such elements, and a reader sees where each starts."""
        seen = self.each(selector, _UNCOVERED)
        return bool(seen) and all(seen)

    def colours(self, selector):
        """The names, in the style sheet, of the colours that mark these elements."""
        name = """(part) => ["red", "amber", "green", "blue", "violet", "dim"].find((name) =>
          getComputedStyle(part).getPropertyValue("--tone").trim()
            === getComputedStyle(part).getPropertyValue(`--${name}`).trim())"""
        return self.each(selector, name)


class ChromiumWindow(Window):
    def __init__(self, page):
        self._page = page

    def evaluate(self, expression):
        return self._page.evaluate(expression)

    def click(self, selector):
        self._page.locator(selector).first.click()

    def tab(self, *, back=False):
        self._page.keyboard.press("Shift+Tab" if back else "Tab")


class FirefoxWindow(Window):
    """Through Selenium, since Playwright needs a Firefox of its own making."""

    def __init__(self, driver, url, viewport):
        self._driver = driver
        driver.get("about:blank")
        tab = driver.current_window_handle
        driver.browsing_context.set_viewport(context=tab, viewport=viewport)
        driver.get(url)

    def evaluate(self, expression):
        return self._driver.execute_script(f"return {expression}")

    def click(self, selector):
        self._driver.find_element("css selector", selector).click()

    def tab(self, *, back=False):
        from selenium.webdriver import ActionChains, Keys

        keys = ActionChains(self._driver)
        if back:
            keys.key_down(Keys.SHIFT)
        keys.send_keys(Keys.TAB).key_up(Keys.SHIFT).perform()
