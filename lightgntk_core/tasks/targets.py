"""What a task predicts. Methods and evaluators read labels only through its `Target`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor
from torch.nn import functional as F

from lightgntk_core.tasks.metrics import Metric, metric_named


@dataclass(frozen=True)
class Target(ABC):
    """A kind of label. A new kind, such as numbers, is a subclass.

    Attributes:
        kind: The name by which a method or an evaluator lists it among its `targets`.
        names: The name of each of a model's outputs.
        metric_name: What those outputs are scored by.
    """

    kind: ClassVar[str]
    names: tuple[str, ...]
    metric_name: str

    @property
    def width(self) -> int:
        """How many outputs a model has."""
        return len(self.names)

    @property
    def metric(self) -> Metric:
        return metric_named(self.metric_name)

    @abstractmethod
    def matrix(self, y: Tensor) -> Tensor:
        """Centred float64 targets [samples, width], for a least-squares fit."""

    @abstractmethod
    def weights(self, y: Tensor) -> Tensor:
        """Each sample's float64 weight in such a fit. Their mean is 1."""

    @abstractmethod
    def loss(self, outputs: Tensor, y: Tensor) -> Tensor:
        """Each sample's loss, for gradient descent."""

    def loss_weights(self, y: Tensor) -> Tensor:
        """Each sample's weight in that loss."""
        return self.weights(y).float()

    @abstractmethod
    def strata(self, y: Tensor) -> tuple[Tensor, ...]:
        """The groups among which a budget is shared, each as its positions in `y`."""


@dataclass(frozen=True)
class Classes(Target):
    """One of several classes. A label is a class's index, or a row of each class's share.

    >>> Classes(("no", "yes"), "roc-auc").weights(torch.tensor([0, 0, 0, 1])).tolist()[-1]
    2.0
    """

    kind = "classes"

    def matrix(self, y: Tensor) -> Tensor:
        if y.dim() > 1:
            return y.double() - 1 / self.width
        one_hot = torch.eye(self.width, dtype=torch.float64, device=y.device)
        return F.embedding(y, one_hot - 1 / self.width)

    def weights(self, y: Tensor) -> Tensor:
        y = hard_labels(y)
        if not self.metric.balances:
            return torch.ones_like(y, dtype=torch.float64)
        weights = 1 / y.bincount()[y].double()
        return weights / weights.mean()

    def loss(self, outputs: Tensor, y: Tensor) -> Tensor:
        return F.cross_entropy(outputs, y, reduction="none")

    def loss_weights(self, y: Tensor) -> Tensor:
        if cost := self.metric.false_alarm_cost:
            return torch.where(hard_labels(y) == 1, 1 / cost, 1.0)
        return super().loss_weights(y)

    def strata(self, y: Tensor) -> tuple[Tensor, ...]:
        return by_class(hard_labels(y), self.width)


def hard_labels(y: Tensor) -> Tensor:
    """Each sample's class, or its likeliest one."""
    return y if y.dim() == 1 else y.argmax(1)


def by_class(y: Tensor, classes: int = 0) -> tuple[Tensor, ...]:
    """Each class's positions in `y`, in order."""
    return y.argsort(stable=True).split(y.bincount(minlength=classes).tolist())
