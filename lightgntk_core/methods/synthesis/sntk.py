"""GC-SNTK as published: fit synthetic nodes so that their KRR predicts the training labels."""

from __future__ import annotations

from itertools import cycle
from typing import TYPE_CHECKING, Any

from lightgntk_core.component import Sizes
from lightgntk_core.kernels.sntk_options import NUMBERS_A_PAIR, SntkOptions
from lightgntk_core.methods.base import LearningRate, Method, Ridge, Steps, Variant

if TYPE_CHECKING:
    from collections.abc import Iterator

    from torch import Generator, Tensor

    from lightgntk_core.kernels.sntk import Nodes
    from lightgntk_core.methods.distilled import Synthetic
    from lightgntk_core.methods.problem import Problem


BATCH = 512


class GcSntk(SntkOptions, Method):
    name = "sntk"
    about = "GC-SNTK: synthetic nodes by kernel ridge regression"
    evaluators = ("krr",)
    synthetic = soft_labels = True

    steps: Steps = 200
    lr: LearningRate = 0.01
    ridge: Ridge = 1.0
    variant: Variant = "x"

    @classmethod
    def idle(cls, level: str, chosen: dict[str, Any]) -> dict[str, str]:
        kernel = chosen.get("kernel")
        return (
            {"variant": f"the {kernel} kernel, which reads no edges"}
            if kernel in ("ntk", "dot")
            else {}
        )

    def distill(self, problem: Problem) -> Synthetic:
        import torch
        from torch.nn import functional as F

        from lightgntk_core.encoders.adam import Adam
        from lightgntk_core.encoders.randomness import subsample
        from lightgntk_core.kernels.ridge import dual
        from lightgntk_core.kernels.sntk import Kernel, Standardised
        from lightgntk_core.methods.distilled import Synthetic
        from lightgntk_core.methods.synthesis.edges import with_loops
        from lightgntk_core.methods.synthesis.optimising import optimise, watched_validation

        task, target, size = problem.task, problem.task.target, sum(problem.quota)
        theta = Kernel(self.kernel, self.rounds, self.depth)
        inputs = Standardised.of(task.graph, task.training_graph[0], self.hops)
        read = subsample(len(task.train), self.steps * BATCH, task.device)
        train = inputs.side(theta, task.train.anchors, problem.progress, read)
        watched = watched_validation(problem)
        valid = inputs.side(theta, task.valid.anchors, problem.progress, watched)
        one_hot = F.one_hot(task.train.y[read], target.width).float()
        importance = target.loss_weights(task.train.y)[read, None]

        x = torch.rand(size, task.graph.x.shape[1], generator=problem.generator).to(task.device)
        y = torch.rand(size, target.width, generator=problem.generator).to(task.device)
        # Edges start faint, at about one tenth of a neighbour in all.
        edges = torch.full((size, size), -torch.tensor(10.0 * size).log().item(), device=x.device)
        learnt = [x, y, edges] if self.variant == "xa" else [x, y]
        optimiser = Adam([each.requires_grad_() for each in learnt], self.lr)

        def adjacency() -> Tensor | None:
            return with_loops(edges.sigmoid()) if self.variant == "xa" else None

        def fitted() -> tuple[Nodes, Tensor]:
            links = adjacency()
            support = theta.prepare(x, None if links is None else links / links.sum(1, True))
            return support, dual(theta(support, support), y, self.ridge)

        def losses() -> Iterator[Tensor]:
            for rows, batch in _batches(train, problem.generator):
                support, weights = fitted()
                chances = (theta(batch, support) @ weights).softmax(1)
                errors = F.mse_loss(chances, one_hot[rows], reduction="none")
                loss = (errors * importance[rows]).mean()
                optimiser.step(loss)
                yield loss

        def check() -> tuple[float, Synthetic]:
            score = target.metric(theta.apply(valid, *fitted()), task.valid.y[watched])
            features, labels = x * inputs.spread + inputs.mean, as_probabilities(y)
            return score, Synthetic.of_nodes(features, labels, adjacency(), ridge=self.ridge)

        return optimise(losses(), self.steps, check, problem.progress)

    def memory(self, sizes: Sizes) -> float:
        own = 6 * NUMBERS_A_PAIR * sizes.items**2 + 8 * sizes.items * sizes.columns
        return super().memory(sizes) + own


def _batches(train: Nodes, generator: Generator) -> Iterator[tuple[Tensor, Nodes]]:
    from lightgntk_core.encoders.randomness import permutation

    if len(train) <= BATCH:
        yield from cycle(train.tiles(BATCH))
    while True:
        for rows in permutation(len(train), generator, train.z.device).split(BATCH):
            yield rows, train[rows]


def as_probabilities(y: Tensor) -> Tensor:
    """Shift each row and scale them all alike, which changes no class that KRR predicts."""
    centred = y - y.mean(1, keepdim=True)
    return ((1 - centred / centred.min().clamp(max=-1e-12)) / y.shape[1]).clamp(min=0)
