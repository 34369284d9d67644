"""KIDD: edit graphs until their ridge regression, with a light GNTK, predicts the real labels."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lightgntk_core.component import Sizes
from lightgntk_core.errors import UserError
from lightgntk_core.kernels.sntk_options import NUMBERS_A_PAIR
from lightgntk_core.methods.base import LearningRate, Method, Ridge, Steps
from lightgntk_core.methods.selection.herding import Herding

if TYPE_CHECKING:
    from collections.abc import Iterator

    from torch import Tensor

    from lightgntk_core.methods.distilled import Synthetic
    from lightgntk_core.methods.problem import Problem


REAL_GRAPHS, REAL_NODES = 128, 4096
"""A step reads this many real graphs, or fewer if they would have more nodes than this."""
MOST_NODES = 8192


class Kidd(Method):
    name = "kidd"
    about = "Synthetic graphs by ridge regression with a light GNTK"
    levels = ("graph",)
    synthetic = uses_encoder = True

    steps: Steps = 100
    lr: LearningRate = 0.01
    ridge: Ridge = 1e-6

    def distill(self, problem: Problem) -> Synthetic:
        import torch
        from torch.nn import functional as F

        from lightgntk_core.encoders.adam import Adam
        from lightgntk_core.kernels.light_gntk import Graphs, light_gntk
        from lightgntk_core.kernels.ridge import dual
        from lightgntk_core.methods.synthesis.editing import Copies, validated
        from lightgntk_core.methods.synthesis.optimising import optimise

        task, target = problem.task, problem.task.target
        copies = Copies(problem, Herding().distill(problem).picks)
        if copies.graph.nodes > MOST_NODES:
            raise UserError(
                f"kidd compares every pair of nodes, so its set may have {MOST_NODES:,} nodes, "
                f"not {copies.graph.nodes:,}. Lower the budget."
            )
        graph, y = task.training_graph[0], task.train.y
        chances = target.weights(y).cpu()
        count = min(REAL_GRAPHS, max(2, REAL_NODES * len(y) // graph.nodes))
        targets, optimiser = target.matrix(copies.y), Adam([copies.x], self.lr * copies.scale)

        def losses() -> Iterator[Tensor]:
            while True:
                rows = torch.multinomial(chances, count, True, generator=problem.generator)
                rows = rows.to(task.device)
                support, real = Graphs.of(copies.graph), Graphs.of(graph.bare.take(rows)).merged()
                fit = dual(light_gntk(support, support), targets, self.ridge)
                loss = F.mse_loss(light_gntk(real, support) @ fit, target.matrix(y[rows]).float())
                optimiser.step(loss)
                copies.clamp()
                yield loss

        def check() -> tuple[float, Synthetic]:
            return validated(problem, copies.snapshot())

        return optimise(losses(), self.steps, check, problem.progress)

    def memory(self, sizes: Sizes) -> float:
        made = min(sizes.made, MOST_NODES)  # It refuses more by itself.
        return NUMBERS_A_PAIR * made * (made + min(sizes.nodes, REAL_NODES))
