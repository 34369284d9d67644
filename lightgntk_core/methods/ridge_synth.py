"""Ridge synthesis: start from ridge selection, and lower J by editing the graphs' features.

No metric sees the scale of the head W, so J is taken at its best scale:
min over c of J(cW) = −tr(WᵀB)² / tr(WᵀGW).
"""

from collections.abc import Iterator

from torch import Tensor

from lightgntk_core.kernels.ridge import with_bias
from lightgntk_core.methods import ridge as selection
from lightgntk_core.methods.distilled import Distilled, Problem
from lightgntk_core.methods.editing import Copies, ridge_head, validated
from lightgntk_core.methods.synthesis import optimise
from lightgntk_core.models.adam import Adam
from lightgntk_core.models.backbone import Batch


def synthesise(problem: Problem, steps: int, lr: float, ridge: float) -> Distilled:
    task, backbone, classes = problem.task, problem.pretrained, len(problem.quota)
    picks = selection.select(problem, ridge, use_validation=False).picks
    assert picks is not None
    copies = Copies(problem, picks)
    batch = Batch(copies.x, backbone.operator(copies.graph), copies.graph.ptr)
    h = with_bias(problem.embeddings.train)
    G, B = selection.objective(h, task.train.y, classes, task.metric)
    optimiser = Adam([copies.x], lr)

    def losses() -> Iterator[Tensor]:
        for step in range(steps):
            W = ridge_head(with_bias(backbone(batch)), copies.y, classes, ridge)
            optimiser.lr = lr * copies.scale * min(1, 3 * (1 - step / steps))
            optimiser.step(loss := rescaled_error(W, G, B))
            copies.clamp()
            yield loss

    def check() -> tuple[float, Distilled]:
        return validated(problem, copies.snapshot(), ridge)

    return optimise(losses(), steps, check, problem.progress, checks=10)


def rescaled_error(W: Tensor, G: Tensor, B: Tensor) -> Tensor:
    agreement = (W * B).sum()
    return -agreement * agreement.abs() / (W * (G @ W)).sum().clamp(min=1e-30)
