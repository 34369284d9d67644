"""The official metrics, from 0 to 100. They agree with OGB's evaluators."""

import torch
from torch import Tensor

from lightgntk_core.errors import UserError


def measure(metric: str, logits: Tensor, y: Tensor) -> float:
    """`metric` is `accuracy`, `roc-auc` or `hits@K`; the last two rank by class 1's margin."""
    if not logits.isfinite().all():
        raise UserError(
            "Training diverged: the model's outputs are not finite. Check the features."
        )
    if metric == "accuracy":
        return 100 * int((logits.argmax(1) == y).sum()) / len(y)
    margin = logits[:, 1] - logits[:, 0]
    positive, negative = margin[y == 1], margin[y == 0]
    if not (len(positive) and len(negative)):
        raise UserError(f"{metric} needs both classes in each split; use a larger dataset.")
    if metric == "roc-auc":
        ranked = negative.sort().values
        below = sum(int(torch.searchsorted(ranked, positive, right=r).sum()) for r in (False, True))
        return 50 * below / (len(positive) * len(negative))
    k = int(metric.removeprefix("hits@"))
    bar = negative.topk(k).values[-1] if len(negative) >= k else -torch.inf
    return 100 * int((positive > bar).sum()) / len(positive)
