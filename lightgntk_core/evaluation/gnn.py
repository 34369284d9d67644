"""Train a fresh GNN on the distilled set's own graph, and score it on the real one."""

from functools import partial

import torch
from torch.nn import functional as F

from lightgntk_core.evaluation.trial import Evaluation, Trial, train_to_best
from lightgntk_core.models import gnns
from lightgntk_core.models.adam import Adam

EPOCHS = 200
NODES_A_CHECK = 5000
"""Validation runs every epoch, or every few (at most 10) if it reads more nodes than this."""


def from_scratch(name: str, trial: Trial) -> Evaluation:
    task, distilled, kind = trial.task, trial.distilled, gnns.MODELS[name]
    assert distilled.graph is not None and distilled.anchors is not None
    train = kind.field(distilled.graph, distilled.anchors)
    valid = kind.field(task.graph, trial.valid.anchors)
    model = kind(task.graph.x.shape[1], len(task.classes), trial.generator).to(task.device)
    optimiser = Adam(model.parameters(), gnns.RATE, gnns.DECAY)
    epochs = min(1 + len(valid.x) // NODES_A_CHECK, 10)

    def train_round() -> None:
        for _ in range(epochs):
            optimiser.step(F.cross_entropy(model.logits(train), distilled.y))

    def validate() -> float:
        return trial.validate(model.logits(valid))

    rounds = EPOCHS // epochs
    validation, best = train_to_best(model, train_round, validate, rounds, rounds, trial.progress)
    with torch.no_grad():
        logits = model.logits(kind.field(task.graph, task.test.anchors))
    return trial.conclude(name, logits, validation, steps=best * epochs)


gcn, sgc, appnp, sage = (partial(from_scratch, name) for name in ("gcn", "sgc", "appnp", "sage"))
