"""Learnt edges among synthetic nodes."""

import math
from abc import abstractmethod

import torch
from torch import Tensor, nn

from lightgntk_core.encoders.randomness import Linear

HIDDEN = 128
FAINTEST_EDGE = 0.005


class Structure(nn.Module):
    """`forward(x, done)` gives an adjacency with self-loops to train on."""

    rate: float

    @abstractmethod
    def final(self, x: Tensor) -> Tensor:
        """The adjacency that the distilled set keeps."""


class PairEdges(Structure):
    """Edge weights from an MLP on each pair of features. They start near 0.05."""

    rate = 1e-3

    def __init__(self, columns: int, generator: torch.Generator) -> None:
        super().__init__()
        self.ends = Linear(columns, 2 * HIDDEN, generator)
        self.score = nn.Sequential(nn.LayerNorm(HIDDEN), nn.ReLU(), Linear(HIDDEN, 1, generator))

    def forward(self, x: Tensor, done: float) -> Tensor:
        left, right = self.ends(x).chunk(2, 1)
        logits = self.score(left[:, None] + right)[:, :, 0]
        weights = ((logits + logits.T) / 2 - 3).sigmoid()
        return with_loops(weights * (weights >= FAINTEST_EDGE))

    def final(self, x: Tensor) -> Tensor:
        return self(x, 1.0)


class ConcreteEdges(Structure):
    """Binary-concrete edges among all the nodes, finally cut at one half."""

    rate = 0.1

    def __init__(self, nodes: int, generator: torch.Generator) -> None:
        super().__init__()
        self.generator = generator
        self.logits = nn.Parameter(torch.full((nodes, nodes), -math.log(10 * nodes)))

    def forward(self, x: Tensor, done: float) -> Tensor:
        return with_loops(concrete(self.logits, done, self.generator))

    def final(self, x: Tensor) -> Tensor:
        return with_loops((self.logits > 0).float())


def concrete(logits: Tensor, done: float, generator: torch.Generator) -> Tensor:
    """A binary-concrete draw, cooled from temperature 1 to 0.01 as `done` goes from 0 to 1."""
    noise = torch.rand(logits.shape, generator=generator).logit(1e-6).to(logits.device)
    return ((logits + noise) / 0.01**done).sigmoid()


def with_loops(weights: Tensor) -> Tensor:
    """A symmetric adjacency from the upper triangle of `weights`, with unit self-loops."""
    upper = weights.triu(1)
    return upper + upper.T + torch.eye(len(upper), device=upper.device)
