"""GCond: match gradients along the training of a GNN on the synthetic nodes."""

import torch
from torch import Tensor, nn

from lightgntk_core.methods.distilled import Distilled, Problem
from lightgntk_core.methods.matching import Structure, match
from lightgntk_core.methods.synthesis import with_loops
from lightgntk_core.models.randomness import Linear

HIDDEN = 128
FAINTEST_EDGE = 0.005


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


def condense(problem: Problem, steps: int, lr: float, variant: str, inner: str) -> Distilled:
    edges = PairEdges(problem.task.graph.x.shape[1], problem.generator) if variant == "xa" else None
    return match(problem, inner, edges, steps, lr, lifetime=20, inner_steps=5)
