"""Stage results, kept as bytes in a folder of ours under `cache/`. They may go at any moment."""

import io
import re
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import diskcache
import torch
from diskcache.core import MODE_PICKLE
from filelock import FileLock, Timeout

from lightgntk_core.disk import ownership
from lightgntk_core.graphs.nested import fingerprint, size
from lightgntk_core.home import cache_root
from lightgntk_core.pipeline.codec import decode, encode
from lightgntk_core.progress import Progress, silent

SIZE_LIMIT = 4 * 2**30
T = TypeVar("T")
_LOCK = rf"lightgntk-{ownership.DIGEST}\.lock"


class _BytesOnly(diskcache.Disk):
    def fetch(self, mode: int, filename: str, value: Any, read: bool) -> Any:
        if mode == MODE_PICKLE:
            raise OSError("a cache row holds a pickle")
        return super().fetch(mode, filename, value, read)


@contextmanager
def _usable() -> Iterator[None]:
    """A cache that fails is as good as empty. One whose index is damaged starts afresh."""
    try:
        yield
    except (OSError, sqlite3.OperationalError, diskcache.Timeout):
        pass
    except sqlite3.DatabaseError:
        with suppress(OSError):
            _empty(_folder())


def _empty(folder: Path) -> None:
    """Delete diskcache's index and values, and nothing else."""
    for values in list(folder.glob("[0-9a-f][0-9a-f]/[0-9a-f][0-9a-f]")):
        ownership.remove(values, r"[0-9a-f]{28}\.val")
    ownership.remove(folder, r"cache\.db(-wal|-shm)?")


def _folder() -> Path:
    return ownership.claim(cache_root() / "stages", _is_ours)


def _is_ours(folder: Path) -> bool:
    """Whether a folder with no marker holds just our locks, or an index of just our entries."""
    if all(re.fullmatch(_LOCK, path.name) for path in folder.iterdir()):
        return True  # It was deleted while a process waited for its turn.
    unchanged = f"{(folder / 'cache.db').as_uri()}?mode=ro&immutable=1"
    try:
        with closing(sqlite3.connect(unchanged, uri=True)) as index:
            settings = dict(index.execute("SELECT key, value FROM Settings"))
            return settings.get("size_limit") == SIZE_LIMIT and all(
                re.fullmatch(ownership.DIGEST, str(key)) and isinstance(checksum, int)
                for key, checksum in index.execute("SELECT key, tag FROM Cache")
            )
    except sqlite3.Error:
        return False


def _open() -> diskcache.Cache:
    return diskcache.Cache(_folder(), disk=_BytesOnly, size_limit=SIZE_LIMIT)


def _read(name: str) -> bytes | None:
    with _usable(), _open() as cache:
        data, checksum = cache.get(name, tag=True)
        if isinstance(data, bytes) and checksum == zlib.crc32(data):
            return data
    return None


def _write(name: str, value: Any) -> None:
    # diskcache would accept an oversize value, and evict everything else for it.
    if size(value) <= SIZE_LIMIT // 4:
        data = encode(value)
        with _usable(), _open() as cache:
            # Given bytes and not a stream, diskcache writes them a line at a time.
            cache.set(name, io.BytesIO(data), read=True, tag=zlib.crc32(data))


@contextmanager
def _turn(name: str, waiting: Progress) -> Iterator[None]:
    """Wait while another thread or process computes this result. A lock dies with its owner."""
    with ExitStack() as held:
        path = None
        with _usable():
            path = _folder() / f"lightgntk-{name}.lock"
            lock = FileLock(path, timeout=0.2)
            while not lock.is_locked:
                try:
                    held.enter_context(lock)
                except Timeout:
                    waiting(0)
        yield
        if path:
            with _usable():
                path.unlink()


class StageCache:
    """Remembers each result with the seconds that it first took, so a hit never looks like speed.

    A stage may use cached results of its own. Its seconds then include what those first took.
    """

    def __init__(self, device: torch.device) -> None:
        self.device, self._saved = device, 0.0

    def get(
        self, key: tuple[Any, ...], compute: Callable[[], T], waiting: Progress = silent
    ) -> tuple[T, float]:
        """Of all who ask at once, one computes. The others call `waiting`, which may cancel."""
        name, start = fingerprint(key), self._clock()
        if (data := _read(name)) is None:
            with _turn(name, waiting):
                if (data := _read(name)) is None:
                    found = self.time(compute)
                    _write(name, found)
        if data is not None:
            found = decode(data, self.device)
        self._saved += start + found[1] - self._clock()
        return found

    def time(self, compute: Callable[[], T]) -> tuple[T, float]:
        """The result and its seconds. Nothing is kept."""
        begun = self._clock()
        return compute(), self._clock() - begun

    def _clock(self) -> float:
        """The time as it would be had nothing been cached."""
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)
        return time.perf_counter() + self._saved
