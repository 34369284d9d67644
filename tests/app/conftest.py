import re

import pytest
from playwright.sync_api import expect

from benchmarks.driving import browsing

expect.set_options(timeout=90_000)


@pytest.fixture
def page():
    with browsing() as page:
        hosts = set()
        page.on(
            "request", lambda request: hosts.update(re.findall(r"^https?://([^:/]+)", request.url))
        )
        yield page
        expect(page.get_by_test_id("stException")).to_have_count(0)
        assert hosts == {"127.0.0.1"}
