"""A trial as scikit-learn takes it: tables of features, and a label for each model to fit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from lightgntk_core.encoders.tabular import Rows, measured_columns, tabulate
from lightgntk_core.evaluators.trial import Trial
from lightgntk_core.tasks.scores import merit
from lightgntk_core.tasks.targets import Classes, Columns, Numbers, hard_labels

ABSENT = 5.0
"""How far below a sample's lowest output is that of a class which the set lacks."""


class Tables:
    """The rows of `train`, `valid` and `test`, without the columns that are empty in `train`.

    Attributes:
        layout: What a stored model needs to make the same rows of new data.
    """

    def __init__(self, trial: Trial) -> None:
        task = trial.task
        measured = measured_columns(task.graph)
        real = tabulate(task.level, task.graph, measured)
        own = real if trial.graph is task.graph else tabulate(task.level, trial.graph, measured)
        train, valid, test = own(trial.train), real(trial.valid), real(task.test)
        used = abs(train).sum(0) > 0
        columns = np.flatnonzero(used) if used.any() else np.arange(1)
        self.train, self.valid, self.test = (x[:, columns] for x in (train, valid, test))
        self.trial, self.random = trial, np.random.RandomState(trial.seed())
        self.layout = {"measured": measured, "columns": torch.from_numpy(columns)}

    def lessons(self) -> list["Lesson"]:
        """One for the classes, or one for each label that some sample of the set has."""
        target, y = self.trial.task.target, self.trial.train.y.cpu()
        if not isinstance(target, Columns):
            y = hard_labels(y)
            return [Lesson(self, self.train, y, target.weights(y).numpy())]
        lessons = []
        for label, known in enumerate(target.known(y).T):
            if isinstance(target, Numbers):
                own = target.matrix(y)[known, label]
                weights = torch.ones_like(own)
            else:
                own = y[known, label].long()
                weights = Classes(("no", "yes"), target.metric_name).weights(own)
            if len(own):
                x = self.train[np.flatnonzero(known)]
                lessons.append(Lesson(self, x, own, weights.numpy(), label))
        return lessons


@dataclass(frozen=True)
class Lesson:
    """What one model learns: the rows `x` that have a label, and those `labels`.

    Attributes:
        labels: Class indices, or numbers in the units of the target's matrix.
        weights: Each row's, as the metric weighs its class. Their mean is 1.
        label: Which of the labels side by side it is, if they are so.
    """

    tables: Tables
    x: Rows
    labels: Tensor
    weights: np.ndarray
    label: int | None = None

    @property
    def is_number(self) -> bool:
        return self.labels.is_floating_point()

    @cached_property
    def classes(self) -> Tensor:
        """Those that the set has. A number has none."""
        return torch.arange(0) if self.is_number else self.labels.unique()

    @cached_property
    def y(self) -> np.ndarray:
        """The numbers, or positions among `classes`."""
        labels = self.labels
        return (labels if self.is_number else torch.searchsorted(self.classes, labels)).numpy()

    def draw(self, count: int) -> np.ndarray:
        """Rows, with replacement and by their weights."""
        return self.tables.random.choice(len(self.y), count, p=self.weights / self.weights.sum())

    def progress(self, done: float) -> None:
        trial = self.tables.trial
        trial.progress(
            done if self.label is None else (self.label + done) / trial.task.target.width
        )

    def validate(self, outputs: np.ndarray) -> float:
        """The merit of the model's outputs for `valid`, by this label alone."""
        trial, target = self.tables.trial, self.tables.trial.task.target
        whole = joined({self.label: (outputs, self.classes)}, target.width).to(trial.task.device)
        if self.label is None or target.width == 1:
            return trial.validate(whole)
        scores = target.label_scores(whole, trial.valid.y)
        return merit(scores.get(target.names[self.label], 0), target.metric_name)


def joined(parts: dict[int | None, tuple[np.ndarray, Tensor]], width: int) -> Tensor:
    """A task's outputs, from each lesson's own and its classes. An unlearnt label's are 0."""
    if None in parts:
        return widened(*parts[None], width)
    columns = {}
    for label, (outputs, classes) in parts.items():
        columns[label] = (
            widened(outputs, classes, 2).diff() if len(classes) else torch.tensor(outputs)
        )
    blank = torch.zeros(len(outputs), 1)
    return torch.cat([columns.get(label, blank).float() for label in range(width)], 1)


def widened(outputs: np.ndarray, classes: Tensor, width: int) -> Tensor:
    """Outputs for `classes`, as outputs for all `width` of them."""
    known = torch.tensor(outputs, dtype=torch.float32)
    lowest = known.amin(1, keepdim=True) - ABSENT
    return lowest.repeat(1, width).index_copy_(1, classes, known)
