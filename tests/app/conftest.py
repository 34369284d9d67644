import os
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from benchmarks.driving import browsing
from lightgntk_app.server import services
from lightgntk_core.execution.workers import Workers

collect_ignore = ["watch"]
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


@pytest.fixture
def watched(tmp_path, monkeypatch):
    """No process started from here may reach another host, or open a path named `canary`."""
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("watch")), prepend=os.pathsep)
    monkeypatch.setenv("WATCH_LOG", str(log := tmp_path / "watch.log"))
    yield
    assert set(log.read_text(encoding="utf-8").splitlines()) == {"watched"}


@pytest.fixture
def read_only(monkeypatch):
    """No worker is started."""
    monkeypatch.setenv(services.READ_ONLY, "1")


@pytest.fixture
def no_workers(monkeypatch):
    """What a page in this process queues stays queued."""
    monkeypatch.setattr(Workers, "submit", lambda *_: None)
    monkeypatch.setattr(services, "workers", Workers)
