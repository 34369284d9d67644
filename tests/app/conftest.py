import re

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import CHROMIUM

expect.set_options(timeout=90_000)


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=offline)
        page = browser.new_page(viewport={"width": 1400, "height": 1100})
        hosts = set()
        page.on(
            "request", lambda request: hosts.update(re.findall(r"^https?://([^:/]+)", request.url))
        )
        yield page
        expect(page.get_by_test_id("stException")).to_have_count(0)
        assert hosts == {"127.0.0.1"}
