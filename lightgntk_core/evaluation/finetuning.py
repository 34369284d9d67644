"""Fine-tune the pretrained backbone on the distilled set."""

import torch
from torch import Tensor

from lightgntk_core.evaluation.training import Classifier, Schedule, Validation, steps_a_pass, train
from lightgntk_core.evaluation.trial import Evaluation, Trial
from lightgntk_core.kernels import ridge

RIDGES = (0.3, 0.03, 3.0, 0.003, 30.0)
"""In order of preference, should validation not tell them apart."""
SHARPNESS = 4.0
"""Turns a least-squares fit to 0/1 targets into logits: a softmax's slope at ½ is ¼."""


def closed_form_heads(trial: Trial, h: Tensor) -> dict[float, Tensor]:
    """The ridge head for each λ. Hits@K adds the ranking fit, under λ = 0."""
    task, y, h = trial.task, trial.train.y, ridge.with_bias(h)
    targets = ridge.centred_targets(y, len(task.classes))
    gram, right = ridge.moments(h.double(), targets, ridge.sample_weights(y, task.metric))
    heads = {each: ridge.solve(gram, right, each).float() for each in RIDGES}
    if task.metric.startswith("hits"):
        weights = ridge.ranking_fit(h, y)[0].float() / (2 * SHARPNESS)
        heads[0.0] = torch.stack([-weights, weights], 1)
    return heads


def finetune(trial: Trial) -> Evaluation:
    """Solve the head in closed form, with λ by validation, then train all weights gently."""
    backbone, valid = trial.backbone, Validation(trial, trial.backbone)
    heads = closed_form_heads(trial, backbone.embed(backbone.batches(trial.graph, trial.train)))
    strength = max(heads, key=lambda each: trial.validate(ridge.predict(valid.h, heads[each])))
    model = Classifier(backbone, SHARPNESS * heads[strength])
    # A larger set supports a faster rate, and repays a longer wait.
    rate, rounds, patience = (1e-3, 40, 8) if len(trial.train) > 1000 else (5e-4, 10, 3)
    how = Schedule(rate, 10 * rate, min(max(5, steps_a_pass(trial)), 128), rounds, patience)
    return train("finetune", trial, model, valid, how, ridge=strength)


def sft(trial: Trial) -> Evaluation:
    """The paper's recipe: cross-entropy with L2 from a fresh head, with a patience of 50."""
    backbone, task = trial.backbone, trial.task
    head = 0.01 * torch.randn(len(backbone.mean) + 1, len(task.classes), generator=trial.generator)
    model = Classifier(backbone, head.to(task.device))
    how = Schedule(1e-3, 1e-2, min(steps_a_pass(trial), 32), rounds=200, patience=50, decay=5e-4)
    return train("sft", trial, model, Validation(trial, backbone), how)
