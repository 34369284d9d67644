"""What an evaluator is given and returns, and the early stopping that they share."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property

import torch
from torch import Tensor, nn

from lightgntk_core.data.graph import Graph
from lightgntk_core.data.metrics import companions, measure
from lightgntk_core.data.task import Split, Task
from lightgntk_core.methods.distilled import Distilled
from lightgntk_core.models.backbone import Encoder
from lightgntk_core.progress import Progress, silent


@dataclass(frozen=True)
class Evaluation:
    """A test score from 0 to 100, the validation score that led to it, and the choices made.

    `untuned` is the pretrained link predictor's own test score, at edge level. `also` holds the
    test score by a second metric, and `weights` any backbone and head that were trained.
    """

    evaluator: str
    metric: str
    score: float
    validation: float
    details: dict[str, float] = field(default_factory=dict)
    untuned: float | None = None
    also: dict[str, float] = field(default_factory=dict)
    weights: dict[str, Tensor] | None = field(default=None, repr=False, compare=False)

    def __float__(self) -> float:
        return self.score


@dataclass(frozen=True)
class Trial:
    task: Task
    distilled: Distilled
    pretrained: Encoder | None = None
    progress: Progress = silent
    generator: torch.Generator = field(default_factory=torch.Generator)

    @cached_property
    def valid(self) -> Split:
        """The validation samples that the method did not fit."""
        if self.distilled.fitted is None:
            return self.task.valid
        clean = torch.ones_like(self.task.valid.y, dtype=torch.bool)
        return self.task.valid[clean.index_fill_(0, self.distilled.fitted, False)]

    @cached_property
    def backbone(self) -> Encoder:
        """A copy that the evaluator may train."""
        assert self.pretrained is not None, "the registry gives this evaluator no backbone"
        return deepcopy(self.pretrained)

    @cached_property
    def train(self) -> Split:
        """The samples to train on, in `graph`."""
        if self.distilled.picks is None:
            return self.distilled.split
        picks, order = self.distilled.picks.sort()
        return replace(self.task.train[picks], y=self.distilled.y[order])

    @property
    def graph(self) -> Graph:
        """The real graph for selected samples, and their own for synthetic ones."""
        graph = self.distilled.graph if self.distilled.picks is None else self.task.graph
        assert graph is not None
        return graph

    def validate(self, logits: Tensor) -> float:
        return measure(self.task.metric, logits, self.valid.y)

    def conclude(
        self, name: str, logits: Tensor, validation: float, **details: float
    ) -> Evaluation:
        """Score the test logits. No test label is read before this."""
        score = measure(self.task.metric, logits, self.task.test.y)
        others = {
            other: measure(other, logits, self.task.test.y)
            for other in companions(self.task.metric)
        }
        return Evaluation(name, self.task.metric, score, validation, details, also=others)


def train_to_best(
    model: nn.Module,
    train_round: Callable[[], object],
    validate: Callable[[], float],
    rounds: int,
    patience: int,
    progress: Progress,
) -> tuple[float, int]:
    """Leave `model` as it was after its best round, or before any. Returns that score and round."""
    best, best_round, state = -1.0, 0, {}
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
