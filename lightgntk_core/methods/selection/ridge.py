"""Ridge selection: pick the samples whose ridge fit best predicts all the labelled data."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from lightgntk_core.component import ALL_TARGETS, Sizes
from lightgntk_core.methods.base import FITTED_VALIDATION, TRAINING, Ridge, Selector

if TYPE_CHECKING:
    from torch import Tensor

    from lightgntk_core.kernels.embedding import Embedded
    from lightgntk_core.methods.distilled import Selection
    from lightgntk_core.methods.problem import Problem
    from lightgntk_core.tasks.task import Task


TINY_POOL = 30
"""With at most this many training samples a class, validation samples join the objective."""
FITTED_SHARE, MOST_FITTED = 0.6, 60_000
"""The part of validation that joins. The rest is left for the evaluator's choices."""
CANDIDATES = 4096
"""A larger class offers this many random candidates. The objective still covers all of it."""
SWEEPS = {"graph": 3, "node": 1, "edge": 1}
SATURATED = 4
"""With more picks than this for each column, the fit is near its best, and no sweep is made."""


class RidgeSelection(Selector):
    name = "ridge"
    about = (
        "Picks the samples whose ridge fit, on the backbone, best predicts all the labelled data"
    )
    defaults_at = {"graph": {"ridge": 0.03}}
    targets = ALL_TARGETS

    ridge: Ridge = 0.3
    use_validation: bool = Field(
        default=True, description="Fit part of validation, for a tiny pool or Hits@K"
    )

    def distill(self, problem: Problem) -> Selection:
        import torch

        from lightgntk_core.kernels.greedy import Fit, FitOfValues, greedy
        from lightgntk_core.kernels.ridge import with_bias

        task, pool = problem.task, with_bias(problem.embeddings.train)
        fitted = self.validation_to_fit(problem)
        offered = candidates(problem)
        kind, labels = Fit, torch.arange(len(offered), device=task.device)
        if not task.target.has_classes:
            kind, labels = FitOfValues, task.train.y[offered[0]]
        targets = task.target.matrix(labels)
        G, B = objective_for(task, problem.embeddings, fitted)
        fit = kind([pool[members] for members in offered], targets, G, B, self.ridge)
        sweeps = SWEEPS[task.level] if sum(problem.quota) <= SATURATED * len(G) else 0
        picks, curve = greedy(fit, problem.quota, problem.progress, sweeps)
        return problem.select(
            torch.stack([offered[label][index] for label, index in picks]),
            trace={"objective": curve},
            labels_read=TRAINING if fitted is None else FITTED_VALIDATION,
            fitted=fitted,
        )

    def validation_to_fit(self, problem: Problem) -> Tensor | None:
        from lightgntk_core.encoders.randomness import permutation

        task = problem.task
        tiny_pool = len(task.train) <= min(TINY_POOL * len(task.stratum_sizes()), len(task.valid))
        if not (self.use_validation and (tiny_pool or task.target.metric.false_alarm_cost)):
            return None
        count = min(int(FITTED_SHARE * len(task.valid)), MOST_FITTED)
        return permutation(len(task.valid), problem.generator, task.device)[:count]

    def memory(self, sizes: Sizes) -> float:
        offered = min(sizes.train, CANDIDATES * sizes.outputs)
        return sizes.train * (3 * sizes.outputs + 4 * sizes.width) + 6 * sizes.width * offered


def objective_for(task: Task, embedded: Embedded, fitted: Tensor | None) -> tuple[Tensor, Tensor]:
    """G and B of the training samples, and of any validation ones that are `fitted`."""
    import torch

    from lightgntk_core.kernels.greedy import objective
    from lightgntk_core.kernels.ridge import with_bias

    h, y = embedded.train, task.train.y
    if fitted is not None:
        # The training non-links that matter most to Hits@K are often links that nobody has
        # seen yet. Validation's are true ones, so there they replace the training pairs.
        kept = 0 if task.target.metric.false_alarm_cost else len(y)
        h = torch.cat([h[:kept], embedded.valid[fitted]])
        y = torch.cat([y[:kept], task.valid.y[fitted]])
    return objective(with_bias(h), y, task.target)


def candidates(problem: Problem) -> list[Tensor]:
    """The positions that each stratum offers, in order."""
    from lightgntk_core.encoders.randomness import shuffled

    return [
        shuffled(members, problem.generator)[: max(CANDIDATES, count)].sort().values
        for members, count in problem.strata()
    ]
