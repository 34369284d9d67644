"""Execute queued runs in worker processes, one at a time on each device."""

import logging
import queue
import threading
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name

import psutil
from loky import BrokenProcessPool, ProcessPoolExecutor

from lightgntk_core.errors import Cancelled, UserError
from lightgntk_core.storage.runs import Run

WARM_SECONDS, NICENESS = 900, 10
KINDS = {
    "runs": "experiments.running:execute",
    "continual": "experiments.continual.running:execute",
    "imports": "importing.job:execute",
}
"""The function that executes each kind of run folder."""


class Slot:
    """One device's queue. A worker's death fails its whole executor, so it is given one run."""

    def __init__(self) -> None:
        self.queue: queue.SimpleQueue[Run] = queue.SimpleQueue()
        self.executor, self.closed = _warm_executor(), False
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self) -> None:
        while not self.closed:
            run = self.queue.get()
            for _ in range(2):  # If the worker died while idle, the run is still queued.
                try:
                    self.executor.submit(_work, run.folder).result()
                    break
                except (BrokenProcessPool, RuntimeError):
                    if self.closed:
                        return
                    self.executor = _warm_executor()
            with suppress(UserError):
                if run.status()["state"] == "queued":
                    run.report("failed", error="The worker process could not start.")

    def close(self) -> None:
        self.closed = True
        self.executor.shutdown(wait=False, kill_workers=True)


class Workers:
    def __init__(self) -> None:
        self._slots: dict[str, Slot] = {}
        self._lock = threading.Lock()

    def slot(self, device: str) -> Slot:
        """The device's queue. Asking for it starts its worker, ahead of the first run."""
        from lightgntk_core.experiments.devices import resolve

        name = str(resolve(device))
        with self._lock:
            if name not in self._slots:
                self._slots[name] = Slot()
            return self._slots[name]

    def submit(self, run: Run) -> None:
        try:
            self.slot(run.record["spec"].get("device", "auto")).queue.put(run)
        except UserError as error:
            run.report("failed", error=str(error))

    def resume(self) -> None:
        """Queue the app's runs that were still waiting when it last stopped."""
        for run in sorted((r for kind in KINDS for r in Run.all(kind)), key=lambda r: r.created):
            if run.record["launch"] and run.status()["state"] == "queued":
                self.submit(run)

    def close(self) -> None:
        while self._slots:
            self._slots.popitem()[1].close()


def _warm_executor() -> ProcessPoolExecutor:
    executor = ProcessPoolExecutor(max_workers=1, timeout=WARM_SECONDS, initializer=_warm)
    executor.submit(int)
    return executor


def _warm() -> None:
    """A worker gives way to the pages, and has its imports ready."""
    with suppress(psutil.AccessDenied):  # It may have less priority already.
        psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", NICENESS))
    import lightgntk_core.experiments.running  # noqa: F401


def _work(folder: Path) -> None:
    """Runs in the worker. The outcome is in the run's folder, so nothing is returned."""
    run = Run(folder)
    try:
        resolve_name(f"lightgntk_core.{KINDS[run.kind]}")(run)
    except (Cancelled, UserError, KeyboardInterrupt):
        pass
    except Exception:
        logging.getLogger(__name__).exception("Run %s failed", folder.name)
    finally:
        from lightgntk_core.experiments.devices import release

        release()
