"""What an evaluator is given and returns, and the early stopping that they share."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property

import torch
from torch import Tensor, nn

from lightgntk_core.encoders.base import Encoder
from lightgntk_core.encoders.randomness import subsample
from lightgntk_core.errors import UserError
from lightgntk_core.evaluators.calibration import calibration_for
from lightgntk_core.graphs.graph import Graph
from lightgntk_core.methods.distilled import Distilled, Selection
from lightgntk_core.progress import Progress, silent
from lightgntk_core.tasks.dataset import Split
from lightgntk_core.tasks.scores import merit
from lightgntk_core.tasks.targets import Numbers
from lightgntk_core.tasks.task import Task

KEPT_PREDICTIONS = 1000
"""The most test predictions that an evaluation keeps, over all its labels."""
MOST_JUDGED, RARE = 2**14, 64
"""Choices are made on about this many validation samples, and a rare class keeps this many."""


@dataclass(frozen=True)
class Evaluation:
    """A test score, the validation score that led to it, and the choices made.

    Attributes:
        evaluator: The name of what was trained.
        metric: The name of what the scores are.
        score: On the test split. `float(evaluation)` gives it too.
        validation: The score by which the evaluator made its choices.
        untuned: At edge level, the test score of the pretrained link predictor.
        untrained: At edge level, the test score of the pair feature that validates best.
        features_only: At node level, the test score of a linear model on the items' own features.
        also: The test score by other metrics.
        by_label: The test score of each of several labels.
        measured: Some test samples' values, for each label that is a number.
        predicted: The model's values for the same samples.
        weights: Any model that was trained.
        run: The id of the stored run, if the set was made elsewhere.
    """

    evaluator: str
    metric: str
    score: float
    validation: float
    details: dict[str, float] = field(default_factory=dict)
    untuned: float | None = None
    also: dict[str, float] = field(default_factory=dict)
    weights: dict[str, Tensor] | None = field(default=None, repr=False, compare=False)
    run: str | None = field(default=None, compare=False)
    features_only: float | None = None
    untrained: float | None = None
    by_label: dict[str, float] = field(default_factory=dict)
    measured: dict[str, list[float]] = field(default_factory=dict, repr=False)
    predicted: dict[str, list[float]] = field(default_factory=dict, repr=False)

    def __float__(self) -> float:
        return self.score


@dataclass(frozen=True)
class Trial:
    """A set to score, on its task.

    Attributes:
        evaluator: The name that the evaluation will bear.
        task: The real task.
        generator: The source of every random number. It is on the CPU.
        progress: Takes the finished fraction. It raises an exception if the run is cancelled.
        encoder: Given to an evaluator that uses it.
    """

    evaluator: str
    task: Task
    distilled: Distilled
    generator: torch.Generator = field(default_factory=torch.Generator)
    progress: Progress = silent
    encoder: Encoder | None = None

    @cached_property
    def backbone(self) -> Encoder:
        """A copy of the encoder, which the evaluator may train."""
        assert self.encoder is not None, "only an evaluator with uses_encoder is given one"
        return deepcopy(self.encoder)

    @cached_property
    def _samples(self) -> tuple[Graph, Split]:
        return self.distilled.for_training(self.task)

    @property
    def graph(self) -> Graph:
        """The real graph for selected graphs and pairs, and the set's own for all else."""
        return self._samples[0]

    @cached_property
    def train(self) -> Split:
        """The samples to train on, in `graph`. Their order does not depend on that of picking."""
        split = self._samples[1]
        if isinstance(self.distilled, Selection):
            return split[self.distilled.picks.argsort()]
        return split

    @cached_property
    def valid(self) -> Split:
        """The validation samples that the method did not fit, or a sample of very many."""
        return judged_validation(self.task, self.distilled.fitted)

    def embeddings(self) -> tuple[Tensor, Tensor, Tensor]:
        """The encoder's rows for `train`, for `valid` and for the test split."""
        encoder, real = self.backbone, self.task.graph
        return (
            encoder.embed(encoder.batches(self.graph, self.train)),
            encoder.embed(encoder.batches(real, self.valid)),
            encoder.embed(encoder.batches(real, self.task.test)),
        )

    def seed(self) -> int:
        """A seed from `generator`, for a library that draws its own random numbers."""
        return int(torch.randint(2**31, (), generator=self.generator))

    def validate(self, outputs: Tensor) -> float:
        """The score of outputs [samples, target.width] for `valid`.

        Higher is always better: an error comes negated, and `conclude` takes it in that form.
        """
        return merit(self.task.target.score(outputs, self.valid.y), self.task.metric)

    def conclude(self, outputs: Tensor, validation: float, **details: float) -> Evaluation:
        """Score the outputs for the test split. No test label is read before this."""
        target, metric, y = self.task.target, self.task.metric, self.task.test.y
        shape = [len(y), target.width]
        if list(outputs.shape) != shape:  # Some others would broadcast, and give a wrong score.
            raise UserError(
                f"{self.evaluator} must give outputs of shape {shape}, not {list(outputs.shape)}."
            )
        kept = _some_predictions(target, outputs, y) if isinstance(target, Numbers) else ({}, {})
        return Evaluation(
            self.evaluator,
            metric,
            target.score(outputs, y),
            merit(validation, metric),
            details,
            also=target.companion_scores(outputs, y),
            by_label=target.label_scores(outputs, y),
            measured=kept[0],
            predicted=kept[1],
        )

    def conclude_with_model(
        self, valid: Tensor, test: Tensor, model: dict[str, Tensor], **details: float
    ) -> Evaluation:
        """`conclude` from a model's logits, and keep its arrays for `Evaluator.outputs`."""
        evaluation = self.conclude(test, self.validate(valid), **details)
        shape = torch.tensor([self.task.graph.x.shape[1], self.task.target.width])
        calibration = calibration_for(self.task.target, valid, self.valid.y)
        return replace(evaluation, weights={**model, "shape": shape, "calibration": calibration})


def judged_validation(task: Task, fitted: Tensor | None) -> Split:
    """The validation samples but the `fitted`. Too many are thinned, unless the top ranks count."""
    valid = task.valid
    if fitted is not None:
        clean = torch.ones(len(valid), device=task.device, dtype=torch.bool)
        valid = valid[clean.index_fill_(0, fitted, False)]
    if len(valid) <= MOST_JUDGED or task.target.metric.false_alarm_cost:
        return valid
    kept = [
        rows[subsample(len(rows), max(len(rows) * MOST_JUDGED // len(valid), RARE), task.device)]
        for rows in task.target.strata(valid.y)
    ]
    return valid[torch.cat(kept).sort().values]


def _some_predictions(
    target: Numbers, outputs: Tensor, y: Tensor
) -> tuple[dict[str, list[float]], dict[str, list[float]]]:
    """Each label's measured and predicted values, on evenly spaced samples that have it."""
    measured, predicted, most = {}, {}, max(KEPT_PREDICTIONS // target.width, 1)
    columns = target.columns(y).T.cpu(), target.predictions(outputs).T.cpu()
    for name, truth, guess in zip(target.names, *columns, strict=True):
        rows = (~truth.isnan()).nonzero()[:, 0]
        rows = rows[:: max(-(-len(rows) // most), 1)]
        measured[name], predicted[name] = truth[rows].tolist(), guess[rows].tolist()
    return measured, predicted


def train_to_best(
    model: nn.Module,
    train_round: Callable[[], object],
    validate: Callable[[], float],
    rounds: int,
    patience: int,
    progress: Progress,
) -> tuple[float, int]:
    """Leave `model` as it was after its best round, or before any. Returns that score and round."""
    best, best_round, state = -torch.inf, 0, {}
    for done in range(rounds + 1):
        progress(done / rounds)
        if done:
            model.train()
            train_round()
        model.eval()
        with torch.no_grad():
            score = validate()
        if score > best:
            best, best_round = score, done
            state = {name: value.clone() for name, value in model.state_dict().items()}
        elif done - best_round >= patience:
            break
    model.load_state_dict(state)
    return best, best_round
