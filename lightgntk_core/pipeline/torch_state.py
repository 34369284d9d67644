"""Keep a run and the program that calls it from changing each other through torch's globals."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_GLOBAL_GENERATOR = threading.RLock()


@contextmanager
def standard_torch() -> Iterator[None]:
    """Compute in float32 and with gradients, whatever the calling program has set."""
    dtype = torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    try:
        with (
            torch.inference_mode(False),
            torch.enable_grad(),
            torch.autocast("cpu", enabled=False),
            torch.autocast("cuda", enabled=False),
        ):
            yield
    finally:
        torch.set_default_dtype(dtype)


@contextmanager
def seeded_globally(seed: int, device: torch.device) -> Iterator[None]:
    """For a plug-in, whose stock layers draw from torch's shared generators. They are restored."""
    gpus = [device.index] if device.type == "cuda" else []
    with _GLOBAL_GENERATOR, torch.random.fork_rng(gpus):
        torch.default_generator.manual_seed(seed)
        for index in gpus:
            torch.cuda.default_generators[index].manual_seed(seed)
        yield
