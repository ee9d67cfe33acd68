"""A browser tab that goes Back, with the back/forward cache on or off."""

from playwright.sync_api import Error

from tests.support.waiting import wait_until

# Playwright turns the cache off. Browsers differ on whether a page marked no-store may enter it,
# so "on" lets in all that Chromium can: those whose HTTP-only cookies have not changed.
CACHE_ON = {
    "ignore_default_args": ["--disable-back-forward-cache"],
    "args": [
        "--enable-features=BackForwardCache,"
        "CacheControlNoStoreEnterBackForwardCache:level/restore-unless-http-only-cookie-change"
    ],
}
_NOTE_SHOWING = """addEventListener("pageshow", (event) => setTimeout(() => {
    window.shown = {id: Math.random(), restored: event.persisted};
}))"""
# A page that is left sooner would take the timer into the cache, and click after Back.
_CLICK_AGAIN = """const timer = setTimeout(() => it.click(), 20);
    addEventListener("pagehide", () => clearTimeout(timer))"""


class Tab:
    """Drives the page through the DevTools protocol, because Playwright's own commands lose track
    of a page that comes out of the cache."""

    def __init__(self, page, cached):
        self.page, self.cached = page, cached
        page.add_init_script(_NOTE_SHOWING)
        self._session = page.context.new_cdp_session(page)

    def run(self, script):
        answer = self._session.send(
            "Runtime.evaluate", {"expression": script, "returnByValue": True, "userGesture": True}
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def text(self):
        return self._read("document.body?.innerText") or ""

    def value(self, name):
        return self.run(f"document.querySelector('[name={name}]').value")

    def press(self, label, *, twice=False):
        """Press the button or link that starts with these words, and wait for the next page."""
        found = f"""[...document.querySelectorAll("a, button, [type=submit]")]
            .find((e) => (e.value || e.textContent).trim().startsWith({label!r}))"""
        again = _CLICK_AGAIN if twice else ""
        self._leave(f"{{ const it = {found}; it.click(); {again} }}")

    def reload(self):
        self._leave("location.reload()")

    def back(self):
        self._leave("history.back()")

    def was_restored(self):
        return self.run("window.shown.restored")

    def _leave(self, script):
        before = wait_until(self._showing, "the page to load")
        self.run(script)
        wait_until(lambda: self._showing() not in {None, before}, "the next page")

    def _showing(self):
        return self._read("window.shown?.id")

    def _read(self, script):
        try:
            return self.run(script)
        except Error:  # between two pages
            return None
