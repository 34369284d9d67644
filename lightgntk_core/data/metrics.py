"""The official metrics, from 0 to 100. They agree with OGB's evaluators."""

import torch
from torch import Tensor

from lightgntk_core.errors import UserError

_COMPANIONS = {
    "accuracy": ("balanced-accuracy",),
    "balanced-accuracy": ("accuracy",),
    "roc-auc": ("pr-auc",),
    "pr-auc": ("roc-auc",),
}


def companions(metric: str) -> tuple[str, ...]:
    """The metrics to report beside `metric`. Each is defined wherever it is."""
    return _COMPANIONS.get(metric, ())


def measure(metric: str, logits: Tensor, y: Tensor) -> float:
    """`metric` is `accuracy`, `balanced-accuracy`, `roc-auc`, `pr-auc` or `hits@K`.

    The last three rank by class 1's margin. Balanced accuracy is the mean recall of the classes
    in `y`, and PR-AUC is average precision, both as in scikit-learn.
    """
    if not logits.isfinite().all():
        raise UserError(
            "Training diverged: the model's outputs are not finite. Check the features."
        )
    if metric == "accuracy":
        return 100 * int((logits.argmax(1) == y).sum()) / len(y)
    if metric == "balanced-accuracy":
        sizes = y.bincount()
        right = y[logits.argmax(1) == y].bincount(minlength=len(sizes))
        return 100 * float((right.double() / sizes)[sizes > 0].mean())
    margin = logits[:, 1] - logits[:, 0]
    positive, negative = margin[y == 1], margin[y == 0]
    if not (len(positive) and len(negative)):
        raise UserError(f"{metric} needs both classes in each split; use a larger dataset.")
    if metric == "roc-auc":
        ranked = negative.sort().values
        below = sum(int(torch.searchsorted(ranked, positive, right=r).sum()) for r in (False, True))
        return 50 * below / (len(positive) * len(negative))
    if metric == "pr-auc":
        hits, alarms = (
            len(scores) - torch.searchsorted(scores.sort().values, positive)
            for scores in (positive, negative)
        )
        return 100 * float((hits.double() / (hits + alarms)).mean())
    k = int(metric.removeprefix("hits@"))
    bar = negative.topk(k).values[-1] if len(negative) >= k else -torch.inf
    return 100 * int((positive > bar).sum()) / len(positive)
