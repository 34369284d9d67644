"""Train a backbone and its head on the distilled set, with early stopping on validation."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, repeat
from typing import Any

import torch
from torch import Tensor, nn

from lightgntk_core.encoders.adam import Adam, descend
from lightgntk_core.encoders.base import Batch, Encoder
from lightgntk_core.encoders.randomness import permutation
from lightgntk_core.evaluators.calibration import calibration_for
from lightgntk_core.evaluators.diagnostics import shift, thinned
from lightgntk_core.evaluators.trial import Evaluation, Trial, train_to_best
from lightgntk_core.kernels import ridge


class Classifier(nn.Module):
    def __init__(self, backbone: Encoder, head: Tensor) -> None:
        super().__init__()
        self.backbone, self.head = backbone, nn.Parameter(head.float().contiguous())

    def forward(self, batches: list[Batch]) -> Tensor:
        return torch.cat([self.logits(self.backbone(batch)) for batch in batches])

    def logits(self, h: Tensor) -> Tensor:
        return ridge.predict(h, self.head)


@dataclass(frozen=True)
class Schedule:
    """Rounds of `steps` steps. Training ends after `patience` rounds with no gain."""

    backbone_rate: float
    head_rate: float
    steps: int
    rounds: int
    patience: int
    decay: float = 0.0


class Validation:
    """The validation samples, embedded once for each state of the backbone's weights."""

    def __init__(self, trial: Trial, backbone: Encoder) -> None:
        self.backbone, self.batches = backbone, backbone.batches(trial.task.graph, trial.valid)
        self._h: Tensor | None = None

    @property
    def h(self) -> Tensor:
        if self._h is None:
            self._h = self.backbone.embed(self.batches)
        return self._h

    def forget(self) -> None:
        self._h = None


def train(
    trial: Trial, model: Classifier, valid: Validation, how: Schedule, **details: float
) -> Evaluation:
    task, y, backbone = trial.task, trial.train.y, model.backbone
    stream = _minibatches(trial, backbone)
    weights = task.target.loss_weights(y)
    optimisers = (
        Adam((p for p in backbone.parameters() if p.requires_grad), how.backbone_rate, how.decay),
        Adam([model.head], how.head_rate, how.decay),
    )

    def train_round() -> None:
        valid.forget()
        for batches, rows in islice(stream, how.steps):
            errors = task.target.loss(model(batches), y[rows])
            descend((errors * weights[rows]).mean(), *optimisers)

    best_so_far: dict[str, Any] = {"score": -torch.inf}

    def validate() -> float:
        logits = model.logits(valid.h)
        score = trial.validate(logits)
        if score > best_so_far["score"]:
            best_so_far.update(score=score, logits=logits, glimpse=thinned(valid.h))
        return score

    validation, best = train_to_best(
        model, train_round, validate, how.rounds, how.patience, trial.progress
    )
    calibration = calibration_for(task.target, best_so_far["logits"], trial.valid.y)
    test = backbone.embed(backbone.batches(task.graph, task.test))
    details |= {"steps": best * how.steps, **shift(best_so_far["glimpse"], test)}
    evaluation = trial.conclude(model.logits(test).detach(), validation, **details)
    return replace(evaluation, weights={**model.state_dict(), "calibration": calibration})


def _minibatches(trial: Trial, backbone: Encoder) -> Iterator[tuple[list[Batch], Tensor | slice]]:
    graph, train = trial.graph, trial.train
    steps = trial.task.level.steps_a_pass(len(train))
    if steps == 1:
        yield from repeat((backbone.batches(graph, train), slice(None)))
    while True:
        order = permutation(len(train), trial.generator, train.y.device)
        for rows in order.chunk(steps):
            yield backbone.batches(graph, train[rows]), rows
