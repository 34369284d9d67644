"""The official metrics. They agree with OGB's evaluators and with scikit-learn."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from lightgntk_core.errors import UserError


@dataclass(frozen=True)
class Metric:
    """A score of a model's outputs, and what it asks of training.

    Attributes:
        name: What commands, results and tables call it.
        formula: The score of outputs [samples, width] against classes, from 0 to 100, or of one
            label's predicted numbers against the measured ones.
        companions: The names of the metrics to report beside it.
        balances: Whether a rare class counts for as much as a common one.
        false_alarm_cost: If only the top of a ranking counts, the misses that one false alarm
            is worth.
    """

    name: str
    formula: Callable[[Tensor, Tensor], float]
    companions: tuple[str, ...] = ()
    balances: bool = True
    false_alarm_cost: float | None = None

    def __call__(self, outputs: Tensor, y: Tensor) -> float:
        if not outputs.isfinite().all():
            raise UserError(
                "Training diverged: the model's outputs are not finite. Check the features."
            )
        return self.formula(outputs, y)


def metric_named(name: str) -> Metric:
    """`accuracy`, `balanced-accuracy`, `roc-auc`, `pr-auc`, `hits@K`, `rmse`, `mae` or `r2`.

    >>> metric_named("accuracy")(torch.eye(2), torch.tensor([0, 0]))
    50.0
    """
    if name.startswith("hits@"):
        formula = partial(_hits, int(name.removeprefix("hits@")))
        return Metric(name, formula, false_alarm_cost=100.0)
    return _METRICS[name]


def _accuracy(logits: Tensor, y: Tensor) -> float:
    return 100 * int((logits.argmax(1) == y).sum()) / len(y)


def _balanced_accuracy(logits: Tensor, y: Tensor) -> float:
    sizes = y.bincount()
    right = y[logits.argmax(1) == y].bincount(minlength=len(sizes))
    return 100 * float((right.double() / sizes)[sizes > 0].mean())


def _roc_auc(logits: Tensor, y: Tensor) -> float:
    positive, negative = _margins(logits, y)
    ranked = negative.sort().values
    below = torch.searchsorted(ranked, positive)
    not_above = torch.searchsorted(ranked, positive, right=True)
    return 50 * int((below + not_above).sum()) / (len(positive) * len(negative))


def _average_precision(logits: Tensor, y: Tensor) -> float:
    positive, negative = _margins(logits, y)
    hits = len(positive) - torch.searchsorted(positive.sort().values, positive)
    alarms = len(negative) - torch.searchsorted(negative.sort().values, positive)
    return 100 * float((hits.double() / (hits + alarms)).mean())


def _hits(k: int, logits: Tensor, y: Tensor) -> float:
    positive, negative = _margins(logits, y)
    bar = negative.topk(k).values[-1] if len(negative) >= k else -torch.inf
    return 100 * int((positive > bar).sum()) / len(positive)


def _margins(logits: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """Class 1's lead over class 0, for the samples of class 1 and for those of class 0."""
    margin = logits[:, 1] - logits[:, 0]
    positive, negative = margin[y == 1], margin[y == 0]
    if not (len(positive) and len(negative)):
        raise UserError("This metric needs both classes in each split; use a larger dataset.")
    return positive, negative


def _rmse(predicted: Tensor, y: Tensor) -> float:
    return float((predicted.double() - y).square().mean().sqrt())


def _mae(predicted: Tensor, y: Tensor) -> float:
    return float((predicted.double() - y).abs().mean())


def _r2(predicted: Tensor, y: Tensor) -> float:
    return float(1 - (predicted.double() - y).square().mean() / y.double().var(correction=0))


_METRICS = {
    metric.name: metric
    for metric in (
        Metric("accuracy", _accuracy, ("balanced-accuracy",), balances=False),
        Metric("balanced-accuracy", _balanced_accuracy, ("accuracy",)),
        Metric("roc-auc", _roc_auc, ("pr-auc",)),
        Metric("pr-auc", _average_precision, ("roc-auc",)),
        Metric("rmse", _rmse, ("mae", "r2")),
        Metric("mae", _mae, ("rmse", "r2")),
        Metric("r2", _r2, ("rmse", "mae")),
    )
}
