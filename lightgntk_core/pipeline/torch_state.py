"""Keep a run and the program that calls it from changing each other through torch's globals."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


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
