"""Random draws from a given generator, and never from the one that the whole program shares.

Generators are on the CPU, so that a seed gives the same weights and samples on every device.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

_GLOBAL_GENERATOR = threading.RLock()


class Linear(nn.Linear):
    """`nn.Linear`, with its usual first weights drawn from `generator`."""

    def __init__(self, inputs: int, outputs: int, generator: torch.Generator) -> None:
        super().__init__(inputs, outputs)
        nn.init.kaiming_uniform_(self.weight, a=5**0.5, generator=generator)
        nn.init.uniform_(self.bias, -(inputs**-0.5), inputs**-0.5, generator=generator)

    def reset_parameters(self) -> None:
        """The base class would draw from the shared generator here."""


def glorot(shape: tuple[int, int], generator: torch.Generator) -> Tensor:
    return nn.init.xavier_uniform_(torch.empty(shape), generator=generator)


def shuffled(rows: Tensor, generator: torch.Generator) -> Tensor:
    return rows[torch.randperm(len(rows), generator=generator)]


def permutation(count: int, generator: torch.Generator, device: torch.device) -> Tensor:
    return torch.randperm(count, generator=generator).to(device)


def subsample(count: int, most: int, device: torch.device) -> Tensor:
    """At most `most` of `count` positions, in order. They are random, but always the same."""
    return permutation(count, torch.Generator().manual_seed(0), device)[:most].sort().values


def uniform_like(values: Tensor, generator: torch.Generator) -> Tensor:
    """Noise as large as a layer's output, which a GPU draws for itself."""
    if values.is_cuda:
        seed = int(torch.randint(2**62, (), generator=generator))
        generator = torch.Generator(values.device).manual_seed(seed)
    return torch.rand(values.shape, generator=generator, device=generator.device).to(values.device)


@contextmanager
def seeded_globally(seed: int, device: torch.device) -> Iterator[None]:
    """For stock layers, which draw from torch's shared generators. They are restored."""
    gpus = [device.index] if device.type == "cuda" else []
    with _GLOBAL_GENERATOR, torch.random.fork_rng(gpus):
        torch.default_generator.manual_seed(seed)
        for index in gpus:
            torch.cuda.default_generators[index].manual_seed(seed)
        yield
