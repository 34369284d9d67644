"""Find a benchmark's raw files, download them if there are none, and read them."""

import hashlib
import os
import pickle
import time
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from importlib.resources.abc import Traversable
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from lightgntk_core.datasets import downloading
from lightgntk_core.datasets.catalogue import Entry
from lightgntk_core.errors import UserError
from lightgntk_core.home import data_roots
from lightgntk_core.progress import Progress, silent

if TYPE_CHECKING:
    from lightgntk_core.tasks.dataset import Dataset

DAMAGE = (
    OSError,
    EOFError,
    ValueError,
    LookupError,
    RuntimeError,
    pickle.UnpicklingError,
    zipfile.BadZipFile,
    zlib.error,
)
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


def origin(entry: Entry) -> str:
    """Where the dataset's content comes from, in words."""
    if not entry.urls:
        return "generated" if entry.size else "built in"
    source = locate(entry)
    return f"the benchmark in {source}" if source else "a benchmark to download"


def checksum(entry: Entry, progress: Progress = silent) -> str:
    """A hash of the dataset's raw files, which are downloaded first if need be."""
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
    if not entry.urls:
        return reader(entry.size) if entry.size else reader()
    source = _source(entry)
    try:
        return replace(reader(opened(source), entry.name), metric=entry.metric)
    except DAMAGE as error:
        raise UserError(
            f"Could not read {entry.name} from {source}: {error}. "
            "Restore its files, or move it away to download it again."
        ) from error


def _source(entry: Entry, progress: Progress = silent) -> Path:
    if not ((found := locate(entry)) or may_download):
        raise UserError(f"{entry.name} is not on this machine. Launch a run on it to download it.")
    return found or download(entry, progress)


def download(entry: Entry, progress: Progress = silent) -> Path:
    """The benchmark's folder. What is fetched is kept only if it reads as the dataset."""

    def check(folder: Path) -> None:
        _reader(entry)(folder, entry.name)

    try:
        with downloading.locked(entry, progress):
            return locate(entry) or downloading.fetch(entry, check, progress)
    except DAMAGE as error:
        raise UserError(downloading.explain(entry, error)) from error


def _reader(entry: Entry) -> Callable[..., "Dataset"]:
    return resolve_name(f"{__package__}.{entry.reader}")
