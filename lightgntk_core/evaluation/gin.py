"""Train a GIN from scratch, to see whether a set serves more than the backbone it was made for."""

import torch

from lightgntk_core.evaluation.training import Classifier, Schedule, Validation, steps_a_pass, train
from lightgntk_core.evaluation.trial import Evaluation, Trial
from lightgntk_core.models.backbone import Backbone


def from_scratch(trial: Trial) -> Evaluation:
    task = trial.task
    gin = Backbone("graph", task.graph.x.shape[1], trial.generator).to(task.device)
    gin.calibrate(trial.graph, trial.train)
    model = Classifier(gin, torch.zeros(len(gin.mean) + 1, len(task.classes), device=task.device))
    steps = min(max(10, steps_a_pass(trial)), 128)
    how = Schedule(1e-3, 1e-2, steps, rounds=40, patience=8, decay=5e-4)
    return train("gin", trial, model, Validation(trial, gin), how)
