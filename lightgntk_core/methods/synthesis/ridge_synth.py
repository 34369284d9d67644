"""Ridge synthesis: start from ridge selection, and lower J by editing the graphs' features.

No metric sees the scale of the head W, so J is taken at its best scale:
min over c of J(cW) = −tr(WᵀB)² / tr(WᵀGW).
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from lightgntk_core.component import Sizes
from lightgntk_core.methods.base import LearningRate, Method, Ridge, Steps
from lightgntk_core.methods.selection.ridge import RidgeSelection

if TYPE_CHECKING:
    from collections.abc import Iterator

    from torch import Tensor

    from lightgntk_core.methods.distilled import Synthetic
    from lightgntk_core.methods.problem import Problem


class RidgeSynthesis(Method):
    name = "ridge-synth"
    about = "Ridge's picks, edited to suit this one backbone. Other models learn less from them"
    levels = ("graph",)
    synthetic = uses_encoder = True

    steps: Steps = 200
    lr: LearningRate = 0.03
    ridge: Ridge = 0.003

    def distill(self, problem: Problem) -> Synthetic:
        from lightgntk_core.encoders.adam import Adam
        from lightgntk_core.encoders.base import Batch
        from lightgntk_core.kernels.greedy import objective
        from lightgntk_core.kernels.ridge import with_bias
        from lightgntk_core.methods.synthesis.editing import Copies, ridge_head, validated
        from lightgntk_core.methods.synthesis.optimising import optimise

        task, backbone = problem.task, problem.propagating_encoder
        start = RidgeSelection(ridge=self.ridge, use_validation=False).distill(problem)
        copies = Copies(problem, start.picks)
        batch = Batch(*backbone.inputs(copies.graph), copies.graph.ptr)
        G, B = objective(with_bias(problem.embeddings.train), task.train.y, task.target)
        targets, optimiser = task.target.matrix(copies.y), Adam([copies.x], self.lr)

        def losses() -> Iterator[Tensor]:
            for step in range(self.steps):
                W = ridge_head(with_bias(backbone(batch)), targets, self.ridge)
                loss = rescaled_error(W, G, B)
                optimiser.lr = self.lr * copies.scale * min(1, 3 * (1 - step / self.steps))
                optimiser.step(loss)
                copies.clamp()
                yield loss

        def check() -> tuple[float, Synthetic]:
            return validated(problem, copies.snapshot(), self.ridge)

        return optimise(losses(), self.steps, check, problem.progress, checks=10)

    def memory(self, sizes: Sizes) -> float:
        return RidgeSelection().memory(sizes) + sizes.made * (8 * sizes.columns + 20 * sizes.width)


def rescaled_error(W: Tensor, G: Tensor, B: Tensor) -> Tensor:
    agreement = (W * B).sum()
    return -agreement * agreement.abs() / (W * (G @ W)).sum().clamp(min=1e-30)
