"""All that a page can change. A read-only app refuses each, and one that fails says why."""

import json
import secrets
import threading
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import wraps
from typing import Any, ParamSpec

import streamlit as st

from lightgntk_app.server import queue_position, services
from lightgntk_app.shared import comparison
from lightgntk_app.shared.text import plain
from lightgntk_core.disk import space
from lightgntk_core.errors import UserError
from lightgntk_core.pipeline.spec import Spec
from lightgntk_core.studies.sweeps.ledger import claim
from lightgntk_core.workspace import imported
from lightgntk_core.workspace.runs import ACTIVE, Run

P = ParamSpec("P")
UNLISTED = "grid-"
"""Starts the launch names that the Launch page leaves out: a grid's, and a resumed run's."""
DOUBLE_CLICK = timedelta(seconds=2)
_queueing = threading.Lock()
"""Keeps the workers' queue in the order of the tickets, and each launch's runs together."""


def guarded(change: Callable[P, Any]) -> Callable[P, Any]:
    """The change, which returns None if it was not made. The page then stays as it is."""

    @wraps(change)
    def attempt(*arguments: P.args, **options: P.kwargs) -> Any:
        try:
            if services.read_only():
                raise UserError("This app is read-only.")
            return change(*arguments, **options)
        except (UserError, OSError) as error:
            st.toast(plain(space.explain(error)), icon="⚠️", duration="infinite")
            return None
        finally:
            queue_position.changed()

    return attempt


@guarded
def launch(specs: list[Spec], name: str | None = None) -> str:
    """Queue the specs as one launch, or as more of the launch with this name. Returns its name."""
    dumps = [spec.model_dump() for spec in specs]
    return _queue(dumps, "runs", name or secrets.token_hex(4))[0].record["launch"]


@guarded
def submit(spec: Callable[[], dict[str, Any]], kind: str) -> Run:
    """Queue any kind of background work. Making its spec may write files too."""
    return _queue([spec()], kind, secrets.token_hex(4))[0]


@guarded
def complete(specs: list[Spec], launch: str | None = None) -> None:
    """Queue those of a grid's cells that no run covers, as more of any `launch`."""
    pool = services.workers()
    with _queueing:
        for run in claim(specs, launch or _unlisted()):
            pool.submit(run)


@guarded
def resume(runs: list[Run]) -> bool:
    pool = services.workers()
    with _queueing:
        for run in (run for run in reversed(runs) if run.folder.exists()):
            pool.submit(run.requeue(_unlisted()))
    return True


@guarded
def cancel(runs: list[Run]) -> bool:
    for run in runs:
        run.cancel()
    return True


@guarded
def delete(runs: list[Run]) -> bool:
    """A run that has been resumed since it was chosen is left alone."""
    for run in runs:
        if run.folder.exists() and run.status()["state"] not in ACTIVE:
            run.delete()
    return True


@guarded
def delete_dataset(name: str) -> bool:
    """One that is gone already, as after the first half of a double click, is no fault."""
    if name in imported.names():
        imported.delete(name)
    return True


@guarded
def discard(check: Run) -> bool:
    """Forget the background check of an import, and its copy of the files."""
    from lightgntk_core.workspace.imports import job

    if check.folder.exists():
        job.discard(check)
    return True


def _queue(specs: list[dict[str, Any]], kind: str, name: str) -> list[Run]:
    """All of them, or none. A session that asks again too soon gets the same runs."""
    pool, runs = services.workers(), []
    asked, request = st.session_state.setdefault("asked", {}), json.dumps([kind, specs])
    with _queueing:
        if request in asked and _still_stands(asked[request]):
            return asked[request]
        try:
            for spec in specs:
                runs.append(Run.create(spec, name, kind))
        except OSError:
            for run in runs:
                run.delete()
            raise
        for run in runs:
            pool.submit(run)
        asked[request] = runs
    return runs


def _still_stands(runs: list[Run]) -> bool:
    """Whether they are under way, or so new that a second click may have come after their end."""
    if any(run.cancelled or not run.folder.exists() for run in runs):
        return False
    is_new = datetime.now(UTC) - runs[0].created < DOUBLE_CLICK
    return is_new or any(comparison.state(run) in ACTIVE for run in runs)


def _unlisted() -> str:
    return f"{UNLISTED}{secrets.token_hex(4)}"
