"""GC-SNTK as published: fit synthetic nodes so that their KRR predicts the training labels."""

from collections.abc import Iterator
from itertools import cycle

import torch
from torch import Tensor
from torch.nn import functional as F

from lightgntk_core.data.metrics import measure
from lightgntk_core.kernels.ridge import dual, sample_weights
from lightgntk_core.kernels.sntk import Kernel, Nodes, Standardised
from lightgntk_core.methods.distilled import Distilled, Problem
from lightgntk_core.methods.synthesis import optimise, synthetic, watched_validation, with_loops
from lightgntk_core.models.adam import Adam
from lightgntk_core.models.randomness import permutation

BATCH = 512


def condense(
    problem: Problem, steps: int, lr: float, ridge: float, variant: str,
    kernel: str, rounds: int, depth: int, hops: int,
) -> Distilled:  # fmt: skip
    task, size, classes = problem.task, sum(problem.quota), len(problem.quota)
    theta = Kernel(kernel, rounds, depth)
    inputs = Standardised.of(task.graph, task.training_graph[0], hops)
    train = inputs.side(theta, task.train.anchors, problem.progress)
    watched = watched_validation(problem)
    valid = inputs.side(theta, task.valid.anchors, problem.progress)[watched.anchors]
    targets = F.one_hot(task.train.y, classes).float()
    importance = sample_weights(task.train.y, task.metric).float()[:, None]

    x = torch.rand(size, task.graph.x.shape[1], generator=problem.generator).to(task.device)
    y = torch.rand(size, classes, generator=problem.generator).to(task.device)
    # Edges start faint, at about one tenth of a neighbour in all.
    edges = torch.full((size, size), -torch.tensor(10.0 * size).log().item(), device=task.device)
    learnt = [p.requires_grad_() for p in ([x, y, edges] if variant == "xa" else [x, y])]
    optimiser = Adam(learnt, lr)

    def adjacency() -> Tensor | None:
        return with_loops(edges.sigmoid()) if variant == "xa" else None

    def fitted() -> tuple[Nodes, Tensor]:
        links = adjacency()
        support = theta.prepare(x, None if links is None else links / links.sum(1, keepdim=True))
        return support, dual(theta(support, support), y, ridge)

    def losses() -> Iterator[Tensor]:
        for rows, batch in _batches(train, problem.generator):
            support, weights = fitted()
            chances = (theta(batch, support) @ weights).softmax(1)
            errors = F.mse_loss(chances, targets[rows], reduction="none")
            loss = (errors * importance[rows]).mean()
            optimiser.step(loss)
            yield loss

    def check() -> tuple[float, Distilled]:
        score = measure(task.metric, theta.apply(valid, *fitted()), watched.y)
        return score, synthetic(x * inputs.spread + inputs.mean, as_probabilities(y), adjacency())

    return optimise(losses(), steps, check, problem.progress)


def _batches(train: Nodes, generator: torch.Generator) -> Iterator[tuple[Tensor, Nodes]]:
    if len(train) <= BATCH:
        yield from cycle(train.tiles(BATCH))
    while True:
        for rows in permutation(len(train), generator, train.z.device).split(BATCH):
            yield rows, train[rows]


def as_probabilities(y: Tensor) -> Tensor:
    """Shift each row and scale them all alike, which changes no class that KRR predicts."""
    centred = y - y.mean(1, keepdim=True)
    return ((1 - centred / centred.min().clamp(max=-1e-12)) / y.shape[1]).clamp(min=0)
