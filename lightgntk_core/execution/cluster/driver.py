"""The driver's side of a run: hold its folder, and fill it with what a node reports."""

import functools
import sys
import threading
from collections.abc import Generator
from contextlib import closing
from typing import Any

import ray
from ray import cloudpickle
from ray.exceptions import RayError, RayTaskError

from lightgntk_core.component import Component
from lightgntk_core.disk.atomic import write_atomically
from lightgntk_core.errors import Cancelled, UserError
from lightgntk_core.execution.cluster import node
from lightgntk_core.execution.cluster.demand import Demand, threads
from lightgntk_core.execution.cluster.inputs import pack
from lightgntk_core.execution.jobs import plug_ins_of
from lightgntk_core.workspace.runs import ACTIVE, Run

ATTEMPTS = 3


class NoRoom(Exception):
    """The last node that met a run's demand has gone. Ray would wait for another for ever."""


def execute(run: Run, closed: threading.Event) -> None:
    """A run whose worker or node dies is queued again. `closed` leaves it as a kill would."""
    with run.executing():
        deaths = 0
        while deaths < ATTEMPTS:
            run.report("queued")
            try:
                return _attempt(run, closed)
            except NoRoom:
                continue
            except RayError as error:
                if isinstance(error, RayTaskError) and not isinstance(error.cause, RayError):
                    raise error.cause from None
                deaths, cause = deaths + 1, type(error).__name__
        raise UserError(
            f"Its worker on Ray died {ATTEMPTS} times ({cause}). "
            "See whether the nodes have enough memory for it."
        )


def _attempt(run: Run, closed: threading.Event) -> None:
    status: dict[str, Any] = {}
    with closing(_news(run, closed)) as news:
        for status, files in news:
            for name, data in files.items():
                write_atomically(run.folder / name, data)
            if status["state"] in ACTIVE:
                run.report(**status | {"state": "running"})
    if status["state"] != "done":
        raise UserError(status.get("error", "The node could not execute it. See Ray's logs there."))


def _news(run: Run, closed: threading.Event) -> Generator[node.News, None, None]:
    spec = run.record["spec"]
    demand = Demand.of(spec["device"])

    def downloading(done: float, /, **point: float) -> None:
        if run.cancelled:
            raise Cancelled

    inputs = pack(spec, downloading)
    stream = _task(demand).remote(
        node.RELEASE, run.kind, run.id, run.record, inputs, threads(), _pickled_plug_ins(spec)
    )
    try:
        while not closed.is_set():
            if run.cancelled:
                raise Cancelled
            if ray.wait([stream], timeout=node.TICK)[0]:
                if (item := next(stream, None)) is None:
                    return
                yield ray.get(item)
            elif not demand.capacity():
                raise NoRoom
        raise SystemExit
    finally:
        if not ray.wait([stream.completed()], timeout=0)[0]:
            ray.cancel(stream, force=True)


def _pickled_plug_ins(spec: dict[str, Any]) -> bytes:
    """With their code, so that a node runs this machine's version without installing it."""
    methods, evaluators = plug_ins_of(spec)
    for plug_in in (*methods.values(), *evaluators.values()):
        for base in plug_in.component.__mro__:
            if issubclass(base, Component) and not base.__module__.startswith("lightgntk_core."):
                cloudpickle.register_pickle_by_value(sys.modules[base.__module__])
    return cloudpickle.dumps((methods, evaluators))


@functools.cache
def _task(demand: Demand) -> Any:
    """Ray's own retries would replay the news. It ends a GPU's worker after each run."""
    asked: dict[str, Any] = {"num_cpus": 0, f"num_{demand.resource.lower()}s": demand.amount}
    return ray.remote(max_retries=0, **asked)(node.compute)
