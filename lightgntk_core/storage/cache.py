"""Stage results, kept as bytes under `cache/`, which is safe to delete at any moment."""

import io
import shutil
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import diskcache
import torch
from diskcache.core import MODE_PICKLE
from filelock import FileLock, Timeout

from lightgntk_core.data.tree import fingerprint, size
from lightgntk_core.home import home
from lightgntk_core.progress import Progress, silent
from lightgntk_core.storage.codec import decode, encode

SIZE_LIMIT = 4 * 2**30
T = TypeVar("T")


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
        shutil.rmtree(_folder(), ignore_errors=True)


def _folder() -> Path:
    return home() / "cache" / "stages"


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
    path = home() / "cache" / "locks" / name
    lock = FileLock(path, timeout=0.2)
    with ExitStack() as held:
        with _usable():
            while not lock.is_locked:
                try:
                    held.enter_context(lock)
                except Timeout:
                    waiting(0)
        yield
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
                    begun = self._clock()
                    found = compute(), self._clock() - begun
                    _write(name, found)
        if data is not None:
            found = decode(data, self.device)
        self._saved += start + found[1] - self._clock()
        return found

    def _clock(self) -> float:
        """The time as it would be had nothing been cached."""
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)
        return time.perf_counter() + self._saved
