"""Judge sets by the user's own model, and choose the set that suits it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch

from lightgntk_core.errors import UserError
from lightgntk_core.evaluators.trial import Evaluation, Trial
from lightgntk_core.methods.distilled import Distilled
from lightgntk_core.pipeline.options import AUTO, COMMITTEE, method_of
from lightgntk_core.pipeline.stages import Pipeline
from lightgntk_core.tasks.scores import merit, score_text
from lightgntk_core.tasks.task import Task
from lightgntk_core.tasks.untrained import best_untrained

LEARNERS = ("any", "forest", "logistic", "gin", "gcn")
SELECTORS = ("ridge", "herding", "k-center")
"""What is tried where the committee does not serve."""


def is_own(model: Any) -> bool:
    return not (model is None or isinstance(model, str))


def stand_in(task: Task) -> str:
    """The evaluator that a spec names meanwhile. It takes any set, and needs no backbone."""
    return "logistic" if task.level.shares_graph else "gcn"


def evaluate(
    pipeline: Pipeline, distilled: Distilled, model: Any, task: Task | None = None
) -> Evaluation:
    """By `model` if it is the user's own, and otherwise by the spec's evaluator."""
    if not is_own(model):
        return pipeline.evaluate(distilled)
    from lightgntk_core.evaluators.user_models import evaluator_for, name_of

    generator = torch.Generator().manual_seed(pipeline.seed_for("evaluate"))
    trial = Trial(name_of(model), task or pipeline.task, distilled, generator)
    return replace(evaluator_for(model)(trial), untrained=best_untrained(trial.task))


def distill(
    task: Task, options: dict[str, Any], pipeline_for: Callable[[dict[str, Any]], Pipeline]
) -> Distilled:
    """Of a few sets, the one on which the `learner` in `options` does best on validation."""
    from lightgntk_core.evaluators.user_models import evaluator_for, name_of

    model, options = options["learner"], options | {"learner": None}
    evaluator_for(model)  # A wrong type is refused before any work.
    method = method_of(options | {"level": task.level})
    if options["method"] and method != COMMITTEE:
        raise UserError(f"A learner of your own chooses the method, so leave {method} out.")
    if method == COMMITTEE:
        trials = {name: {"learner": name} for name in LEARNERS}
    else:
        trials = {name: {"method": name} for name in SELECTORS}
    sets, scores = {}, {}
    for name, choice in trials.items():
        pipeline = pipeline_for(options | choice)
        if pipeline.spec.size == AUTO:
            raise UserError("A learner of your own needs a fixed size. Give a number or a share.")
        sets[name], visible = pipeline.distill(), pipeline.task.visible
        blind = replace(visible, test=visible.valid)
        scores[name] = evaluate(pipeline, sets[name], model, blind).validation
    best = max(scores, key=lambda name: merit(scores[name], task.metric))
    listed = ", ".join(
        f"{name} {score_text([score], task.metric)}" for name, score in scores.items()
    )
    return replace(
        sets[best],
        labels_read=f"{sets[best].labels_read}; validation labels to choose the best of "
        f"{len(sets)} sets for {name_of(model)}",
        notes=(*sets[best].notes, f"On validation, {name_of(model)} scored: {listed}."),
    )
