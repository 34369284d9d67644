"""Linear heads on embeddings, solved in closed form."""

import torch
from torch import Tensor

from lightgntk_core.kernels.ridge import moments, ranking_fit, solve, with_bias
from lightgntk_core.tasks.targets import Target, hard_labels

RIDGES = (0.3, 0.03, 3.0, 0.003, 30.0)
"""In order of preference, should validation not tell them apart."""
SHARPNESS = 4.0
"""Turns a least-squares fit to 0/1 targets into logits: a softmax's slope at ½ is ¼."""


def closed_form_heads(target: Target, h: Tensor, y: Tensor) -> dict[float, Tensor]:
    """The ridge head for each λ. Hits@K adds the ranking fit, under λ = 0."""
    h = with_bias(h)
    gram, right = moments(h.double(), target.matrix(y), target.weights(y))
    heads = {ridge: solve(gram, right, ridge).float() for ridge in RIDGES}
    if cost := target.metric.false_alarm_cost:
        weights = ranking_fit(h, hard_labels(y), cost)[0].float() / (2 * SHARPNESS)
        heads[0.0] = torch.stack([-weights, weights], 1)
    return heads
