"""The app's state outside any one page: its workers, and its calls into the numeric core."""

import functools
import os
import secrets
import threading
from pathlib import Path
from typing import Any

from lightgntk_core.errors import UserError
from lightgntk_core.experiments.spec import Spec
from lightgntk_core.experiments.workers import Workers
from lightgntk_core.storage.runs import Run

_PACKAGE = Path(__file__).parent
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


def launch(specs: list[Spec], name: str | None = None) -> None:
    """Queue the specs as one launch, or as more of the launch with this name."""
    name = name or secrets.token_hex(4)
    for spec in specs:
        submit(spec.model_dump(), "runs", name)


def submit(spec: dict[str, Any], kind: str, launch: str | None = None) -> Run:
    """Queue any kind of background work."""
    if read_only():
        raise UserError("This app is read-only.")
    pool, run = workers(), Run.create(spec, launch or secrets.token_hex(4), kind)
    pool.submit(run)
    return run


def exported(run: Run, seed: int) -> bytes:
    from lightgntk_core.experiments.stored import distilled_set
    from lightgntk_core.storage.export import to_npz

    return to_npz(distilled_set(run, seed))


def devices() -> list[str]:
    from lightgntk_core.experiments.devices import available

    return available()
