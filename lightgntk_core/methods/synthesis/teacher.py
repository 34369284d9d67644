"""Label every visible node from the training labels, with an ensemble of kernel teachers."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from lightgntk_core.encoders.neighbours import neighbour_mean
from lightgntk_core.encoders.propagation import pagerank, principal_directions
from lightgntk_core.encoders.randomness import shuffled
from lightgntk_core.encoders.receptive_field import Hop
from lightgntk_core.graphs.sparse import Matrix, Sparse
from lightgntk_core.kernels.ridge import (
    dual,
    moments,
    nystrom,
    solve,
    with_bias,
)
from lightgntk_core.kernels.sntk import Kernel
from lightgntk_core.methods.synthesis.optimising import VALIDATED
from lightgntk_core.progress import Progress, silent
from lightgntk_core.tasks.dataset import Split
from lightgntk_core.tasks.task import Task

NTK = Kernel("ntk", rounds=1, depth=1)
RIDGES = (0.3, 3.0)
LANDMARKS = 512
"""With more labels than this, teachers use Nyström's method and one higher rank."""
UNSURE = 0.3
"""The share of nodes, smallest margin first, that self-training leaves out."""
FEWEST = 16
"""The nodes of a class that a sample holds at least, if there are so many."""
HOP_RANK = 64
HOP_WEIGHTS = ((1, 0, 0), (1, 0.5, 0.25), (1, 1, 0), (1, 1, 1), (0.5, 1, 1))


class Lesson(NamedTuple):
    """What the teacher found.

    Attributes:
        scores: Class scores of unit spread for each node.
        view: Low-rank features to cluster nodes by.
        lead: The points that keeping the hops apart gains over smoothing, on validation.
        hop_weights: How much a node's own features count when they are kept apart, how much its
            neighbours' mean, and how much the mean of those means.
    """

    scores: Tensor
    view: Tensor
    lead: float
    hop_weights: Tensor


def teach(task: Task, generator: torch.Generator, progress: Progress = silent) -> Lesson:
    """The better on validation of a teacher that smooths and one that keeps the hops apart."""
    smoothing = _smoothing_teacher(task, generator, progress)
    scores, view, hop_weights = _hop_teacher(task, generator, progress)
    lead = _validate(task, scores) - _validate(task, smoothing[0])
    if lead <= 0:
        scores, view = smoothing
    return Lesson(scores, view, lead, hop_weights)


def _smoothing_teacher(
    task: Task, generator: torch.Generator, progress: Progress
) -> tuple[Tensor, Tensor]:
    """NTK ridge regressions on views of the propagated features, with and without PageRank.

    The best quarter on validation are averaged, and then self-trained once.
    """
    validate, targets = partial(_validate, task), _targets(task, task.train.y)
    teachers: list[Tensor] = []
    for index, view in enumerate(_views(task, generator)):
        progress(0)
        if not index:
            plain = view
        raw = _regress(view, task.train.anchors, targets, generator)
        for scores in (raw, pagerank(task.graph.normalised, raw, 0.8)):
            teachers += scores.split(task.target.width, 1)
    ensemble = _averaged(sorted(teachers, key=validate, reverse=True)[: len(teachers) // 4])
    student = _self_train(task, plain, ensemble)
    # The ensemble was chosen on validation, which flatters it by about a point.
    return student if validate(student) >= validate(ensemble) - 1 else ensemble, plain


def _hop_teacher(
    task: Task, generator: torch.Generator, progress: Progress
) -> tuple[Tensor, Tensor, Tensor]:
    """NTK ridge regression on [X, PX, P²X], with the mean of the two best weightings of the hops.

    Weightings are compared on a sample of the training and validation nodes.
    """
    x, mean = next(_weightings(task.graph.x)), neighbour_mean(task.graph)
    hops = [x @ principal_directions(x, Hop(), HOP_RANK, generator)]
    for _ in range(2):
        hops.append(mean @ hops[-1])
    z = torch.stack([_unit(hop - hop.mean(0)) for hop in hops], 1)

    def predicted(view: Tensor, train: Split) -> Tensor:
        progress(0)
        fits = _regress(view, train.anchors, _targets(task, train.y), generator)
        return _averaged(fits.split(task.target.width, 1))

    def weighted(rows: Tensor, weights: Tensor) -> Tensor:
        return F.normalize((rows * weights[:, None]).flatten(1), dim=1)

    train = _sample(task, task.train, LANDMARKS, generator)
    valid = _sample(task, task.valid, VALIDATED, generator)
    sample = z[torch.cat([train.anchors, valid.anchors])]
    train = replace(train, anchors=torch.arange(len(train), device=task.device))

    def worth(weights: Tensor) -> float:
        scores = predicted(weighted(sample, weights), train)
        return task.target.metric(scores[len(train) :], valid.y)

    best = sorted(z.new_tensor(HOP_WEIGHTS), key=worth, reverse=True)[:2]
    weights = torch.stack(best).mean(0)
    view = weighted(z, weights)
    return predicted(view, task.train), view, weights


def _sample(task: Task, split: Split, size: int, generator: torch.Generator) -> Split:
    """About `size` of the split's nodes: the classes in proportion, but some of even the rarest."""
    drawn = [
        shuffled(members, generator)[: max(size * len(members) // len(split), FEWEST)]
        for members in task.target.strata(split.y)
    ]
    return split[torch.cat(drawn)]


def _validate(task: Task, scores: Tensor) -> float:
    return task.target.metric(scores[task.valid.anchors], task.valid.y)


def _targets(task: Task, y: Tensor) -> Tensor:
    return task.target.matrix(y) * task.target.weights(y)[:, None]


def _averaged(teachers: Iterable[Tensor]) -> Tensor:
    return _unit(torch.stack([_unit(scores) for scores in teachers]).mean(0))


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
