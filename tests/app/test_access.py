import http.client
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from benchmarks.driving import serving
from lightgntk_app import server
from lightgntk_core.cli import main

TOKEN = "a-long-enough-token"
UPGRADE = {
    "Connection": "Upgrade", "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13", "Sec-WebSocket-Key": "A" * 22 + "==",
}  # fmt: skip


def status(url, path, **headers):
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    connection.request("GET", path, headers=headers)
    return connection.getresponse().status


def test_a_foreign_host_header_is_refused(tmp_path):
    with serving(tmp_path, "--read-only") as url:
        assert status(url, "/") == 200 and status(url, "/_stcore/stream", **UPGRADE) == 101
        assert status(url, "/", Host="example.test") == 400
        assert status(url, "/_stcore/stream", Host="example.test", **UPGRADE) != 101


@pytest.mark.browser
def test_only_the_token_opens_the_app(page, tmp_path, monkeypatch):
    monkeypatch.setenv("LIGHTGNTK_TOKEN", TOKEN)
    with serving(tmp_path, "--read-only") as url:
        for path in ("/", "/runs", "/_stcore/health", "/?token=wrong", "/?token="):
            assert status(url, path) == 403
        assert status(url, "/_stcore/stream", **UPGRADE) == 403
        page.goto(f"{url}/runs?token={TOKEN}&other=1")
        expect(page.get_by_text("There are no runs yet.")).to_be_visible()
        assert TOKEN not in page.url


@pytest.mark.parametrize(
    "options, guarded", [([], False), (["--token"], True), (["--host", "0.0.0.0"], True)]
)
def test_any_address_but_loopback_gets_a_token(options, guarded, monkeypatch):
    tokens = []
    monkeypatch.setattr(server, "serve", lambda *arguments: tokens.append(arguments[3]))
    with pytest.raises(SystemExit):
        main(["app", *options])
    assert len(tokens[0]) == 32 * guarded
