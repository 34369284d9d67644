"""Stage results, kept as bytes under `cache/`, which is safe to delete at any moment."""

import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import diskcache
import torch
from diskcache.core import MODE_PICKLE
from safetensors import SafetensorError

from lightgntk_core.data.tree import fingerprint
from lightgntk_core.home import home
from lightgntk_core.storage.codec import decode, encode

SIZE_LIMIT = 4 * 2**30
T = TypeVar("T")
_UNUSABLE = OSError, sqlite3.Error, diskcache.Timeout, SafetensorError


class _BytesOnly(diskcache.Disk):
    def fetch(self, mode: int, filename: str, value: Any, read: bool) -> Any:
        if mode == MODE_PICKLE:
            raise OSError("a cache row holds a pickle")
        return super().fetch(mode, filename, value, read)


def _open() -> diskcache.Cache:
    return diskcache.Cache(home() / "cache" / "stages", disk=_BytesOnly, size_limit=SIZE_LIMIT)


class StageCache:
    """Remembers each result with the seconds that it first took, so a hit never looks like speed.

    A stage may use cached results of its own. Its seconds then include what those first took.
    """

    def __init__(self, device: torch.device) -> None:
        self.device, self._saved = device, 0.0

    def get(self, key: tuple[Any, ...], compute: Callable[[], T]) -> tuple[T, float]:
        name, start, found = fingerprint(key), self._clock(), None
        with suppress(*_UNUSABLE), _open() as cache:
            if (data := cache.get(name)) is not None:
                found = decode(data, self.device)
        if found is None:
            found = compute(), self._clock() - start
            # diskcache would accept an oversize value, and evict everything else for it.
            if len(data := encode(found)) <= SIZE_LIMIT // 4:
                with suppress(*_UNUSABLE), _open() as cache:
                    cache.set(name, data)
        self._saved += start + found[1] - self._clock()
        return found

    def _clock(self) -> float:
        """The time as it would be had nothing been cached."""
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)
        return time.perf_counter() + self._saved
