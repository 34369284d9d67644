"""Kernel ridge regression from the distilled set to the real nodes, with λ by validation."""

import torch

from lightgntk_core.evaluation.trial import Evaluation, Trial
from lightgntk_core.kernels.ridge import centred_targets, dual, nystrom, sample_weights
from lightgntk_core.kernels.sntk import Kernel, Standardised
from lightgntk_core.models.randomness import permutation

RIDGES = (1.0, 0.1, 10.0, 0.01, 1e-3, 1e-4, 1e-5)
LANDMARKS = 2048
"""A larger set is fitted through this many of its nodes, by Nyström's method."""


@torch.no_grad()
def regress(trial: Trial, kernel: str, rounds: int, depth: int, hops: int) -> Evaluation:
    task, distilled, theta = trial.task, trial.distilled, Kernel(kernel, rounds, depth)
    inputs = Standardised.of(task.graph, task.training_graph[0], hops)
    ridges = list(RIDGES)
    if distilled.picks is None:
        assert distilled.graph is not None
        support, y = inputs.synthetic(theta, distilled.graph), distilled.y
        if optimised_for := distilled.origin["spec"]["ridge"]:
            ridges = list(dict.fromkeys([optimised_for, *RIDGES]))
    else:
        support, y = inputs.side(theta, trial.train.anchors, trial.progress), trial.train.y
    targets = centred_targets(y, len(task.classes))
    if y.dim() == 1:  # Soft labels were learnt for a fit with no weights.
        targets *= sample_weights(y, task.metric)[:, None]
    if len(y) <= LANDMARKS:
        own = theta(support, support)
        fits = [dual(own, targets, ridge) for ridge in ridges]
    else:
        train, chosen = support, permutation(len(y), trial.generator, task.device)[:LANDMARKS]
        support = inputs.side(theta, trial.train.anchors[chosen])
        tiles = ((theta(tile, support), targets[rows]) for rows, tile in train.tiles())
        fits = nystrom(tiles, theta(support, support), ridges)

    valid = inputs.side(theta, trial.valid.anchors, trial.progress)
    predictions = theta.apply(valid, support, torch.cat(fits, 1)).chunk(len(fits), 1)
    scores = [trial.validate(logits) for logits in predictions]
    best = scores.index(max(scores))
    logits = theta.apply(inputs.side(theta, task.test.anchors, trial.progress), support, fits[best])
    return trial.conclude("krr", logits, scores[best], ridge=ridges[best])
