"""DosCond, at node level: match only the first gradient of freshly initialised GCNs."""

import math

import torch
from torch import Tensor, nn

from lightgntk_core.methods.distilled import Distilled, Problem
from lightgntk_core.methods.matching import Structure, match
from lightgntk_core.methods.synthesis import with_loops


class ConcreteEdges(Structure):
    """Binary-concrete edges, cooled from temperature 1 to 0.01 and finally cut at one half."""

    rate = 0.1

    def __init__(self, nodes: int) -> None:
        super().__init__()
        self.logits = nn.Parameter(torch.full((nodes, nodes), -math.log(10 * nodes)))

    def forward(self, x: Tensor, done: float) -> Tensor:
        noise = torch.rand(self.logits.shape).logit(1e-6).to(x.device)
        return with_loops(((self.logits + noise) / 0.01**done).sigmoid())

    def final(self, x: Tensor) -> Tensor:
        return with_loops((self.logits > 0).float())


def condense(problem: Problem, steps: int, lr: float, variant: str) -> Distilled:
    edges = ConcreteEdges(sum(problem.quota)) if variant == "xa" else None
    return match(problem, "gcn", edges, steps, lr, lifetime=1, inner_steps=0)
