"""Share a node's embedding among its parts, by how well a ridge fit predicts held-out labels.

The measure is the correlation of the fit with the labels. Accuracy is too coarse for that on a few
dozen nodes.
"""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional as F

from lightgntk_core.encoders.gin import HopGin
from lightgntk_core.encoders.randomness import subsample
from lightgntk_core.graphs.graph import Graph
from lightgntk_core.kernels.ridge import moments, with_bias
from lightgntk_core.tasks.dataset import Split
from lightgntk_core.tasks.targets import Target
from lightgntk_core.tasks.task import Task

MIXES = (
    (1, 0, 0, 0),
    (0, 1, 0, 0),
    (0, 0, 0, 1),
    (1, 1, 0, 0),
    (2, 0, 0, 1),
    (1, 1, 1, 1),
)
"""The weights of the GIN, the own features, each nearer hop and the last hop."""
MARGIN = 0.01
"""The lead in correlation that any other mix needs over the first."""
RIDGES = (0.03, 0.3, 3.0, 30.0)
MOST_SAMPLES, MOST_OUTPUTS = 4096, 32


def by_training(encoder: HopGin, task: Task) -> Tensor:
    """The shares that best predict each training label from the others."""
    h, targets, weights = _embedded(encoder, task.target, task.graph, task.train)
    return _best(
        encoder, lambda mix: correlation(left_out(mix(h), targets, weights), targets, weights)
    )


def by_validation(encoder: HopGin, task: Task, graph: Graph, train: Split, valid: Split) -> Tensor:
    """The shares with which the samples `train`, of `graph`, best predict those of `valid`."""
    h, *labels = _embedded(encoder, task.target, graph, train)
    held, *truth = _embedded(encoder, task.target, task.graph, valid)

    def merit(mix: Callable[[Tensor], Tensor]) -> Tensor:
        directions, inverses, right = _ridge_path(mix(h), *labels)
        return correlation(with_bias(mix(held)) @ directions @ (inverses * right), *truth)

    return _best(encoder, merit)


def left_out(h: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """For each λ, each sample's prediction [λ, samples, outputs] by a fit to all the others."""
    directions, inverses, right = _ridge_path(h, targets, weights)
    scores = with_bias(h) @ directions
    leverage = scores.square() @ inverses * weights[:, None]
    return (scores @ (inverses * right) - leverage * targets) / (1 - leverage)


def correlation(outputs: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """The weighted correlation of each of several `outputs` with `targets`, over all columns."""
    share = (weights / weights.sum())[:, None]
    a, b = ((each - (share * each).sum(-2, True)) * share.sqrt() for each in (outputs, targets))
    return F.cosine_similarity(a.flatten(1), b.flatten()[None], eps=1e-6)


def _best(encoder: HopGin, merit: Callable[[Callable[[Tensor], Tensor]], Tensor]) -> Tensor:
    """`merit` is given a function that turns the encoder's embeddings into a mix's."""
    nearer = encoder.depth - 1
    mixes = encoder.shares.new_tensor(
        [[gin, own, *[hop] * nearer, last] for gin, own, hop, last in MIXES]
    )
    mixes /= mixes.sum(1, keepdim=True)
    merits = torch.stack([merit(partial(_mixed, encoder.gains(each))).max() for each in mixes])
    merits[0] += MARGIN
    return mixes[merits.argmax()]


def _mixed(gains: Tensor, h: Tensor) -> Tensor:
    return (h * gains)[:, gains > 0]


def _ridge_path(h: Tensor, targets: Tensor, weights: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """V, (Λ + λ)⁻¹ [λ, d, 1] and VᵀHᵀΩY, where HᵀΩH = VΛVᵀ."""
    h = with_bias(h)
    gram, right = moments(h, targets, weights)
    if len(h) < len(gram):  # A few samples span a few directions, which are quicker to find.
        directions, roots, _ = torch.linalg.svd(h.T.double() * weights.sqrt(), full_matrices=False)
        values = roots.square()
    else:
        values, directions = torch.linalg.eigh(gram)
    inverses = 1 / (values.clamp(min=0) + values.new_tensor(RIDGES)[:, None])
    return directions.to(h), inverses[..., None].to(h), (directions.T @ right).to(h)


def _embedded(
    encoder: HopGin, target: Target, graph: Graph, split: Split
) -> tuple[Tensor, Tensor, Tensor]:
    """Some samples' embeddings, targets and weights. Many outputs are summed into fewer."""
    split = split[subsample(len(split), MOST_SAMPLES, split.y.device)]
    targets = target.matrix(split.y).float()
    if target.width > MOST_OUTPUTS:
        padded = F.pad(targets, (0, -target.width % MOST_OUTPUTS))
        targets = padded.unflatten(1, (-1, MOST_OUTPUTS)).sum(1)
    return encoder.embed(encoder.batches(graph, split)), targets, target.weights(split.y).float()
