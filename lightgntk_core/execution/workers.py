"""Execute queued runs in worker processes, one at a time on each device, or else on Ray."""

import os
import queue
import threading
import time
from contextlib import suppress
from pickle import PicklingError

import psutil
from loky import BrokenProcessPool, ProcessPoolExecutor

from lightgntk_core.errors import UserError
from lightgntk_core.execution import cluster
from lightgntk_core.execution.jobs import registered, work
from lightgntk_core.workspace.runs import Run

WARM_SECONDS, NICENESS = 900, 10


class Slot:
    """One device's queue. A worker's death fails its whole executor, so it is given one run."""

    def __init__(self) -> None:
        self.queue: queue.SimpleQueue[Run] = queue.SimpleQueue()
        self.closed = False
        self._start()
        threading.Thread(target=self._serve, daemon=True).start()

    def _start(self) -> None:
        """Asking for the devices also warms the worker."""
        self.executor = ProcessPoolExecutor(
            max_workers=1, timeout=WARM_SECONDS, initializer=_warm, initargs=(os.getpid(),)
        )
        self.found = self.executor.submit(_devices)

    def _serve(self) -> None:
        """A run that is cancelled and resumed is here twice, so the order is the tickets'."""
        waiting: set[Run] = set()
        while not self.closed:
            while not (waiting and self.queue.empty()):
                waiting.add(self.queue.get())
            run = min(waiting, key=Run.turn)
            waiting.remove(run)
            turn = run.turn()
            reason = "The worker process could not start."
            for _ in range(2):  # If the worker died while idle, the run is still queued.
                try:
                    plug_ins = registered(run.record["spec"])
                    self.executor.submit(work, run.folder, plug_ins).result()
                    break
                except UserError:  # The run has been deleted.
                    break
                except PicklingError:
                    reason = "Its plug-in cannot be pickled. Install it with an entry point."
                    break
                except (BrokenProcessPool, RuntimeError):
                    if self.closed:
                        return
                    self._start()
            with suppress(UserError):
                if run.status()["state"] == "queued" and run.turn() == turn:
                    run.report("failed", error=reason)

    def close(self) -> None:
        self.closed = True
        self.executor.shutdown(wait=False, kill_workers=True)


class Workers:
    """With `$LIGHTGNTK_RAY` set, all but imports go to that cluster. This never imports torch."""

    def __init__(self) -> None:
        address = os.environ.get(cluster.ADDRESS)
        self._cluster = cluster.join(address) if address else None
        self._slots: dict[str, Slot] = {}
        self._lock = threading.Lock()

    def devices(self) -> list[str]:
        """What a run may ask for. It never waits: no GPU is listed until a worker has seen it."""
        if self._cluster:
            return self._cluster.devices()
        first = self._slots.get("auto")
        known = first and first.found.done() and not first.found.exception()
        return first.found.result() if first and known else ["auto", "cpu"]

    def queue_of(self, device: str) -> str:
        """`auto` is the first GPU or else the CPU. Its worker refuses a device that is not here."""
        shares = device in ("cuda", "cuda:0") or (device == "cpu" and len(self.devices()) == 2)
        return "auto" if shares else device

    def slot(self, device: str) -> Slot:
        """The device's queue. Asking for it starts its worker, ahead of the first run."""
        name = self.queue_of(device)
        with self._lock:
            if name not in self._slots:
                self._slots[name] = Slot()
            return self._slots[name]

    def submit(self, run: Run) -> None:
        spec = run.record["spec"]
        try:
            if self._cluster and run.kind != "imports":
                self._cluster.submit([(spec, lambda: [run])])
            else:
                self.slot(spec.get("device", "auto")).queue.put(run)
        except UserError as error:
            run.report("failed", error=str(error))

    def resume(self) -> None:
        """Queue the app's runs that were still waiting when it last stopped."""
        for run in Run.waiting(ticketed=False):
            self.submit(run)

    def close(self) -> None:
        if self._cluster:
            self._cluster.close()
        while self._slots:
            self._slots.popitem()[1].close()


def _devices() -> list[str]:
    from lightgntk_core.execution.devices import available

    return available()


def _end_with(server: int) -> None:
    """A server that is killed cannot stop its workers."""
    while (parent := psutil.Process().parent()) and parent.pid == server:
        time.sleep(0.5)
    os._exit(1)


def _warm(server: int) -> None:
    """A worker gives way to the pages, and has its imports ready."""
    threading.Thread(target=_end_with, args=(server,), daemon=True).start()
    with suppress(psutil.AccessDenied):  # It may have less priority already.
        psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", NICENESS))
    import lightgntk_core.execution.running  # noqa: F401
