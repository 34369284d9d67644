"""A round of the committee for numbers or several labels, where no class has a quota."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from lightgntk_core.kernels.committee import JUDGED_SAMPLES, TEACHER_SAMPLES, teach
from lightgntk_core.kernels.least_squares import LeastSquares, WithIntercept
from lightgntk_core.kernels.views import View, views
from lightgntk_core.methods.problem import Problem


class Learners(NamedTuple):
    ridge: float
    intercept: float


LEARNERS = {"numbers": Learners(0.1, 3.0), "labels": Learners(3.0, 0.0)}
"""A strong λ favours extreme labels: a rare yes is worth having, but an outlying number is not."""


def picks_by_values(
    problem: Problem, pool: Tensor, count: int, names: tuple[str, ...]
) -> Iterator[tuple[Tensor, Tensor]]:
    """Each best candidate in turn, with the merit that it brings.

    `pool` is in a random order, and `names` are those of the kernels.
    """
    task = problem.task
    how = LEARNERS[task.target.kind]
    taught = torch.arange(min(len(pool), TEACHER_SAMPLES), device=task.device)
    weights = torch.full_like(taught, 1 / len(taught), dtype=torch.float32)
    graph = task.graph.take(task.train.anchors[pool])
    kernels = views(names, graph, taught, weights, problem.generator)
    y = task.target.matrix(task.train.y[pool]).float()
    goal, _ = teach(kernels, weights, y)

    learners: list[View] = [WithIntercept(kernel, how.intercept) for kernel in kernels]
    committee = LeastSquares(learners, how.ridge, taught[:JUDGED_SAMPLES], y, goal, count)
    taken = torch.zeros_like(pool, dtype=torch.bool)
    for _ in range(count):
        merit, best = committee.merits().masked_fill_(taken, -torch.inf).max(0, True)
        committee.add(best)
        taken.index_fill_(0, best, True)
        yield pool[best], merit
