import shutil

import live
import pytest
from playwright.sync_api import expect, sync_playwright

FLAGS = "gpu", "quic", "background-networking", "component-update", "sync"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=[f"--disable-{flag}" for flag in FLAGS]
        )


@pytest.fixture
def page(browser):
    with browser.new_page(viewport={"width": 1280, "height": 760}, has_touch=True) as page:
        page.set_default_timeout(1000 * live.PATIENCE)
        expect.set_options(timeout=1000 * live.PATIENCE)
        errors = []
        for event in "pageerror", "dialog":
            page.on(event, lambda error: errors.append(error))
        yield page
        assert not errors
