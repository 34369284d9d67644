"""Hand a cluster as many runs at once as it has room for, in an order that spares pretraining."""

import atexit
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from lightgntk_core.encoders.recipes import PretrainedGin
from lightgntk_core.execution.cluster import driver
from lightgntk_core.execution.cluster.demand import Demand, offered
from lightgntk_core.pipeline.options import OWN
from lightgntk_core.workspace.runs import Run

BACKBONE = ("dataset", "level", "seed", "split_seed", *PretrainedGin.model_fields, *OWN)
Claim = Callable[[], Iterable[Run]]


@dataclass
class Backlog:
    """The runs that wait for one kind of resource, by their backbone, and each lane's backbone.

    A lane is a thread that sees one run after another through. Its next run takes the place that
    its last has just freed, so it keeps to one backbone, which that node has in its cache.
    """

    waiting: dict[Any, list[Claim]] = field(default_factory=dict)
    lanes: dict[threading.Thread, Any] = field(default_factory=dict)

    def take(self, lane: threading.Thread) -> Claim:
        """Its own backbone's next run; else one that no lane has begun; else the oldest."""
        own, begun = self.lanes[lane], set(self.lanes.values())
        key = self.lanes[lane] = min(self.waiting, key=lambda key: (key != own, key in begun))
        claim = self.waiting[key].pop(0)
        if not self.waiting[key]:
            del self.waiting[key]
        return claim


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
                backlog = self._backlogs[demands[spec["device"]].resource]
                backlog.waiting.setdefault(tuple(map(spec.get, BACKBONE)), []).append(claim)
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
        while lanes := [lane for each in self._backlogs.values() for lane in list(each.lanes)]:
            lanes[0].join()

    def _staff(self, demand: Demand) -> None:
        """Nodes come and go, so the lanes are counted again with each run."""
        backlog, room = self._backlogs[demand.resource], max(demand.capacity(), 1)
        self._gpus = offered("GPU")
        with self._lock:
            waiting = sum(map(len, backlog.waiting.values()))
            for _ in range(min(room - len(backlog.lanes), waiting)):
                lane = threading.Thread(target=self._serve, args=[demand], daemon=True)
                backlog.lanes[lane] = None
                lane.start()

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
                return backlog.take(threading.current_thread())
            del backlog.lanes[threading.current_thread()]
            return None
