"""Choose a device that works, and watch its memory."""

import functools
import gc
import threading

import psutil
import torch

from lightgntk_core.errors import UserError


def available() -> list[str]:
    usable = (index for index in range(torch.cuda.device_count()) if not _fault(index))
    return ["auto", "cpu", *(f"cuda:{index}" for index in usable)]


def resolve(name: str) -> torch.device:
    """`auto` is the first GPU that works, or else the CPU."""
    if name == "cpu":
        return torch.device("cpu")
    count = torch.cuda.device_count()
    if name == "auto":
        usable = (torch.device("cuda", index) for index in range(count) if not _fault(index))
        return next(usable, torch.device("cpu"))
    index = int(name.partition(":")[2] or 0)
    if index >= count:
        found = f"only {count}" if count else "no"
        raise UserError(
            f"Cannot use {name}: PyTorch sees {found} CUDA device here. Use device cpu or auto."
        )
    if fault := _fault(index):
        raise UserError(f"Cannot use {name}: {fault}. Use device cpu or auto.")
    return torch.device("cuda", index)


def notes(name: str) -> tuple[str, ...]:
    """Why `auto` stands for the CPU on a machine with a GPU, if it does."""
    if name == "auto" and torch.cuda.device_count() and resolve(name).type == "cpu":
        return (f"This ran on the CPU, as PyTorch cannot use the GPU: {_fault(0)}.",)
    return ()


@functools.cache
def _fault(index: int) -> str:
    """torch also counts a GPU whose driver or architecture its build does not support."""
    try:
        torch.ones(1, device=torch.device("cuda", index)).add_(1).item()
    except (RuntimeError, AssertionError, torch.cuda.DeferredCudaCallError) as error:
        return str(error).strip().partition("\n")[0].rstrip(".")
    return ""


def release() -> None:
    """Hand back the GPU memory that torch keeps for reuse."""
    if torch.cuda.is_initialized():
        gc.collect()
        torch.cuda.empty_cache()


class PeakMemory:
    """The most bytes in use during a block: the GPU's tensors, or the process's resident set."""

    def __init__(self, device: torch.device) -> None:
        self.device, self.bytes, self._stop = device, 0, threading.Event()

    def __enter__(self) -> "PeakMemory":
        if self.device.type == "cuda":
            torch.cuda.init()
            torch.cuda.reset_peak_memory_stats(self.device)
        self.bytes = psutil.Process().memory_info().rss
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._watcher.join()
        if self.device.type == "cuda":
            self.bytes = torch.cuda.max_memory_allocated(self.device)

    def _watch(self) -> None:
        process = psutil.Process()
        while not self._stop.wait(0.05):
            self.bytes = max(self.bytes, process.memory_info().rss)
