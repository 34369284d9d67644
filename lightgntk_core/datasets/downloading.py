"""Fetch a benchmark's files, try again what may pass, and say why a download failed.

The folder of downloads may be the user's own. Locks and unfinished files stay in `WORK` within it,
and nothing outside that is deleted or overwritten.
"""

import shutil
import ssl
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from lightgntk_core.datasets.catalogue import Entry
from lightgntk_core.disk import space
from lightgntk_core.home import data_roots
from lightgntk_core.progress import Progress

WORK = ".lightgntk-downloading"
PAUSES = (1.0, 3.0)
"""The seconds before each further attempt at a file."""
TICK = 0.1
"""The seconds between chances to cancel a wait."""
TIMEOUT = 30
TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)


@contextmanager
def locked(entry: Entry, progress: Progress) -> Iterator[None]:
    """Wait for any other download of this dataset to end. `progress` may cancel the wait."""
    (work := data_roots()[-1] / WORK).mkdir(parents=True, exist_ok=True)
    lock = FileLock(work / f"{entry.name}.lock")
    while not lock.is_locked:
        progress(0)
        with suppress(Timeout):
            lock.acquire(TICK)
    try:
        yield
    finally:
        lock.release()


def fetch(entry: Entry, check: Callable[[Path], object], progress: Progress) -> Path:
    """Fetch into a scratch folder, and move it into place if `check` passes. Hold `locked`."""
    root = data_roots()[-1]
    scratch, target = root / WORK / f"{entry.name}.partial", root / entry.folder
    shutil.rmtree(scratch, ignore_errors=True)  # What a killed download left.
    scratch.mkdir()
    try:
        fetched, staged = scratch / "fetched", scratch / "staged"
        for path, url in entry.urls.items():
            _get(url, fetched, progress)
            content = _content(fetched, zipped=url.endswith(".zip"))
            (staged / path).parent.mkdir(parents=True, exist_ok=True)
            content.rename(staged / path)
        check(staged)
        target.parent.mkdir(parents=True, exist_ok=True)
        return staged.rename(target)
    finally:
        shutil.rmtree(scratch)


def _get(url: str, file: Path, progress: Progress) -> None:
    """pooch's own retry repeats a 404 and urllib3's misses a body cut short; neither cancels."""
    import pooch

    for pause in (*PAUSES, None):
        try:
            pooch.HTTPDownloader(_Bar(progress), 2**16, timeout=TIMEOUT)(url, str(file), None)
            return
        except OSError as error:
            if pause is None or not _is_transient(error):
                raise
        for _ in range(round(pause / TICK)):
            progress(0)
            time.sleep(TICK)


def _content(fetched: Path, zipped: bool) -> Path:
    """The file itself, or the one folder inside a zip."""
    with fetched.open("rb") as file:
        if file.read(256).lstrip().lower().startswith((b"<!doctype html", b"<html")):
            raise ValueError("the reply is a web page")
    if not zipped:
        return fetched
    if not zipfile.is_zipfile(fetched):
        raise ValueError("the reply is not a valid zip")
    shutil.unpack_archive(fetched, unpacked := fetched.with_name("zip"), "zip")
    if not (folders := sorted(unpacked.glob("[!_.]*/"))):
        raise ValueError("the zip holds no folder")
    return folders[0]


def _is_transient(error: OSError) -> bool:
    from requests import exceptions as failed

    if isinstance(error, failed.HTTPError) and error.response is not None:
        return error.response.status_code in TRANSIENT_STATUSES
    if isinstance(error, failed.ProxyError) or isinstance(_root(error), ssl.CertificateError):
        return False
    return isinstance(error, failed.ConnectionError | failed.Timeout | failed.ChunkedEncodingError)


def explain(entry: Entry, error: Exception) -> str:
    """Why the download failed, what may mend that, and how to do without it."""
    if space.is_full(error):
        return f"Could not download {entry.name}. {space.explain(error)}"
    cause, remedy = _diagnose(error)
    folder = data_roots()[0] / entry.folder
    wanted = "; ".join(
        f"the files inside {url} in {folder / path}"
        if url.endswith(".zip")
        else f"{url} at {folder / path}"
        for path, url in entry.urls.items()
    )
    return f"Could not download {entry.name} ({cause}). {remedy}, or put {wanted}."


def _diagnose(error: Exception) -> tuple[str, str]:
    """The cause and the remedy."""
    from requests import exceptions as failed

    root, again = _root(error), "Try again"
    detail = getattr(root, "strerror", None) or str(root)
    if isinstance(root, ssl.CertificateError):
        return (
            f"the server's certificate is not trusted: {root.verify_message}",
            "If your network has its own authority, name its certificate in $REQUESTS_CA_BUNDLE",
        )
    if isinstance(error, failed.ProxyError | failed.InvalidProxyURL):
        return f"the proxy failed: {detail}", "Check $HTTPS_PROXY and $NO_PROXY"
    if isinstance(error, failed.SSLError):
        return f"the secure connection failed: {detail}", again
    if isinstance(error, failed.HTTPError) and error.response is not None:
        return f"HTTP {error.response.status_code}", again
    if isinstance(root, TimeoutError):
        return f"the server was silent for {TIMEOUT} seconds", again
    if isinstance(error, failed.ChunkedEncodingError):
        return "the reply was cut short", again
    if isinstance(error, failed.ConnectionError):
        return f"no connection: {detail}", again
    return str(error), again


def _root(error: BaseException) -> BaseException:
    """The first failure, which requests and urllib3 wrap in several of their own."""
    earlier = error.__cause__ or error.__context__
    wraps = type(error).__module__.startswith(("requests", "urllib3"))
    return _root(earlier) if earlier and wraps else error


class _Bar:
    """Passes pooch's byte counts to a progress callback, which may cancel the download."""

    def __init__(self, progress: Progress) -> None:
        self.progress, self.total, self.done = progress, 0, 0

    def update(self, count: int) -> None:
        self.done += count
        self.progress(min(self.done / self.total, 1) if self.total else 0)

    def reset(self, *_: Any) -> None:
        self.done = 0

    close = reset
