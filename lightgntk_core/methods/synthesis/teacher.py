"""Label every visible node from the training labels, with an ensemble of kernel teachers."""

from collections.abc import Iterator
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional as F

from lightgntk_core.encoders.propagation import pagerank, principal_directions
from lightgntk_core.encoders.randomness import shuffled
from lightgntk_core.graphs.sparse import Matrix, Sparse
from lightgntk_core.kernels.ridge import (
    dual,
    moments,
    nystrom,
    solve,
    with_bias,
)
from lightgntk_core.kernels.sntk import Kernel
from lightgntk_core.progress import Progress, silent
from lightgntk_core.tasks.task import Task

NTK = Kernel("ntk", rounds=1, depth=1)
RIDGES = (0.3, 3.0)
LANDMARKS = 512
"""With more labels than this, teachers use Nyström's method and one higher rank."""
UNSURE = 0.3
"""The share of nodes, smallest margin first, that self-training leaves out."""


def teach(
    task: Task, generator: torch.Generator, progress: Progress = silent
) -> tuple[Tensor, Tensor]:
    """Class scores of unit spread for each node, and low-rank features to cluster nodes by.

    Each teacher is NTK ridge regression on one view of the features, with or without PageRank
    smoothing. The best quarter on validation are averaged, and then self-trained once.
    """

    def validate(scores: Tensor) -> float:
        return task.target.metric(scores[task.valid.anchors], task.valid.y)

    targets = task.target.matrix(task.train.y) * task.target.weights(task.train.y)[:, None]
    teachers: list[Tensor] = []
    for index, view in enumerate(_views(task, generator)):
        progress(0)
        if not index:
            plain = view
        raw = _regress(view, task.train.anchors, targets, generator)
        for scores in (raw, pagerank(task.graph.normalised, raw, 0.8)):
            teachers += scores.split(task.target.width, 1)
    best = sorted(teachers, key=validate, reverse=True)[: len(teachers) // 4]
    ensemble = _unit(torch.stack([_unit(scores) for scores in best]).mean(0))
    student = _self_train(task, plain, ensemble)
    # The ensemble was chosen on validation, which flatters it by about a point.
    return student if validate(student) >= validate(ensemble) - 1 else ensemble, plain


def _unit(scores: Tensor) -> Tensor:
    return scores / scores.std().clamp(min=1e-12)


def _self_train(task: Task, z: Tensor, scores: Tensor) -> Tensor:
    """A linear fit to the training labels and the confident predictions, lightly smoothed."""
    top, y = scores.topk(2)
    margin, y, z = top[:, 0] - top[:, 1], y[:, 0], with_bias(z)
    sure = (margin >= margin.quantile(UNSURE)) & (not task.inductive)
    sure[task.train.anchors], y[task.train.anchors] = True, task.train.y
    weights = torch.zeros_like(margin, dtype=torch.float64)
    weights[sure] = task.target.weights(y[sure])
    gram, right = moments(z, task.target.matrix(y), weights)
    fitted = z @ solve(gram, right, 0.003 * gram.trace()).float()
    return _unit(pagerank(task.graph.normalised, fitted, 0.5))


def _views(task: Task, generator: torch.Generator) -> Iterator[Tensor]:
    """Unit rows of the propagated features, for each weighting, propagation and falling rank."""
    smoother = task.graph.normalised
    ranks = (64, 32, 16) if len(task.train) <= LANDMARKS else (128,)
    for x in _weightings(task.graph.x):
        low = x @ principal_directions(x, smoother, ranks[0], generator)
        low = smoother @ (low - low.mean(0))
        for z in (smoother @ low, pagerank(smoother, low, 0.9)):
            for rank in dict.fromkeys(min(rank, z.shape[1]) for rank in ranks):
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


def _regress(z: Tensor, anchors: Tensor, targets: Tensor, generator: torch.Generator) -> Tensor:
    """Predictions for all nodes, for each λ side by side."""
    nodes = NTK.prepare(z)
    landmarks = shuffled(anchors, generator)[:LANDMARKS] if len(anchors) > LANDMARKS else anchors
    support = nodes[landmarks]
    own = NTK(support, support)
    if len(anchors) <= LANDMARKS:
        fits = [dual(own, targets, ridge) for ridge in RIDGES]
    else:
        tiles = ((NTK(tile, support), targets[rows]) for rows, tile in nodes[anchors].tiles())
        fits = nystrom(tiles, own, RIDGES)
    return NTK.apply(nodes, support, torch.cat(fits, 1))
