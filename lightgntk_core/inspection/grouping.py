"""How views sort, colour and name samples by their labels, whatever kind those are."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor

from lightgntk_core.methods.distilled import Distilled
from lightgntk_core.tasks.targets import Classes, Labels, Target, hard_labels
from lightgntk_core.wording import class_name

BANDS, EXTREME = 5, 0.02
UNMEASURED = "not measured"


@dataclass(frozen=True)
class Grouping:
    """A task's classes, or else ranges of one of its labels, with a last group for the gaps.

    Attributes:
        title: The label's name, or just "Label" for classes.
        column: Which label, if the target is not a class.
        cuts: The values at which the second range and each later one starts.
        span: For a number, the ends of its colour scale. A few extreme values lie beyond them.
    """

    title: str
    names: tuple[str, ...]
    column: int | None = None
    cuts: tuple[float, ...] = ()
    span: tuple[float, float] | None = None

    @staticmethod
    def of(target: Target, y: Tensor, column: int = 0) -> Grouping:
        """Ranges hold about equal shares of the training labels `y`.

        >>> Grouping.of(Classes(("0", "active"), "roc-auc"), torch.tensor([0, 1])).names
        ('class 0', 'active')
        """
        if target.has_classes:
            return Grouping("Label", (*map(class_name, target.names),))
        title, values = target.names[column], y.reshape(len(y), -1)[:, column]
        known = values[~values.isnan()].sort().values
        if isinstance(target, Labels) or not len(known):
            return Grouping(title, ("no", "yes", UNMEASURED), column, (0.5,))
        low, high = float(known[0]), float(known[-1])
        cuts = sorted({*known[torch.arange(1, BANDS) * len(known) // BANDS].tolist()} - {low})
        names = [f"{start:.3g} to {end:.3g}" for start, end in pairwise([low, *cuts, high])]
        extreme = int(EXTREME * len(known))
        span = float(known[extreme]), float(known[-1 - extreme])
        return Grouping(title, (*names, UNMEASURED), column, (*cuts,), span)

    @property
    def of_classes(self) -> bool:
        return self.column is None

    def is_gap(self, group: int) -> bool:
        return not self.of_classes and group == len(self.names) - 1

    def values(self, y: Tensor) -> Tensor:
        """Each sample's class, or its value of the label."""
        return hard_labels(y) if self.column is None else y.reshape(len(y), -1)[:, self.column]

    def groups(self, y: Tensor) -> Tensor:
        """Each sample's position in `names`."""
        values = self.values(y)
        if self.of_classes:
            return values
        ranges = torch.bucketize(values.contiguous(), values.new_tensor(self.cuts), right=True)
        return ranges.masked_fill(values.isnan(), len(self.names) - 1)

    def strata(self, y: Tensor) -> Tensor:
        """Samples are matched only within one of these: a class, or else all of them."""
        return self.groups(y) if self.of_classes else y.new_zeros(len(y), dtype=torch.long)

    def texts(self, y: Tensor) -> list[str]:
        """Each sample's label in words."""
        if self.span is None:
            return [self.names[group] for group in self.groups(y).tolist()]
        return value_texts(self.values(y))


def has_classes(distilled: Distilled) -> bool:
    """Even if its dataset has gone. The earliest sets had no other kind of label."""
    return distilled.origin.get("target", Classes.kind) == Classes.kind


def value_texts(values: Tensor) -> list[str]:
    return [UNMEASURED if math.isnan(each) else f"{each:.4g}" for each in values.tolist()]
