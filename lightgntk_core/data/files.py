"""Find a benchmark's raw files, download them if there are none, and read them."""

import hashlib
import pickle
import shutil
import zipfile
import zlib
from importlib.resources.abc import Traversable
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from lightgntk_core.data.catalogue import Entry
from lightgntk_core.errors import UserError
from lightgntk_core.home import data_roots
from lightgntk_core.progress import Progress, silent

if TYPE_CHECKING:
    from lightgntk_core.data.task import Dataset

_DAMAGE = (
    OSError, EOFError, ValueError, LookupError, RuntimeError,
    pickle.UnpicklingError, zipfile.BadZipFile, zlib.error,
)  # fmt: skip


def locate(entry: Entry) -> Path | None:
    """The benchmark's folder, or a zip of that folder, if either is on this machine."""
    paths = (root / (entry.folder + suffix) for root in data_roots() for suffix in ("", ".zip"))
    return next((path for path in paths if path.is_file() or (path / "raw").is_dir()), None)


def available(entry: Entry) -> bool:
    """Whether the dataset opens with no download."""
    return not entry.urls or locate(entry) is not None


def checksum(entry: Entry, progress: Progress = silent) -> str:
    """A hash of the dataset's raw files, which are downloaded first if need be."""
    digest = hashlib.sha256(entry.name.encode())
    if entry.urls:
        source = locate(entry) or download(entry, progress)
        raw = [source, *source.glob("raw/*"), *source.glob("split/*/*")]
        for path in sorted(filter(Path.is_file, raw)):
            digest.update(path.name.encode() + path.read_bytes())
    return digest.hexdigest()


def read(entry: Entry) -> "Dataset":
    reader = resolve_name(f"{__package__}.{entry.reader}")
    if not entry.urls:
        return reader(entry.size) if entry.size else reader()
    source = locate(entry) or download(entry)
    try:
        folder: Traversable = zipfile.Path(source) / source.stem if source.is_file() else source
        return reader(folder, entry.name)
    except _DAMAGE as error:
        raise UserError(
            f"Could not read {entry.name} from {source}: {error}. "
            "Restore its files, or remove it to download it again."
        ) from error


def download(entry: Entry, progress: Progress = silent) -> Path:
    """Fetch into a scratch folder and rename it, so that a failure leaves nothing half done."""
    import pooch

    target = data_roots()[-1] / entry.folder
    target.parent.mkdir(parents=True, exist_ok=True)
    with (
        FileLock(f"{target.parent / '.download'}.lock"),
        TemporaryDirectory(dir=data_roots()[-1]) as scratch,
    ):
        if found := locate(entry):
            return found
        staged, fetched = Path(scratch, "staged"), Path(scratch, "fetched")
        for path, url in entry.urls.items():
            try:
                pooch.HTTPDownloader(_Bar(progress), 2**16, timeout=30)(url, str(fetched), None)
                (staged / path).parent.mkdir(parents=True, exist_ok=True)
                if url.endswith(".zip"):
                    shutil.unpack_archive(fetched, Path(scratch, "zip"), "zip")
                    next(Path(scratch, "zip").glob("[!_]*/")).rename(staged / path)
                else:
                    fetched.rename(staged / path)
            except (OSError, zipfile.BadZipFile, zlib.error, StopIteration) as error:
                raise UserError(_by_hand(entry, url, error)) from error
        return staged.rename(target)


def _by_hand(entry: Entry, url: str, error: Exception) -> str:
    response = getattr(error, "response", None)
    cause = type(error).__name__ if response is None else f"HTTP {response.status_code}"
    folder = data_roots()[0] / entry.folder
    wanted = "; ".join(
        f"the files inside {address} in {folder / path}"
        if address.endswith(".zip")
        else f"{address} at {folder / path}"
        for path, address in entry.urls.items()
    )
    return f"Could not download {entry.name} from {url} ({cause}). Try again, or put {wanted}."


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
