"""Headless Chromium, and everything that a page makes it complain of or fetch."""

import contextlib
import shutil

from playwright.sync_api import sync_playwright


@contextlib.contextmanager
def opened(path, **options):
    """Yields the page, and a list of its console messages, errors, dialogs and requests."""
    url, trouble = path.resolve().as_uri(), []
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path=shutil.which("chromium-headless-shell")
        )
        page = chromium.new_page(**options)
        page.set_default_timeout(300_000)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error.stack))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url == url or trouble.append(request.url))
        page.goto(url)
        yield page, trouble
