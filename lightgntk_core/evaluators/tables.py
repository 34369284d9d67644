"""A trial as scikit-learn takes it: tables of features, and the classes that the set has."""

import numpy as np
import torch
from torch import Tensor

from lightgntk_core.encoders.tabular import measured_columns, tabulate
from lightgntk_core.evaluators.trial import Trial
from lightgntk_core.tasks.targets import hard_labels

ABSENT = 5.0
"""How far below a sample's lowest output is that of a class which the set lacks."""


class Tables:
    """The rows of `train`, `valid` and `test`, without the columns that are empty in `train`.

    Attributes:
        classes: Those that the set has. `y` holds positions among them.
        weights: Each training row's, as the metric weighs its class. Their mean is 1.
        layout: What a stored model needs to make the same rows of new data.
    """

    def __init__(self, trial: Trial) -> None:
        task, labels = trial.task, hard_labels(trial.train.y).cpu()
        measured = measured_columns(task.graph)
        real = tabulate(task.level, task.graph, measured)
        own = real if trial.graph is task.graph else tabulate(task.level, trial.graph, measured)
        train, valid, test = own(trial.train), real(trial.valid), real(task.test)
        used = abs(train).sum(0) > 0
        columns = np.flatnonzero(used) if used.any() else np.arange(1)
        self.train, self.valid, self.test = (x[:, columns] for x in (train, valid, test))
        self.trial, self.classes = trial, labels.unique()
        self.y = torch.searchsorted(self.classes, labels).numpy()
        self.weights = task.target.weights(labels).numpy()
        self.random = np.random.RandomState(trial.seed())
        self.layout = {
            "measured": measured,
            "columns": torch.from_numpy(columns),
            "classes": self.classes,
        }

    def draw(self, count: int) -> np.ndarray:
        """Training rows, with replacement and by their weights."""
        return self.random.choice(len(self.y), count, p=self.weights / self.weights.sum())

    def widened(self, outputs: np.ndarray) -> Tensor:
        task = self.trial.task
        return widened(outputs, self.classes, task.target.width).to(task.device)

    def validate(self, outputs: np.ndarray) -> float:
        return self.trial.validate(self.widened(outputs))


def widened(outputs: np.ndarray, classes: Tensor, width: int) -> Tensor:
    """Outputs for `classes`, as outputs for all `width` of them."""
    known = torch.tensor(outputs, dtype=torch.float32)
    lowest = known.amin(1, keepdim=True) - ABSENT
    return lowest.repeat(1, width).index_copy_(1, classes, known)
