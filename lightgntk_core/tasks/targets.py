"""What a task predicts. Methods and evaluators read labels only through its `Target`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import lru_cache
from statistics import fmean
from typing import ClassVar, Self

import torch
from torch import Tensor
from torch.nn import functional as F

from lightgntk_core.errors import UserError
from lightgntk_core.tasks.metrics import Metric, metric_named
from lightgntk_core.tasks.scores import lower_is_better

RAREST = 0.02
"""A yes that is rarer than this weighs no more in the loss."""


@dataclass(frozen=True)
class Target(ABC):
    """A kind of label. A new kind is a subclass.

    Attributes:
        kind: The name by which a method or an evaluator lists it among its `targets`.
        has_classes: Whether each sample is of one class, so that the strata are the classes.
        sharpness: Turns a least-squares fit to `matrix` into the outputs that `loss` expects.
        names: The name of each of a model's outputs.
        metric_name: What those outputs are scored by.
    """

    kind: ClassVar[str]
    has_classes: ClassVar[bool] = False
    sharpness: ClassVar[float] = 4.0  # A softmax's slope at ½ is ¼.
    names: tuple[str, ...]
    metric_name: str

    @classmethod
    def of(cls, names: tuple[str, ...], metric_name: str, y: Tensor) -> Self:
        """The target whose training labels are `y`."""
        return cls(names, metric_name)

    @staticmethod
    @abstractmethod
    def split_strata(y: Tensor) -> Tensor:
        """Each item's group in a stratified split, and -1 if it has no label."""

    @property
    def width(self) -> int:
        """How many outputs a model has."""
        return len(self.names)

    @property
    def metric(self) -> Metric:
        return metric_named(self.metric_name)

    def score(self, outputs: Tensor, y: Tensor) -> float:
        """The metric of a model's outputs [samples, width]."""
        return self.metric(outputs, y)

    def companion_scores(self, outputs: Tensor, y: Tensor) -> dict[str, float]:
        """The same by the metrics that are reported beside it."""
        return {name: metric_named(name)(outputs, y) for name in self.metric.companions}

    def label_scores(self, outputs: Tensor, y: Tensor) -> dict[str, float]:
        """Each label's own score, if there are several."""
        return {}

    @abstractmethod
    def matrix(self, y: Tensor) -> Tensor:
        """Centred float64 targets [samples, width], for a least-squares fit."""

    def gapless(self, y: Tensor) -> list[tuple[Tensor | slice, slice]]:
        """The rows and the columns of parts of `matrix` that have no gap, to be fitted apart."""
        return [(slice(None), slice(None))]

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
    has_classes = True

    @staticmethod
    def split_strata(y: Tensor) -> Tensor:
        return y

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


@dataclass(frozen=True)
class Columns(Target):
    """Labels side by side: float32 [samples, width], or [samples] for one, with NaN for a gap.

    A budget is a total, so there is one stratum. A score is the mean of the labels' own.

    Attributes:
        centres, scales: Each label's mean and standard deviation in the training split.
    """

    centres: tuple[float, ...]
    scales: tuple[float, ...]

    @classmethod
    def of(cls, names: tuple[str, ...], metric_name: str, y: Tensor) -> Self:
        y = y.reshape(len(y), len(names)).double()
        centres = y.nanmean(0).nan_to_num()
        scales = (y - centres).square().nanmean(0).sqrt()
        scales = scales.where(scales > 0, 1)
        return cls(names, metric_name, tuple(centres.tolist()), tuple(scales.tolist()))

    def columns(self, y: Tensor) -> Tensor:
        """`y` as [samples, width]."""
        return y.reshape(len(y), self.width)

    def known(self, y: Tensor) -> Tensor:
        """Whether each sample has each label."""
        return ~self.columns(y).isnan()

    def matrix(self, y: Tensor) -> Tensor:
        """Each label in standard deviations from its mean, and 0 in a gap."""
        centres, scales = _on_device(self.centres, y.device), _on_device(self.scales, y.device)
        return ((self.columns(y) - centres) / scales).nan_to_num()

    def gapless(self, y: Tensor) -> list[tuple[Tensor | slice, slice]]:
        known = self.known(y)
        if known.all():
            return super().gapless(y)
        return [(rows.nonzero()[:, 0], slice(at, at + 1)) for at, rows in enumerate(known.T)]

    def weights(self, y: Tensor) -> Tensor:
        return y.new_ones(len(y), dtype=torch.float64)

    def strata(self, y: Tensor) -> tuple[Tensor, ...]:
        return (torch.arange(len(y), device=y.device),)

    def score(self, outputs: Tensor, y: Tensor) -> float:
        if scores := self._scores(self.metric, outputs, y):
            return fmean(scores.values())
        raise UserError(
            f"{self.metric_name} needs labels that differ within each split; use a larger dataset."
        )

    def companion_scores(self, outputs: Tensor, y: Tensor) -> dict[str, float]:
        each = {
            name: self._scores(metric_named(name), outputs, y) for name in self.metric.companions
        }
        return {name: fmean(scores.values()) for name, scores in each.items() if scores}

    def label_scores(self, outputs: Tensor, y: Tensor) -> dict[str, float]:
        return self._scores(self.metric, outputs, y) if self.width > 1 else {}

    def _scores(self, metric: Metric, outputs: Tensor, y: Tensor) -> dict[str, float]:
        """As in OGB, a label is left out if these samples cannot score it."""
        scores, fewest = {}, 1 if lower_is_better(metric.name) else 2
        outputs, y = self.predictions(outputs).cpu(), self.columns(y).cpu()
        for name, predicted, measured in zip(self.names, outputs.T, y.T, strict=True):
            known = ~measured.isnan()
            if len(measured[known].unique()) >= fewest:
                scores[name] = self._score(metric, predicted[known], measured[known])
        return scores

    @abstractmethod
    def predictions(self, outputs: Tensor) -> Tensor:
        """A model's outputs as the metrics read them."""

    @abstractmethod
    def _score(self, metric: Metric, predicted: Tensor, y: Tensor) -> float:
        """The score of one label, which has no gap here."""


@dataclass(frozen=True)
class Numbers(Columns):
    """One or more numbers. A model's outputs are in the units of `matrix`.

    >>> y = torch.tensor([1.0, 5.0])
    >>> target = Numbers.of(("logP",), "rmse", y)
    >>> target.matrix(y).tolist(), target.score(torch.zeros(2, 1), y)
    ([[-1.0], [1.0]], 2.0)
    """

    kind = "numbers"
    sharpness = 1.0

    @staticmethod
    def split_strata(y: Tensor) -> Tensor:
        return -y.reshape(len(y), -1).isnan().all(1).long()

    def predictions(self, outputs: Tensor) -> Tensor:
        """In the labels' own units."""
        device = outputs.device
        return outputs * _on_device(self.scales, device) + _on_device(self.centres, device)

    def loss(self, outputs: Tensor, y: Tensor) -> Tensor:
        return ((outputs - self.matrix(y).to(outputs.dtype)).square() * self.known(y)).mean(1)

    def _score(self, metric: Metric, predicted: Tensor, y: Tensor) -> float:
        return metric(predicted, y)


@dataclass(frozen=True)
class Labels(Columns):
    """Several labels that are each 1 for yes or 0 for no. A model gives a logit for each."""

    kind = "labels"

    @staticmethod
    def split_strata(y: Tensor) -> Tensor:
        """An item goes with its rarest yes, so that each split gets some of every label's."""
        yes = y == 1
        rarest = torch.where(yes, yes.sum(0), len(y) + 1).argmin(1)
        return torch.where(yes.any(1), rarest + 1, Numbers.split_strata(y))

    def predictions(self, outputs: Tensor) -> Tensor:
        return outputs

    def loss(self, outputs: Tensor, y: Tensor) -> Tensor:
        """A label's yeses count for as much as its noes."""
        losses = F.binary_cross_entropy_with_logits(outputs, y.nan_to_num(), reduction="none")
        share = _on_device(self.centres, y.device).float().clamp(RAREST, 1 - RAREST)
        return (losses * self.known(y) / (2 * torch.where(y == 1, share, 1 - share))).mean(1)

    def _score(self, metric: Metric, predicted: Tensor, y: Tensor) -> float:
        return metric(F.pad(predicted[:, None], (1, 0)), y.long())


TARGETS: dict[str, type[Target]] = {
    Classes.kind: Classes,
    Numbers.kind: Numbers,
    Labels.kind: Labels,
}


@lru_cache(maxsize=8)
def _on_device(values: tuple[float, ...], device: torch.device) -> Tensor:
    """Kept, as a copy to a GPU would wait for each training step to end."""
    return torch.tensor(values, dtype=torch.float64, device=device)


def is_constant(y: Tensor) -> bool:
    """Whether no label takes two values."""
    columns = y.T if y.dim() > 1 else [y]
    return all(len(column[~column.isnan()].unique()) < 2 for column in columns)


def hard_labels(y: Tensor) -> Tensor:
    """Each sample's class, or its likeliest one."""
    return y if y.dim() == 1 else y.argmax(1)


def by_class(y: Tensor, classes: int = 0) -> tuple[Tensor, ...]:
    """Each class's positions in `y`, in order."""
    return y.argsort(stable=True).split(y.bincount(minlength=classes).tolist())
