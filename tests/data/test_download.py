import shutil
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

import lightgntk_core as lg
from lightgntk_core.data import catalogue
from tests.data.test_readers import tu_files


@pytest.fixture
def served(tmp_path, data, monkeypatch):
    """A folder served on loopback, which the catalogue takes for MUTAG's address."""
    (folder := tmp_path / "served").mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/MUTAG.zip"
    monkeypatch.setattr(
        catalogue, "ENTRIES", (replace(catalogue.find("MUTAG"), urls={"raw": url}),)
    )
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield folder
    server.shutdown()
    server.server_close()


def publish(served):
    tu_files(served / "MUTAG", "MUTAG")
    shutil.make_archive(served / "MUTAG", "zip", served, "MUTAG")


def test_first_use_downloads_once_and_leaves_the_data_folder_alone(served, data, home):
    publish(served)
    assert lg.load("mutag").statistics()["graphs"] == 30
    assert (home / "downloads/TUDataset/MUTAG/raw/MUTAG_A.txt").exists() and not data.exists()
    (served / "MUTAG.zip").unlink()
    assert lg.load("mutag").statistics()["graphs"] == 30


@pytest.mark.parametrize(
    "body, cause", [(None, "HTTP 404"), (b"<html>Sign in</html>", "not a valid zip")]
)
def test_failed_download_says_what_to_put_where_and_can_be_retried(served, data, body, cause):
    if body:
        (served / "MUTAG.zip").write_bytes(body)
    with pytest.raises(lg.UserError, match=f"Could not download MUTAG.*{cause}") as caught:
        lg.load("MUTAG")
    assert str(data / "TUDataset/MUTAG/raw") in str(caught.value)
    publish(served)
    assert lg.load("MUTAG").statistics()["graphs"] == 30


def test_a_download_that_cannot_be_read_is_not_kept(served, home):
    tu_files(served / "MUTAG", "MUTAG", A=[(1, 999)])
    shutil.make_archive(served / "MUTAG", "zip", served, "MUTAG")
    with pytest.raises(lg.UserError, match="Could not download MUTAG"):
        lg.load("MUTAG")
    assert not (home / "downloads/TUDataset/MUTAG").exists()
