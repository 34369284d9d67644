"""Train a GIN from scratch, to see whether a set serves more than the backbone it was made for."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lightgntk_core.component import ALL_TARGETS, Sizes
from lightgntk_core.evaluators.base import Evaluator

if TYPE_CHECKING:
    from lightgntk_core.evaluators.trial import Evaluation, Trial


WIDTH, LAYERS = 64, 3


class FreshGin(Evaluator):
    name = "gin"
    about = "A 3-layer GIN, trained from scratch"
    levels = ("graph",)
    targets = ALL_TARGETS

    def evaluate(self, trial: Trial) -> Evaluation:
        from lightgntk_core.encoders.gin import make_gin
        from lightgntk_core.evaluators.training import Classifier, Schedule, Validation, train

        task = trial.task
        gin = make_gin(task.level, task.graph.x.shape[1], WIDTH, LAYERS, trial.generator)
        gin.to(task.device).calibrate(trial.graph, trial.train)
        model = Classifier(gin, gin.mean.new_zeros(len(gin.mean) + 1, task.target.width))
        steps = min(max(10, task.level.steps_a_pass(len(trial.train))), 128)
        how = Schedule(1e-3, 1e-2, steps, rounds=40, patience=8, decay=5e-4)
        return train(trial, model, Validation(trial, gin), how)

    def memory(self, sizes: Sizes) -> float:
        return 12 * sizes.active * WIDTH
