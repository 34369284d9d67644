"""Fine-tune the pretrained backbone on the selected samples."""

from collections.abc import Iterator
from itertools import islice, repeat

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lightgntk_core.evaluation.diagnostics import shift
from lightgntk_core.evaluation.trial import Evaluation, Trial, train_to_best
from lightgntk_core.kernels import ridge
from lightgntk_core.models.adam import Adam, descend
from lightgntk_core.models.backbone import Backbone, Batch

RIDGES = (0.3, 0.03, 3.0, 0.003, 30.0)
"""In order of preference, should validation not tell them apart."""
GRAPHS_A_STEP = 128
SHARPNESS = 4.0
"""Turns a least-squares fit to 0/1 targets into logits: a softmax's slope at ½ is ¼."""


class Classifier(nn.Module):
    def __init__(self, backbone: Backbone, head: Tensor) -> None:
        super().__init__()
        self.backbone, self.head = backbone, nn.Parameter(head.float().contiguous())

    def forward(self, batches: list[Batch]) -> Tensor:
        return torch.cat([ridge.with_bias(self.backbone(batch)) @ self.head for batch in batches])


def closed_form_heads(trial: Trial, h: Tensor) -> dict[float, Tensor]:
    """The ridge head for each λ. Hits@K adds the ranking fit, under λ = 0."""
    task, y, h = trial.task, trial.train.y, ridge.with_bias(h)
    targets = ridge.centred_targets(y, len(task.classes))
    gram, right = ridge.moments(h.double(), targets, ridge.sample_weights(y, task.metric))
    heads = {strength: ridge.solve(gram, right, strength).float() for strength in RIDGES}
    if task.metric.startswith("hits"):
        weights = ridge.ranking_fit(h, y)[0].float() / (2 * SHARPNESS)
        heads[0.0] = torch.stack([-weights, weights], 1)
    return heads


def finetune(trial: Trial) -> Evaluation:
    """Solve the head in closed form, with λ by validation, then train all weights gently."""
    backbone, graph = trial.backbone, trial.task.graph
    valid = backbone.batches(graph, trial.valid)
    heads = closed_form_heads(trial, backbone.embed(backbone.batches(graph, trial.train)))
    h = ridge.with_bias(backbone.embed(valid))
    strength = max(heads, key=lambda strength: trial.validate(h @ heads[strength]))
    model = Classifier(backbone, SHARPNESS * heads[strength])
    # A larger set supports a faster rate, and repays a longer wait.
    rate, rounds, patience = (1e-3, 40, 8) if len(trial.train) > 1000 else (5e-4, 10, 3)
    optimisers = Adam(backbone.parameters(), rate), Adam([model.head], 10 * rate)
    steps = min(max(5, _steps_a_pass(trial)), 128)
    return _train(
        "finetune", trial, model, valid, optimisers, steps, rounds, patience, ridge=strength
    )


def sft(trial: Trial) -> Evaluation:
    """The paper's recipe: cross-entropy with L2 from a fresh head, with a patience of 50."""
    backbone, task = trial.backbone, trial.task
    head = 0.01 * torch.randn(len(backbone.mean) + 1, len(task.classes))
    model = Classifier(backbone, head.to(task.device))
    optimisers = Adam(backbone.parameters(), 1e-3, 5e-4), Adam([model.head], 1e-2, 5e-4)
    valid, steps = backbone.batches(task.graph, trial.valid), min(_steps_a_pass(trial), 32)
    return _train("sft", trial, model, valid, optimisers, steps, rounds=200, patience=50)


def _train(
    name: str, trial: Trial, model: Classifier, valid: list[Batch], optimisers: tuple[Adam, Adam],
    steps: int, rounds: int, patience: int, **details: float,
) -> Evaluation:  # fmt: skip
    task, y, stream = trial.task, trial.train.y, _minibatches(trial)
    weights = ridge.sample_weights(y, task.metric).float()
    if task.metric.startswith("hits"):
        weights = torch.where(y == 1, 1 / ridge.FALSE_ALARM_COST, 1.0)

    def train_round() -> None:
        for batches, rows in islice(stream, steps):
            errors = F.cross_entropy(model(batches), y[rows], reduction="none")
            descend((errors * weights[rows]).mean(), *optimisers)

    validation, best = train_to_best(
        model, train_round, lambda: trial.validate(model(valid)), rounds, patience, trial.progress
    )
    test = model.backbone.embed(model.backbone.batches(task.graph, task.test))
    details |= {"steps": best * steps, **shift(model.backbone.embed(valid), test)}
    return trial.conclude(name, ridge.with_bias(test) @ model.head.detach(), validation, **details)


def _steps_a_pass(trial: Trial) -> int:
    """Nodes and edges share one pass over the graph, so they take it in a single step."""
    return -(-len(trial.train) // GRAPHS_A_STEP) if trial.task.level == "graph" else 1


def _minibatches(trial: Trial) -> Iterator[tuple[list[Batch], Tensor | slice]]:
    backbone, graph, train = trial.backbone, trial.task.graph, trial.train
    if _steps_a_pass(trial) == 1:
        yield from repeat((backbone.batches(graph, train), slice(None)))
    while True:
        for rows in torch.randperm(len(train)).to(train.y.device).chunk(_steps_a_pass(trial)):
            yield backbone.batches(graph, train[rows]), rows
