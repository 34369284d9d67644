"""DosCond at graph level: match the first gradient of freshly initialised GCNs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import torch
from torch import Tensor
from torch.nn import functional as F

from lightgntk_core.encoders.adam import Adam, descend
from lightgntk_core.encoders.randomness import glorot, shuffled
from lightgntk_core.encoders.receptive_field import Operator
from lightgntk_core.graphs.graph import Graph, adjacency_of, pooling
from lightgntk_core.methods.distilled import Synthetic
from lightgntk_core.methods.problem import Problem
from lightgntk_core.methods.selection.random import Random
from lightgntk_core.methods.synthesis.edges import concrete
from lightgntk_core.methods.synthesis.editing import Copies, validated
from lightgntk_core.methods.synthesis.matching import distance, gradient
from lightgntk_core.methods.synthesis.optimising import optimise

HIDDEN, LAYERS = 128, 3
REAL_GRAPHS, REAL_NODES = 256, 2048
"""A step reads this many graphs of each class, or fewer if they would have more nodes than this."""
CERTAINTY, EDGE_RATE = 5.0, 0.1
"""The size of an edge's starting logit, and its learning rate."""


def condense(problem: Problem, steps: int, lr: float, rewire: bool) -> Synthetic:
    """Edit random real graphs. With `rewire`, their edges and as many other pairs may flip."""
    task, picks = problem.task, Random().distill(problem).picks
    generator = problem.generator
    copies, graph = Copies(problem, picks), task.training_graph[0]
    pairs, logits = _candidates(copies.graph, generator)
    optimisers = [Adam([copies.x], lr * copies.scale)]
    rewire = rewire and len(pairs) > 0
    if rewire:
        optimisers.append(Adam([logits.requires_grad_()], EDGE_RATE))
    count = min(REAL_GRAPHS, max(2, REAL_NODES * len(task.train) // graph.nodes))
    members = [(label, m) for label, (m, wanted) in enumerate(problem.strata()) if wanted]
    widths = graph.x.shape[1], *[HIDDEN] * LAYERS, len(problem.quota)

    def losses() -> Iterator[Tensor]:
        for step in range(steps):
            fresh = (glorot(shape, generator) for shape in pairwise(widths))
            weights = [weight.to(task.device).requires_grad_() for weight in fresh]
            operator: Operator = copies.graph.normalised
            if rewire:
                strengths = concrete(logits, step / steps, generator)
                operator = _Weighted.of(pairs, strengths, copies.graph.nodes)
            ours, loss = _gcn(weights, copies.graph, operator), copies.x.new_zeros(())
            for label, rows in members:
                real = graph.bare.take(shuffled(rows, generator)[:count])
                wanted = gradient(_gcn(weights, real, real.normalised), label, weights)
                found = gradient(ours[copies.y == label], label, weights, create_graph=True)
                loss = loss + sum(map(distance, found, wanted))
            descend(loss, *optimisers)
            copies.clamp()
            yield loss

    def check() -> tuple[float, Synthetic]:
        return validated(
            problem, copies.snapshot(adjacency_of(pairs[logits > 0], copies.graph.nodes))
        )

    return optimise(losses(), steps, check, problem.progress)


def _gcn(weights: list[Tensor], graph: Graph, operator: Operator) -> Tensor:
    """The logits of a GCN with mean pooling."""
    h = (operator @ (graph.x @ weights[0])).relu()
    for weight in weights[1:-1]:
        h = (operator @ (h @ weight)).relu()
    return (pooling(graph.ptr, graph.nodes) @ h / graph.sizes[:, None]) @ weights[-1]


def _candidates(graph: Graph, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """The pairs that may be edges, and their logits: each edge, and a random pair for each node."""
    owner = torch.repeat_interleave(graph.sizes)
    shares = torch.rand(graph.nodes, generator=generator).to(owner.device)
    other = graph.ptr[owner] + (shares * graph.sizes[owner]).long()
    drawn = torch.stack([torch.arange(graph.nodes, device=owner.device), other], 1)
    pairs, n = graph.edges, graph.nodes
    union = replace(graph, adjacency=adjacency_of(torch.cat([pairs, drawn]), graph.nodes)).edges
    real = torch.isin(union[:, 0] * n + union[:, 1], pairs[:, 0] * n + pairs[:, 1])
    return union, torch.where(real, CERTAINTY, -CERTAINTY)


@dataclass(frozen=True)
class _Weighted:
    """D̃^-½ Ã D̃^-½, differentiable in the edges' weights."""

    rows: Tensor
    columns: Tensor
    values: Tensor
    own: Tensor

    @staticmethod
    def of(pairs: Tensor, weights: Tensor, nodes: int) -> "_Weighted":
        (rows, columns), weights = torch.cat([pairs, pairs.flip(1)]).unbind(1), weights.repeat(2)
        root = _added(weights.new_ones(nodes), rows, weights).rsqrt()[:, None]
        return _Weighted(rows, columns, weights[:, None] * root[rows] * root[columns], root**2)

    def __matmul__(self, signal: Tensor) -> Tensor:
        messages = F.embedding(self.columns, signal) * self.values
        return _added(signal * self.own, self.rows, messages)


def _added(base: Tensor, rows: Tensor, values: Tensor) -> Tensor:
    """Add to some rows in a fixed order, which takes a different operator on a GPU."""
    if base.is_cpu:
        return base.index_add(0, rows, values)
    return base.index_put((rows,), values, accumulate=True)
