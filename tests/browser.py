"""Headless Chromium, from the PATH."""

import os
import shutil
from contextlib import contextmanager

import pytest

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@contextmanager
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=_QUIET)


@contextmanager
def opened(path, width=1280):
    """The page, which must raise no error and ask for nothing."""
    if CHROMIUM is None and not os.environ.get("CI"):
        pytest.skip("Chromium is not on the PATH")
    with browser() as chromium:
        page, trouble = chromium.new_page(viewport={"width": width, "height": 900}), []
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", trouble.append)
        page.on(
            "request", lambda r: r.url.startswith(("data:", path.as_uri())) or trouble.append(r.url)
        )
        page.goto(path.as_uri())
        yield page
        assert trouble == []
