"""DosCond: match only the first gradient of freshly initialised networks."""

import math

import torch
from torch import Tensor, nn

from lightgntk_core.methods import doscond_graphs, doscond_pairs
from lightgntk_core.methods.distilled import Distilled, Problem
from lightgntk_core.methods.matching import Structure, concrete, match
from lightgntk_core.methods.synthesis import with_loops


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


def condense(problem: Problem, steps: int, lr: float, variant: str | None) -> Distilled:
    if problem.task.level == "graph":
        return doscond_graphs.condense(problem, steps, lr, variant == "xa")
    if problem.task.level == "edge":
        return doscond_pairs.condense(problem, steps, lr)
    edges = ConcreteEdges(sum(problem.quota), problem.generator) if variant == "xa" else None
    return match(problem, "gcn", edges, steps, lr, lifetime=1, inner_steps=0)
