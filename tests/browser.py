"""A tab of the system's Chromium, which notes what a page asks for and complains of."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright


def find_chromium():
    """One that PARASIM_CHROMIUM names must be there."""
    if named := os.environ.get("PARASIM_CHROMIUM"):
        return shutil.which(named) or named
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextmanager
def opened_browser():
    no_hosts = "--host-resolver-rules=MAP * ~NOTFOUND"
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=find_chromium(), args=[no_hosts]) as browser,
    ):
        yield Tab(browser.new_page())


class Tab:
    def __init__(self, page):
        self.page, self.requests, self.complaints = page, [], []
        page.set_default_timeout(90_000)
        page.on("request", lambda request: self.requests.append(request.url))
        for event in ("console", "pageerror"):
            page.on(event, lambda complaint: self.complaints.append(str(complaint)))

    def open(self, path, width=1366, height=768):
        self.requests, self.complaints = [], []
        self.page.set_viewport_size({"width": width, "height": height})
        self.page.goto(path.as_uri())

    def texts(self, selector):
        return self.page.locator(selector).all_text_contents()
