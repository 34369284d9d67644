"""Label every visible node from the training labels, with an ensemble of kernel teachers."""

from collections.abc import Iterator
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional as F

from lightgntk_core.data.metrics import measure
from lightgntk_core.data.sparse import Matrix, Sparse
from lightgntk_core.data.task import Task
from lightgntk_core.kernels.ridge import centred_targets, dual, nystrom
from lightgntk_core.kernels.sntk import Kernel
from lightgntk_core.models.basis import principal_directions, propagate
from lightgntk_core.models.gnns import pagerank
from lightgntk_core.progress import Progress, silent

NTK = Kernel("ntk", rounds=1, depth=1)
RIDGES = (0.3, 3.0)
LANDMARKS = 512
"""With more labels than this, teachers use Nyström's method and one higher rank."""
MEMBERS = 6


def teach(task: Task, progress: Progress = silent) -> tuple[Tensor, Tensor]:
    """Centred class scores for each node, and the features that the best teacher used.

    Each teacher is NTK ridge regression on one view of the features, with or without PageRank
    smoothing. The ones that do best on validation are averaged.
    """
    targets, teachers = centred_targets(task.train.y, len(task.classes)), []
    for view in _views(task):
        progress(0)
        raw = _regress(view, task.train.anchors, targets)
        both = torch.cat([raw, pagerank(task.graph.normalised, raw, 0.8)], 1)
        for scores in both.split(len(task.classes), 1):
            accuracy = measure("accuracy", scores[task.valid.anchors], task.valid.y)
            teachers.append((accuracy, scores, view))
        teachers = sorted(teachers, key=lambda teacher: -teacher[0])[:MEMBERS]
    scores = torch.stack([s / s.std().clamp(min=1e-12) for _, s, _ in teachers]).mean(0)
    return scores, teachers[0][2]


def _views(task: Task) -> Iterator[Tensor]:
    """Unit rows of the propagated features, for each weighting, propagation and rank."""
    smoother = task.graph.normalised
    ranks = (16, 32, 64) if len(task.train) <= LANDMARKS else (128,)
    for x in _weightings(task.graph.x):
        low = x @ principal_directions(x, smoother, ranks[-1])
        low = smoother @ (low - low.mean(0))
        for z in (propagate(smoother, low, 1), pagerank(smoother, low, 0.9)):
            for rank in sorted({min(rank, z.shape[1]) for rank in ranks}):
                yield F.normalize(z[:, :rank], dim=1)


def _weightings(x: Matrix) -> Iterator[Matrix]:
    """Dense features as they are; sparse ones in unit rows, and again with rare columns raised."""
    if not isinstance(x, Sparse):
        yield x
        return
    rarity = ((1 + len(x)) / (1 + x.T.counts)).log()
    for values in (x.values, x.values * rarity[x.columns]):
        norms = replace(x, values=values.square()).row_sums().sqrt().clamp(min=1e-12)
        yield replace(x, values=values / norms[x.rows])


def _regress(z: Tensor, anchors: Tensor, targets: Tensor) -> Tensor:
    """Predictions for all nodes, for each λ side by side."""
    nodes = NTK.prepare(z)
    support = nodes[
        anchors[torch.randperm(len(anchors))[:LANDMARKS]] if len(anchors) > LANDMARKS else anchors
    ]
    own = NTK(support, support)
    if len(anchors) <= LANDMARKS:
        fits = [dual(own, targets, ridge) for ridge in RIDGES]
    else:
        tiles = ((NTK(tile, support), targets[rows]) for rows, tile in nodes[anchors].tiles())
        fits = nystrom(tiles, own, RIDGES)
    return NTK.apply(nodes, support, torch.cat(fits, 1))
