"""Hand a cluster as many runs at once as it has room for, oldest first."""

import atexit
import threading
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from lightgntk_core.execution.cluster import driver
from lightgntk_core.execution.cluster.demand import Demand, offered
from lightgntk_core.workspace.runs import Run

Claim = Callable[[], Iterable[Run]]


@dataclass
class Backlog:
    """The runs that wait for one kind of resource, and the threads that each see one through."""

    waiting: deque[Claim] = field(default_factory=deque)
    threads: set[threading.Thread] = field(default_factory=set)


class Cluster:
    def __init__(self) -> None:
        self._backlogs = {"CPU": Backlog(), "GPU": Backlog()}
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._faults: list[Exception] = []
        self._gpus = offered("GPU")
        atexit.register(self.close)  # Before Ray's own exit, which would fail the runs.

    def devices(self) -> list[str]:
        return ["auto", "cpu", *["cuda"] * bool(self._gpus)]

    def submit(self, jobs: Iterable[tuple[dict[str, Any], Claim]]) -> None:
        """Each job is a spec, and gives its run when its turn comes. A bad device queues none."""
        jobs = list(jobs)
        demands = {device: Demand.of(device) for device in {spec["device"] for spec, _ in jobs}}
        with self._lock:
            for spec, claim in jobs:
                self._backlogs[demands[spec["device"]].resource].waiting.append(claim)
        for demand in demands.values():
            self._staff(demand)

    def wait(self) -> None:
        """Until every job has ended. Raises whatever kept one from being claimed."""
        self._join()
        if self._faults:
            raise self._faults[0]

    def close(self) -> None:
        """Running runs are left interrupted, and the others queued."""
        self._closed.set()
        self._join()

    def _join(self) -> None:
        while threads := [*self._backlogs["CPU"].threads, *self._backlogs["GPU"].threads]:
            threads[0].join()

    def _staff(self, demand: Demand) -> None:
        """Nodes come and go, so the room is counted again with each run."""
        backlog, room = self._backlogs[demand.resource], max(demand.capacity(), 1)
        self._gpus = offered("GPU")
        with self._lock:
            for _ in range(min(room - len(backlog.threads), len(backlog.waiting))):
                thread = threading.Thread(target=self._serve, args=[demand], daemon=True)
                thread.start()
                backlog.threads.add(thread)

    def _serve(self, demand: Demand) -> None:
        while claim := self._next(self._backlogs[demand.resource]):
            try:
                for run in claim():
                    with suppress(Exception, SystemExit):  # It is recorded in the run's folder.
                        driver.execute(run, self._closed)
                if not self._closed.is_set():
                    self._staff(demand)
            except Exception as error:
                self._faults.append(error)

    def _next(self, backlog: Backlog) -> Claim | None:
        with self._lock:
            if backlog.waiting and not self._closed.is_set():
                return backlog.waiting.popleft()
            backlog.threads.remove(threading.current_thread())
            return None
