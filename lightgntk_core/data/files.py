"""Find a benchmark's raw files, download them if there are none, and read them."""

import hashlib
import os
import pickle
import shutil
import time
import zipfile
import zlib
from collections.abc import Callable
from functools import lru_cache
from importlib.resources.abc import Traversable
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from lightgntk_core.data import disk, imported
from lightgntk_core.data.catalogue import Entry
from lightgntk_core.errors import UserError
from lightgntk_core.home import data_roots
from lightgntk_core.progress import Progress, silent

if TYPE_CHECKING:
    from lightgntk_core.data.task import Dataset

DAMAGE = (
    OSError, EOFError, ValueError, LookupError, RuntimeError,
    pickle.UnpicklingError, zipfile.BadZipFile, zlib.error,
)  # fmt: skip
SETTLED_SECONDS = 2
"""A file's times cannot show a second change within one tick of its file system's clock."""
may_download = True
"""The app's server turns this off: only a run that was launched downloads, and no view."""


def locate(entry: Entry) -> Path | None:
    """The benchmark's folder, or a zip of that folder, if either is on this machine."""
    paths = (root / (entry.folder + suffix) for root in data_roots() for suffix in ("", ".zip"))
    return next((path for path in paths if path.is_file() or any(path.glob("*"))), None)


def opened(source: Path) -> Traversable:
    """What `locate` found, as a folder."""
    return zipfile.Path(source) / source.stem if source.is_file() else source


def available(entry: Entry) -> bool:
    """Whether the dataset opens with no download."""
    return not entry.urls or locate(entry) is not None


def checksum(entry: Entry, progress: Progress = silent) -> str:
    """A hash of the dataset's raw files, which are downloaded first if need be."""
    if entry.imported:
        content = (imported.root() / entry.name / imported.CONTENT).read_bytes()
        return hashlib.sha256(entry.name.encode() + content).hexdigest()
    raw = []
    if entry.urls:
        source = _source(entry, progress)
        raw = [source, *source.glob("*.txt"), *source.glob("raw/*"), *source.glob("split/*/*")]
    return _digest(entry.name, *((path, stamp(path)) for path in sorted(raw) if path.is_file()))


@lru_cache(maxsize=64)
def _digest(name: str, *stamped: tuple[Path, object]) -> str:
    digest = hashlib.sha256(name.encode())
    for path, _ in stamped:
        digest.update(path.name.encode() + path.read_bytes())
    return digest.hexdigest()


def stamp(path: Path) -> object:
    """Equal to an earlier stamp only if the file is unchanged. No program can set POSIX's ctime."""
    facts = path.stat()
    if os.name != "posix" or facts.st_ctime > time.time() - SETTLED_SECONDS:
        return object()
    return facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns


def read(entry: Entry) -> "Dataset":
    reader = _reader(entry)
    if entry.imported:
        return reader(imported.root() / entry.name)
    if not entry.urls:
        return reader(entry.size) if entry.size else reader()
    source = _source(entry)
    try:
        return reader(opened(source), entry.name)
    except DAMAGE as error:
        raise UserError(
            f"Could not read {entry.name} from {source}: {error}. "
            "Restore its files, or remove it to download it again."
        ) from error


def _source(entry: Entry, progress: Progress = silent) -> Path:
    if not ((found := locate(entry)) or may_download):
        raise UserError(f"{entry.name} is not on this machine. Launch a run on it to download it.")
    return found or download(entry, progress)


def download(entry: Entry, progress: Progress = silent) -> Path:
    """Fetch into a scratch folder, and keep the files only if they read as the dataset."""
    root = data_roots()[-1]
    (root / entry.folder).parent.mkdir(parents=True, exist_ok=True)
    with FileLock(root / ".lock"):
        if found := locate(entry):
            return found
        scratch, staged = root / ".partial", root / ".partial" / "staged"
        shutil.rmtree(scratch, ignore_errors=True)  # What a killed download left.
        scratch.mkdir()
        try:
            for path, url in entry.urls.items():
                _fetch(url, staged / path, scratch, progress)
            _reader(entry)(staged, entry.name)
            return staged.rename(root / entry.folder)
        except DAMAGE as error:
            raise UserError(_by_hand(entry, error)) from error
        finally:
            shutil.rmtree(scratch)


def _reader(entry: Entry) -> Callable[..., "Dataset"]:
    return resolve_name(f"{__package__}.{entry.reader}")


def _fetch(url: str, target: Path, scratch: Path, progress: Progress) -> None:
    """Save a file as `target`, or the one folder inside a zip."""
    import pooch

    fetched = scratch / "fetched"
    pooch.HTTPDownloader(_Bar(progress), 2**16, timeout=30)(url, str(fetched), None)
    with fetched.open("rb") as file:
        if file.read(256).lstrip().lower().startswith((b"<!doctype html", b"<html")):
            raise ValueError("the reply is a web page")
    if url.endswith(".zip"):
        if not zipfile.is_zipfile(fetched):
            raise ValueError("the reply is not a valid zip")
        shutil.unpack_archive(fetched, scratch / "zip", "zip")
        if not (folders := sorted((scratch / "zip").glob("[!_.]*/"))):
            raise ValueError("the zip holds no folder")
        fetched = folders[0]
    target.parent.mkdir(parents=True, exist_ok=True)
    fetched.rename(target)


def _by_hand(entry: Entry, error: Exception) -> str:
    from requests.exceptions import ChunkedEncodingError, RequestException

    if disk.is_full(error):
        return f"Could not download {entry.name}. {disk.explain(error)}"
    cause = str(error)
    if isinstance(error, ChunkedEncodingError):
        cause = "the reply was cut short"
    elif isinstance(error, RequestException):
        reply = error.response
        cause = "no connection" if reply is None else f"HTTP {reply.status_code}"
    folder = data_roots()[0] / entry.folder
    wanted = "; ".join(
        f"the files inside {url} in {folder / path}"
        if url.endswith(".zip")
        else f"{url} at {folder / path}"
        for path, url in entry.urls.items()
    )
    return f"Could not download {entry.name} ({cause}). Try again, or put {wanted}."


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
