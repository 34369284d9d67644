"""Choose a device, seed it, and watch its memory."""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import psutil
import torch

from lightgntk_core.errors import UserError
from lightgntk_core.models.backbone import RANDOM_STATE


def available() -> list[str]:
    return ["auto", "cpu", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]


def resolve(name: str) -> torch.device:
    count = torch.cuda.device_count()
    if name == "cpu" or (name == "auto" and not count):
        return torch.device("cpu")
    index = int(name.partition(":")[2] or 0)
    if index >= count:
        found = f"only {count}" if count else "no"
        raise UserError(
            f"Cannot use {name}: PyTorch sees {found} CUDA device here. Use device cpu or auto."
        )
    return torch.device("cuda", index)


def release() -> None:
    """Hand back the GPU memory that torch keeps for reuse."""
    if torch.cuda.is_initialized():
        gc.collect()
        torch.cuda.empty_cache()


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch inside the block, and leave the caller's random state and grad mode alone."""
    cuda = [device.index] if device.type == "cuda" else []
    with RANDOM_STATE, torch.random.fork_rng(cuda), torch.enable_grad():
        for generator in (
            torch.default_generator,
            *(torch.cuda.default_generators[i] for i in cuda),
        ):
            generator.manual_seed(seed)
        yield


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
