"""Guided condensation: centroids of a teacher's classes, moved until their KRR agrees with it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lightgntk_core.component import Sizes
from lightgntk_core.kernels.sntk_options import NUMBERS_A_PAIR, ROWS_AT_ONCE
from lightgntk_core.methods.base import LearningRate, Method, Ridge, Steps

if TYPE_CHECKING:
    from collections.abc import Iterator

    from torch import Tensor

    from lightgntk_core.kernels.sntk import Nodes
    from lightgntk_core.methods.distilled import Synthetic
    from lightgntk_core.methods.problem import Problem


BATCH = 256
SHARPNESS = 1.4
"""Turns the teacher's scores into logits."""
GAIN = 8.0
"""Turns the set's KRR predictions into logits."""


class GuidedSntk(Method):
    name = "sntk-guided"
    about = "Synthetic nodes that reproduce a teacher's labels"
    levels = ("node",)
    evaluators = ("gcn",)
    synthetic = True

    steps: Steps = 30
    lr: LearningRate = 0.05
    ridge: Ridge = 1.0

    def distill(self, problem: Problem) -> Synthetic:
        import torch
        from torch.nn import functional as F

        from lightgntk_core.encoders.adam import Adam
        from lightgntk_core.encoders.propagation import smoothed
        from lightgntk_core.encoders.randomness import shuffled
        from lightgntk_core.kernels.ridge import dual
        from lightgntk_core.methods.distilled import Synthetic
        from lightgntk_core.methods.synthesis.centroids import class_centroids
        from lightgntk_core.methods.synthesis.optimising import optimise, watched_validation
        from lightgntk_core.methods.synthesis.teacher import NTK, teach

        task, target = problem.task, problem.task.target
        scores, view = teach(task, problem.generator, problem.progress)
        soft = (SHARPNESS * scores).softmax(1)
        soft[task.train.anchors] = F.one_hot(task.train.y, target.width).float()
        # An inductive task's validation nodes may be scored, but never learnt from.
        pool = task.train.anchors if task.inductive else torch.arange(len(soft), device=task.device)

        z = smoothed(task.graph.x, task.graph.normalised, 2)
        x, y = class_centroids(z[pool] if task.inductive else z, view[pool], soft[pool], problem)
        centre, targets, importance = x.mean(0), target.matrix(y), target.loss_weights(soft)
        real = NTK.prepare(z.sub_(centre))
        watched = task.valid[watched_validation(problem)]
        valid = real[watched.anchors]
        x = (x - centre).requires_grad_()
        optimiser = Adam([x], self.lr * float(x.detach().square().mean().sqrt()))

        def predict(nodes: Nodes) -> Tensor:
            support = NTK.prepare(x)
            return NTK(nodes, support) @ dual(NTK(support, support), targets, self.ridge)

        def losses() -> Iterator[Tensor]:
            while True:
                for rows in shuffled(pool, problem.generator).tensor_split(-(-len(pool) // BATCH)):
                    errors = target.loss(GAIN * predict(real[rows]), soft[rows])
                    loss = (errors * importance[rows]).mean()
                    optimiser.step(loss)
                    yield loss

        def check() -> tuple[float, Synthetic]:
            score = target.metric(predict(valid), watched.y)
            return score, Synthetic.of_nodes(x + centre, y, ridge=self.ridge)

        return optimise(losses(), self.steps, check, problem.progress, checks=6)

    def memory(self, sizes: Sizes) -> float:
        teachers = sizes.nodes * (18 * sizes.outputs + 512)
        return sizes.dense + teachers + ROWS_AT_ONCE * 512 * NUMBERS_A_PAIR
