"""Linear heads on embeddings, solved in closed form."""

import torch
from torch import Tensor

from lightgntk_core.kernels.ridge import moments, ranking_fit, solve, with_bias
from lightgntk_core.tasks.targets import Target, hard_labels

RIDGES = (0.3, 0.03, 3.0, 0.003, 30.0)
"""In order of preference, should validation not tell them apart."""
SHARPNESS = Target.sharpness


def closed_form_heads(target: Target, h: Tensor, y: Tensor) -> dict[float, Tensor]:
    """The ridge head for each λ. Hits@K adds the ranking fit, under λ = 0."""
    h = with_bias(h)
    targets, weights = target.matrix(y), target.weights(y)
    parts = [
        moments(h[rows].double(), targets[rows, columns], weights[rows])
        for rows, columns in target.gapless(y)
    ]
    heads = {r: torch.cat([solve(*part, r) for part in parts], 1).float() for r in RIDGES}
    if cost := target.metric.false_alarm_cost:
        weights = ranking_fit(h, hard_labels(y), cost)[0].float() / (2 * SHARPNESS)
        heads[0.0] = torch.stack([-weights, weights], 1)
    return heads
