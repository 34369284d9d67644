"""Guided condensation: centroids of a teacher's classes, moved until their KRR agrees with it."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional as F

from lightgntk_core.data.metrics import measure
from lightgntk_core.data.sparse import Sparse
from lightgntk_core.data.task import by_class
from lightgntk_core.kernels.ridge import centred_targets, dual, sample_weights
from lightgntk_core.kernels.sntk import Nodes
from lightgntk_core.methods.distilled import Distilled, Problem
from lightgntk_core.methods.synthesis import optimise, synthetic, watched_validation
from lightgntk_core.methods.teacher import NTK, teach
from lightgntk_core.models.adam import Adam
from lightgntk_core.models.basis import smoothed
from lightgntk_core.models.randomness import permutation, shuffled

DOUBTFUL = 0.2
"""The share of each class, least confident first, that no centroid averages."""
BATCH = 256
SHARPNESS = 1.4
"""Turns the teacher's scores into logits."""
GAIN = 8.0
"""Turns the set's KRR predictions into logits."""


def condense(problem: Problem, steps: int, lr: float, ridge: float) -> Distilled:
    task, classes = problem.task, len(problem.quota)
    scores, view = teach(task, problem.generator, problem.progress)
    soft = (SHARPNESS * scores).softmax(1)
    soft[task.train.anchors] = F.one_hot(task.train.y, classes).float()
    # An inductive task's validation nodes may be scored, but never learnt from.
    pool = task.train.anchors if task.inductive else torch.arange(len(soft), device=task.device)

    z = smoothed(task.graph.x, task.graph.normalised, 2)
    x, y = _centroids(z[pool] if task.inductive else z, view[pool], soft[pool], problem)
    centre, targets = x.mean(0), centred_targets(y, classes)
    real = NTK.prepare(z.sub_(centre))
    watched = watched_validation(problem)
    valid = real[task.valid.anchors[watched.anchors]]
    importance = sample_weights(soft, task.metric).float()
    x = (x - centre).requires_grad_()
    optimiser = Adam([x], lr * float(x.detach().square().mean().sqrt()))

    def predict(nodes: Nodes) -> Tensor:
        support = NTK.prepare(x)
        return NTK(nodes, support) @ dual(NTK(support, support), targets, ridge)

    def losses() -> Iterator[Tensor]:
        while True:
            for rows in shuffled(pool, problem.generator).tensor_split(-(-len(pool) // BATCH)):
                errors = F.cross_entropy(GAIN * predict(real[rows]), soft[rows], reduction="none")
                loss = (errors * importance[rows]).mean()
                optimiser.step(loss)
                yield loss

    def check() -> tuple[float, Distilled]:
        return measure(task.metric, predict(valid), watched.y), synthetic(x + centre, y)

    return optimise(losses(), steps, check, problem.progress, checks=6)


def _centroids(z: Tensor, view: Tensor, soft: Tensor, problem: Problem) -> tuple[Tensor, Tensor]:
    """Cluster each class's confident nodes by `view`, and average each cluster's rows of `z`."""
    quota = problem.quota
    confidence, labels = soft.max(1)
    centroids = []
    for members, count in zip(by_class(labels, len(quota)), quota, strict=True):
        if count:
            kept = int(len(members) * (1 - DOUBTFUL)) or 1
            members = members[confidence[members] >= confidence[members].topk(kept).values[-1]]
            means = _k_means(view[members], count, problem.generator)
            centroids.append(Sparse(means.ptr, members[means.columns], means.values, len(z)) @ z)
    return torch.cat(centroids), torch.repeat_interleave(labels.new_tensor(quota))


def _k_means(points: Tensor, count: int, generator: torch.Generator, iterations: int = 8) -> Sparse:
    """The matrix that averages each cluster. An empty cluster falls back on its first point."""
    seeds = permutation(len(points), generator, points.device).repeat(count)[:count]
    centres, indices = points[seeds], torch.arange(count, device=points.device)
    for _ in range(iterations):
        nearest = torch.addmm(centres.square().sum(1), points, centres.T, alpha=-2).argmin(1)
        members = F.one_hot(nearest, count).T.float()
        members[indices, seeds] += 1e-6
        members /= members.sum(1, keepdim=True)
        centres = members @ points
    rows, columns = members.nonzero().unbind(1)
    return Sparse.from_sorted(rows, columns, members[rows, columns], (count, len(points)))
