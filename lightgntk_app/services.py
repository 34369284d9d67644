"""The app's state outside any one page: its workers, and its calls into the numeric core."""

import functools
import os
import secrets
import threading
from pathlib import Path
from typing import Any

from lightgntk_core.errors import UserError
from lightgntk_core.experiments.spec import Spec
from lightgntk_core.experiments.sweeps.ledger import claim
from lightgntk_core.experiments.workers import Workers
from lightgntk_core.storage.runs import ACTIVE, Run

_PACKAGE = Path(__file__).parent
ROOT = _PACKAGE if (_PACKAGE / "app.py").exists() else _PACKAGE.parent
"""Holds app.py, the pages and the theme: this package in a wheel, its parent in a checkout."""
READ_ONLY = "LIGHTGNTK_READ_ONLY"
GRID = "grid-"
"""Starts the launch name of the Compare page's runs, which the Launch page leaves out."""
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
    _writable()
    pool, run = workers(), Run.create(spec, launch or secrets.token_hex(4), kind)
    pool.submit(run)
    return run


def complete(specs: list[Spec]) -> None:
    """Queue those of a grid's cells that no run covers."""
    _writable()
    pool = workers()
    for run in claim(specs, f"{GRID}{secrets.token_hex(4)}"):
        pool.submit(run)


def resume(runs: list[Run]) -> None:
    _writable()
    for run in reversed(runs):
        workers().submit(run.requeue())


def cancel(runs: list[Run]) -> None:
    _writable()
    for run in runs:
        run.cancel()


def delete(runs: list[Run]) -> None:
    """A run that has been resumed since it was chosen is left alone."""
    _writable()
    for run in runs:
        if run.folder.exists() and run.status()["state"] not in ACTIVE:
            run.delete()


def _writable() -> None:
    if read_only():
        raise UserError("This app is read-only.")


def page(name: str) -> Path:
    return ROOT / "pages" / f"{name}.py"


def devices() -> list[str]:
    from lightgntk_core.experiments.devices import available

    return available()
