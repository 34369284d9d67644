"""Guided condensation: centroids of a teacher's classes, in a shape that suits the graph."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from lightgntk_core.component import Sizes
from lightgntk_core.kernels.sntk_options import NUMBERS_A_PAIR, ROWS_AT_ONCE
from lightgntk_core.methods.base import LearningRate, Method, Ridge, Steps

if TYPE_CHECKING:
    from collections.abc import Iterator

    from torch import Tensor

    from lightgntk_core.graphs.sparse import Sparse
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
    shape: Literal["auto", "pairs", "chains", "lone"] = Field(
        "auto", description="How synthetic nodes are linked; auto chooses on validation"
    )

    @classmethod
    def idle(cls, level: str, chosen: dict[str, Any]) -> dict[str, str]:
        if chosen.get("shape") != "chains":
            return {}
        return dict.fromkeys(("steps", "lr", "ridge"), "chains, which are not refined")

    def distill(self, problem: Problem) -> Synthetic:
        import torch
        from torch.nn import functional as F

        from lightgntk_core.methods.synthesis import shapes
        from lightgntk_core.methods.synthesis.centroids import class_clusters
        from lightgntk_core.methods.synthesis.teacher import teach

        task, quota = problem.task, problem.quota
        lesson = teach(task, problem.generator, problem.progress)
        soft = (SHARPNESS * lesson.scores).softmax(1)
        soft[task.train.anchors] = F.one_hot(task.train.y, task.target.width).float()
        # An inductive task's validation nodes may be scored, but never learnt from.
        pool = task.train.anchors if task.inductive else torch.arange(len(soft), device=task.device)

        shape = shapes.choose(task, soft, lesson.lead) if self.shape == "auto" else self.shape
        if shape == "chains":
            length, quota = shapes.chain_budget(quota)
        clusters, y = class_clusters(lesson.view, soft, pool, quota, problem.generator)
        if shape == "chains":
            return shapes.chains(task.graph, clusters, y, lesson.hop_weights, length)
        sizes = shapes.pair_sizes(quota) if shape == "pairs" else [1] * len(y)
        return self._refined(problem, soft, pool, clusters, y, y.new_tensor(sizes))

    def _refined(
        self,
        problem: Problem,
        soft: Tensor,
        pool: Tensor,
        clusters: Sparse,
        y: Tensor,
        sizes: Tensor,
    ) -> Synthetic:
        """Move the clusters' means until their KRR gives the `pool` its `soft` labels.

        They are linked in cliques of these `sizes`. A GNN sees a clique's mean, so it moves as one.
        """
        import torch

        from lightgntk_core.encoders.adam import Adam
        from lightgntk_core.encoders.propagation import smoothed
        from lightgntk_core.encoders.randomness import shuffled
        from lightgntk_core.graphs.graph import Graph
        from lightgntk_core.kernels.ridge import dual
        from lightgntk_core.methods.distilled import Synthetic
        from lightgntk_core.methods.synthesis.optimising import optimise, watched_validation
        from lightgntk_core.methods.synthesis.shapes import cliques
        from lightgntk_core.methods.synthesis.teacher import NTK

        task, target = problem.task, problem.task.target
        z = smoothed(task.graph.x, task.graph.normalised, 2)
        start, (adjacency, sums) = clusters @ z, cliques(sizes)
        centre, targets = start.mean(0), target.matrix(y[sums.ptr[:-1]])
        real, importance = NTK.prepare(z.sub_(centre)), target.loss_weights(soft)
        watched = task.valid[watched_validation(problem)]
        valid = real[watched.anchors]
        x = sums @ start / sizes[:, None] - centre
        rest, spread = start - x[sums.rows], float(x.square().mean().sqrt())
        optimiser = Adam([x.requires_grad_()], self.lr * spread)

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
            graph = Graph.single(x.detach()[sums.rows] + rest, adjacency)
            anchors = torch.arange(len(y), device=y.device)
            made = Synthetic(y=y, graph=graph, anchors=anchors, ridge=self.ridge)
            return target.metric(predict(valid), watched.y), made

        return optimise(losses(), self.steps, check, problem.progress, checks=6)

    def memory(self, sizes: Sizes) -> float:
        teachers = sizes.nodes * (18 * sizes.outputs + 768)
        return sizes.dense + teachers + ROWS_AT_ONCE * 512 * NUMBERS_A_PAIR
