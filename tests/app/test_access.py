import http.client
from urllib.parse import urlsplit

import pytest
import streamlit as st
from playwright.sync_api import expect
from streamlit import config
from streamlit.runtime.context import ContextProxy
from streamlit.testing.v1 import AppTest

from benchmarks.driving import serving
from benchmarks.session import session
from lightgntk_app.server import services, startup
from lightgntk_core.cli import main
from lightgntk_core.datasets.importing.limits import LIMITS

TOKEN = "a-long-enough-token"
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "A" * 22 + "==",
}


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
    monkeypatch.setattr(startup, "serve", lambda *arguments: tokens.append(arguments[3]))
    with pytest.raises(SystemExit):
        main(["app", *options])
    assert len(tokens[0]) == 32 * guarded


def is_refused(script):
    app = AppTest.from_file(services.ROOT / script, default_timeout=60)
    for _ in range(2):  # A refused session gets no further by asking again.
        assert not app.run().exception
    return not app.header and "cannot ask for an access token" in app.error[0].value


@pytest.mark.parametrize(
    "option, value, refused",
    [
        ("server.address", "127.0.0.1", False),
        ("server.address", "localhost", False),
        ("server.address", "0.0.0.0", True),
        ("server.address", None, True),
        ("server.allowedHosts", [], True),
        ("server.allowedHosts", ["localhost", "*"], True),
    ],
)
def test_streamlit_run_serves_only_loopback(option, value, refused, read_only, monkeypatch):
    get_option = config.get_option
    monkeypatch.setattr(st, "get_option", lambda key: value if key == option else get_option(key))
    assert is_refused("app.py") == refused


def test_streamlit_run_refuses_a_visitor_from_elsewhere(read_only, monkeypatch):
    monkeypatch.setattr(ContextProxy, "ip_address", "127.0.0.2")
    assert is_refused("app.py")


def test_streamlit_run_shows_no_page_when_a_token_is_set(read_only, monkeypatch):
    monkeypatch.setenv("LIGHTGNTK_TOKEN", TOKEN)
    for script in (services.ROOT / "app.py", *services.ROOT.glob("pages/*.py")):
        assert is_refused(script), script


@pytest.mark.slow
def test_a_first_request_straight_to_a_page_is_refused(read_only, tmp_path, monkeypatch):
    monkeypatch.setenv("LIGHTGNTK_TOKEN", TOKEN)
    with serving(tmp_path, checkout=True) as url, session(url) as user:
        for name in ("data", "data", "runs", ""):
            assert [kind for kind, _ in user.open(name).elements] == ["alert"]
            assert "LIGHTGNTK_TOKEN is set" in user.text


def test_the_server_takes_uploads_as_large_as_the_importer_does():
    assert st.get_option("server.maxUploadSize") * 2**20 == LIMITS["bytes"]
