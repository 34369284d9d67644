"""The paper's recipe: cross-entropy with L2 from a fresh head, with a patience of 50."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lightgntk_core.component import ALL_TARGETS
from lightgntk_core.evaluators.base import Evaluator

if TYPE_CHECKING:
    from lightgntk_core.evaluators.trial import Evaluation, Trial


class Sft(Evaluator):
    name = "sft"
    about = "Cross-entropy training from a fresh head"
    uses_encoder = True
    targets = ALL_TARGETS

    def evaluate(self, trial: Trial) -> Evaluation:
        import torch

        from lightgntk_core.evaluators.training import Classifier, Schedule, Validation, train

        backbone, task = trial.backbone, trial.task
        head = 0.01 * torch.randn(
            len(backbone.mean) + 1, task.target.width, generator=trial.generator
        )
        model = Classifier(backbone, head.to(task.device))
        steps = min(task.level.steps_a_pass(len(trial.train)), 32)
        how = Schedule(1e-3, 1e-2, steps, rounds=200, patience=50, decay=5e-4)
        return train(trial, model, Validation(trial, backbone), how)
