import os
import shutil
import signal
import socket
import ssl
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

import lightgntk_core as lg
from lightgntk_core.datasets import catalogue, downloading, files
from lightgntk_core.errors import Cancelled
from lightgntk_core.progress import silent
from lightgntk_core.workspace import library
from tests.datasets.test_readers import tu_files
from tests.execution.test_faults import forked, resource


class Faulty(SimpleHTTPRequestHandler):
    """Each line of a file named `fault` makes one more reply go wrong in the way that it says."""

    def do_CONNECT(self):
        self.send_error(407)

    def do_GET(self):
        if not (fault := Path(self.directory, "fault")).exists():
            return super().do_GET()
        how, *later = fault.read_text().splitlines()
        body = Path(self.directory, "MUTAG.zip").read_bytes()
        fault.write_text("\n".join(later)) if later else fault.unlink()
        if how.isdecimal():
            self.send_error(int(how))
        elif how != "hang up":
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
    address(monkeypatch, f"http://127.0.0.1:{server.server_port}/MUTAG.zip")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(downloading, "PAUSES", (0, 0))
    yield folder
    server.shutdown()
    server.server_close()


def address(monkeypatch, url):
    entry = replace(library.find("MUTAG"), urls={"raw": url})
    monkeypatch.setattr(catalogue, "ENTRIES", (entry,))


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
    [
        ("hang up\n" * 3, "no connection: Remote end closed"),
        ("stop short\n" * 3, "cut short"),
        ("503\n" * 3, "HTTP 503"),
        ("403", "HTTP 403"),
        ("no length", "not a valid zip"),
    ],
)
def test_a_broken_reply_leaves_nothing_and_the_next_try_works(served, home, fault, cause):
    publish(served)
    (served / "fault").write_text(fault)
    with pytest.raises(lg.UserError, match=f"Could not download MUTAG.*{cause}.*Try again"):
        lg.load("MUTAG")
    assert stored(home) == [] and lg.load("MUTAG").statistics()["graphs"] == 30


@pytest.mark.parametrize("fault", ["hang up", "stop short", "503", "429"])
def test_a_passing_fault_is_tried_again(served, fault):
    publish(served)
    (served / "fault").write_text(f"{fault}\n" * 2)
    assert lg.load("MUTAG").statistics()["graphs"] == 30


def test_a_proxy_that_refuses_is_named(served, monkeypatch):
    port = library.find("MUTAG").urls["raw"].split("/")[2].split(":")[1]
    address(monkeypatch, f"https://localhost:{port}/MUTAG.zip")
    monkeypatch.setenv("https_proxy", f"http://me:secret@127.0.0.1:{port}")
    with pytest.raises(lg.UserError, match="the proxy failed: .*407.*HTTPS_PROXY") as caught:
        lg.load("MUTAG")
    assert "secret" not in str(caught.value)


def test_an_untrusted_certificate_is_named_and_not_tried_again(served, monkeypatch):
    def distrust(connection):
        handshakes.append(error := ssl.SSLCertVerificationError(1, "certificate verify failed"))
        error.verify_message = "self-signed certificate"
        raise error

    handshakes = []
    address(monkeypatch, library.find("MUTAG").urls["raw"].replace("http", "https"))
    monkeypatch.setattr(ssl.SSLSocket, "do_handshake", distrust)
    with pytest.raises(lg.UserError, match="not trusted: self-signed.*REQUESTS_CA_BUNDLE"):
        lg.load("MUTAG")
    assert len(handshakes) == 1


def test_a_silent_server_is_named(served, monkeypatch):
    monkeypatch.setattr(downloading, "TIMEOUT", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        address(monkeypatch, f"http://127.0.0.1:{mute.getsockname()[1]}/MUTAG.zip")
        with pytest.raises(lg.UserError, match="the server was silent"):
            lg.load("MUTAG")


def cancel_at(call):
    calls = iter(range(call - 1, -1, -1))

    def progress(done):
        if not next(calls):
            raise Cancelled

    return progress


def test_a_download_waits_only_for_its_own_dataset_and_can_stop_waiting(served):
    publish(served)
    entry = library.find("MUTAG")
    with downloading.locked(entry, silent), pytest.raises(Cancelled):
        files.download(entry, cancel_at(3))
    with downloading.locked(library.find("ENZYMES"), silent):
        assert files.download(entry) == files.locate(entry)


def test_the_pause_before_another_try_can_be_cancelled(served, home, monkeypatch):
    publish(served)
    (served / "fault").write_text("503")
    monkeypatch.setattr(downloading, "PAUSES", (3600,))
    with pytest.raises(Cancelled):
        files.download(library.find("MUTAG"), cancel_at(3))
    assert stored(home) == []


def test_the_users_own_files_among_the_downloads_are_left_alone(served, home):
    own = [
        home / "downloads" / name for name in (".partial/thesis.txt", ".lock", "TUDataset/a.txt")
    ]
    for path in own:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    publish(served)
    assert lg.load("MUTAG").statistics()["graphs"] == 30
    assert [path.read_text() for path in own] == ["mine"] * 3


def stored(home):
    found = home.glob("downloads/**/*")
    return [path.name for path in found if path.is_file() and path.suffix != ".lock"]


@pytest.mark.parametrize("owner, step", [(downloading._Bar, "update"), (shutil, "copyfileobj")])
def test_a_kill_while_fetching_or_unpacking_leaves_no_dataset(served, home, owner, step):
    def die_there():
        setattr(owner, step, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
        lg.load("MUTAG")

    publish(served)
    assert forked(die_there) == -signal.SIGKILL
    assert stored(home) and not files.available(library.find("MUTAG"))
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
    from lightgntk_core.execution.cluster import inputs

    def shipped():
        return inputs.pack({"dataset": "MUTAG"})["downloads/TUDataset/MUTAG/raw/MUTAG_A.txt"][1]

    publish(served)
    monkeypatch.setattr(inputs.ray, "put", bytes)
    monkeypatch.setattr(files, "may_download", False)
    first, path = shipped(), home / "downloads/TUDataset/MUTAG/raw/MUTAG_A.txt"
    times = path.stat().st_atime_ns, path.stat().st_mtime_ns
    path.write_bytes(first[::-1])
    os.utime(path, ns=times)
    assert shipped() == first[::-1] != first
