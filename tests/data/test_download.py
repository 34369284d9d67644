import os
import shutil
import signal
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

import lightgntk_core as lg
from lightgntk_core.data import catalogue, files
from tests.data.test_readers import tu_files
from tests.experiments.test_faults import forked, resource


class Faulty(SimpleHTTPRequestHandler):
    """A file named `fault` makes the next reply go wrong in the way that it says."""

    def do_GET(self):
        if not (fault := Path(self.directory, "fault")).exists():
            return super().do_GET()
        how, body = fault.read_text(), Path(self.directory, "MUTAG.zip").read_bytes()
        fault.unlink()
        if how != "hang up":
            self.send_response(200)
            if how == "stop short":
                self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[: len(body) // 2])


@pytest.fixture
def served(tmp_path, data, monkeypatch):
    """A folder served on loopback, which the catalogue takes for MUTAG's address."""
    (folder := tmp_path / "served").mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(Faulty, directory=folder))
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
    "body, cause",
    [
        (None, "HTTP 404"),
        (b"<html>Sign in</html>", "a web page"),
        (b"PK\5\6" + bytes(18), "holds no folder"),
    ],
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


@pytest.mark.parametrize(
    "fault, cause",
    [("hang up", "no connection"), ("stop short", "cut short"), ("no length", "not a valid zip")],
)
def test_a_broken_reply_leaves_nothing_and_the_next_try_works(served, home, fault, cause):
    publish(served)
    (served / "fault").write_text(fault)
    with pytest.raises(lg.UserError, match=f"Could not download MUTAG.*{cause}.*Try again"):
        lg.load("MUTAG")
    assert stored(home) == [] and lg.load("MUTAG").statistics()["graphs"] == 30


def stored(home):
    return [
        path.name for path in home.glob("downloads/**/*") if path.is_file() and path.name != ".lock"
    ]


@pytest.mark.parametrize("owner, step", [(files._Bar, "update"), (shutil, "copyfileobj")])
def test_a_kill_while_fetching_or_unpacking_leaves_no_dataset(served, home, owner, step):
    def die_there():
        setattr(owner, step, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
        lg.load("MUTAG")

    publish(served)
    assert forked(die_there) == -signal.SIGKILL
    assert stored(home) and not files.available(catalogue.find("MUTAG"))
    assert lg.load("MUTAG").statistics()["graphs"] == 30 and len(stored(home)) == 3


def test_a_download_to_a_full_disk_says_so(served, home):
    def with_no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        with pytest.raises(lg.UserError, match="Could not download MUTAG. The disk is full"):
            lg.load("MUTAG")

    publish(served)
    assert forked(with_no_room) == 0 and stored(home) == []


def test_a_zip_member_cannot_leave_its_folder(served, tmp_path):
    publish(served)
    with zipfile.ZipFile(served / "MUTAG.zip", "a") as archive:
        for name in ("../../../outside", str(tmp_path / "outside")):
            archive.writestr(zipfile.ZipInfo(name), "")
    assert lg.load("MUTAG").statistics()["graphs"] == 30 and not [*tmp_path.rglob("outside")]


def test_a_run_for_ray_downloads_even_in_the_server_and_ships_the_files_as_they_are_now(
    served, home, monkeypatch
):
    from lightgntk_core.experiments.cluster import luggage

    def shipped():
        return luggage.pack({"dataset": "MUTAG"})["downloads/TUDataset/MUTAG/raw/MUTAG_A.txt"][1]

    publish(served)
    monkeypatch.setattr(luggage.ray, "put", bytes)
    monkeypatch.setattr(files, "may_download", False)
    first, path = shipped(), home / "downloads/TUDataset/MUTAG/raw/MUTAG_A.txt"
    times = path.stat().st_atime_ns, path.stat().st_mtime_ns
    path.write_bytes(first[::-1])
    os.utime(path, ns=times)
    assert shipped() == first[::-1] != first
