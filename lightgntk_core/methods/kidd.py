"""KIDD: edit graphs until their ridge regression, with a light GNTK, predicts the real labels."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional as F

from lightgntk_core.errors import UserError
from lightgntk_core.kernels.light_gntk import Graphs, light_gntk
from lightgntk_core.kernels.ridge import centred_targets, dual, sample_weights
from lightgntk_core.methods import herding
from lightgntk_core.methods.distilled import Distilled, Problem
from lightgntk_core.methods.editing import Copies, validated
from lightgntk_core.methods.synthesis import optimise
from lightgntk_core.models.adam import Adam

REAL_GRAPHS, REAL_NODES = 128, 4096
"""A step reads this many real graphs, or fewer if they would have more nodes than this."""
MOST_NODES = 8192


def synthesise(problem: Problem, steps: int, lr: float, ridge: float) -> Distilled:
    task, classes = problem.task, len(problem.quota)
    picks = herding.select(problem).picks
    assert picks is not None
    copies = Copies(problem, picks)
    if copies.graph.nodes > MOST_NODES:
        raise UserError(
            f"kidd compares every pair of nodes, so its set may have {MOST_NODES:,} nodes, "
            f"not {copies.graph.nodes:,}. Lower the budget."
        )
    graph, y = task.training_graph[0], task.train.y
    chances = sample_weights(y, task.metric).cpu()
    count = min(REAL_GRAPHS, max(2, REAL_NODES * len(y) // graph.nodes))
    targets, optimiser = centred_targets(copies.y, classes), Adam([copies.x], lr * copies.scale)

    def losses() -> Iterator[Tensor]:
        while True:
            rows = torch.multinomial(chances, count, replacement=True, generator=problem.generator)
            rows = rows.to(task.device)
            support, real = Graphs.of(copies.graph), Graphs.of(graph.take(rows)).merged()
            fit = dual(light_gntk(support, support), targets, ridge)
            loss = F.mse_loss(
                light_gntk(real, support) @ fit, centred_targets(y[rows], classes).float()
            )
            optimiser.step(loss)
            copies.clamp()
            yield loss

    return optimise(
        losses(), steps, lambda: validated(problem, copies.snapshot()), problem.progress
    )
