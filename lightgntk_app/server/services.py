"""The app's state outside any one page: its workers, and its calls into the numeric core."""

import functools
import os
import threading
from pathlib import Path

from lightgntk_core.execution.workers import Workers

_PACKAGE = Path(__file__).parents[1]
ROOT = _PACKAGE if (_PACKAGE / "app.py").exists() else _PACKAGE.parent
"""Holds app.py, the pages and the theme: this package in a wheel, its parent in a checkout."""
READ_ONLY = "LIGHTGNTK_READ_ONLY"
_starting = threading.Lock()


def read_only() -> bool:
    return bool(os.environ.get(READ_ONLY))


def workers() -> Workers:
    with _starting:
        return _workers()


@functools.cache
def _workers() -> Workers:
    pool = Workers()
    if not read_only():
        pool.slot("auto")
        pool.resume()
    return pool


def page(name: str) -> Path:
    return ROOT / "pages" / f"{name}.py"


def devices() -> list[str]:
    return workers().devices()
