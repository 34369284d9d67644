"""Solve the head in closed form, with λ by validation, then train all weights gently."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lightgntk_core.component import ALL_TARGETS
from lightgntk_core.evaluators.base import Evaluator

if TYPE_CHECKING:
    from lightgntk_core.evaluators.trial import Evaluation, Trial


class FineTune(Evaluator):
    name = "finetune"
    about = "A closed-form head, then gentle training of all weights"
    uses_encoder = True
    targets = ALL_TARGETS

    def evaluate(self, trial: Trial) -> Evaluation:
        from lightgntk_core.evaluators.heads import closed_form_heads
        from lightgntk_core.evaluators.training import Classifier, Schedule, Validation, train
        from lightgntk_core.kernels.ridge import predict

        backbone, valid = trial.backbone, Validation(trial, trial.backbone)
        h = backbone.embed(backbone.batches(trial.graph, trial.train))
        heads = closed_form_heads(trial.task.target, h, trial.train.y)
        ridge = max(heads, key=lambda each: trial.validate(predict(valid.h, heads[each])))
        model = Classifier(backbone, trial.task.target.sharpness * heads[ridge])
        # A larger set supports a faster rate, and repays a longer wait.
        rate, rounds, patience = (1e-3, 40, 8) if len(h) > 1000 else (5e-4, 10, 3)
        steps = min(max(5, trial.task.level.steps_a_pass(len(h))), 128)
        how = Schedule(rate, 10 * rate, steps, rounds, patience)
        return train(trial, model, valid, how, ridge=ridge)
