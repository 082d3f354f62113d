"""A real Chromium, driven by Playwright."""

import contextlib
import os
from urllib.parse import urlencode

from playwright.sync_api import expect, sync_playwright

from .daemon import wait_for
from .programs import find_program
from .wine import WINE, host_uri

DESKTOP = {"viewport": {"width": 1440, "height": 900}}
PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}
_QUIET = [
    "--disable-gpu",
    "--disable-gpu-compositing",
    "--disable-software-rasterizer",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextlib.contextmanager
def chromium():
    """The headless shell, where there is one, paints the same pages for much less."""
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome", "chrome")
    path = WINE or find_program(*names)
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        if WINE:
            browser = playwright.chromium.connect(os.environ["HOST_CHROMIUM"])
        else:
            browser = playwright.chromium.launch(executable_path=path, args=_QUIET)
        with contextlib.closing(browser):
            yield browser


def open_page(browser, url, *, charts=True, **options):
    """A page of its own. Its `errors` collect exceptions and breaches of the content security policy."""
    page = browser.new_page(**DESKTOP | options)
    page.errors = []
    page.on("pageerror", lambda error: page.errors.append(error.stack or error.message))
    # plotly's script tries to add a style sheet for its maps as it loads. It is rightly refused.
    page.add_init_script("""addEventListener("securitypolicyviolation", (event) => {
        if (event.effectiveDirective !== "style-src-elem") throw new Error(event.effectiveDirective);
    })""")
    if not charts:  # The chart library costs a second to start.
        page.route("**/plotly.min.js", lambda route: route.fulfill(body="Plotly = {react() {}, purge() {}}"))
    page.goto(host_uri(url))
    return page


class Tab:
    """A page, with the steps that its tests share."""

    def __init__(self, page):
        self.page = page

    def __call__(self, selector, text=None):
        return self.page.locator(selector, has_text=text)

    def open(self, view, **query):
        self.page.evaluate("hash => location.hash = hash", f"{view}?{urlencode(query)}")

    def refresh(self):
        """Have the page ask for all that it shows now, as it does on coming back into view."""
        with self.page.expect_response("**/api/state"):
            self.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")

    def press(self, name, within="body"):
        (self(within) if isinstance(within, str) else within).get_by_role(
            "button", name=name, exact=True
        ).click()

    def chart(self, title):
        return Chart(self.page, title)


class Chart:
    """One of the live page's charts, once it is in view and painted."""

    def __init__(self, page, title):
        self.page, self.box = page, page.locator(".chart-box", has=page.locator("h3", has_text=title)).first
        self.until("plot.data")

    def until(self, condition):
        """Wait for a JavaScript expression of plotly's `plot`, and give its value."""
        read = (
            f"plot => {{ plot.scrollIntoView({{block: 'center'}}); try {{ return {condition} }} catch {{}} }}"
        )
        return wait_for(lambda: self.box.locator(".plot").evaluate(read), 30, condition)

    def range(self):
        return self.until("plot.layout.xaxis.range.map(x => typeof x === 'number' ? x : +new Date(x) / 1000)")

    def point(self, x):
        """Where a value of the x axis is on the screen."""
        (low, high), margin = self.range(), self.until("plot.layout.margin")
        box = self.box.locator(".chart").bounding_box()
        width = box["width"] - margin["l"] - margin["r"]
        return box["x"] + margin["l"] + width * (x - low) / (high - low), box["y"] + box["height"] / 2

    def drag(self, start, end):
        start, end = self.point(start), self.point(end)
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end)
        self.page.mouse.up()

    def read(self, x):
        self.page.mouse.move(*self.point(x))
        return self.box.locator(".readout")
