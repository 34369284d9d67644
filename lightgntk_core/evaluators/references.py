"""The scores that stand beside a set's own: what is reached with no edges, or with no labels."""

from dataclasses import replace

from lightgntk_core.evaluators.features_only import features_only
from lightgntk_core.evaluators.trial import Evaluation, Trial
from lightgntk_core.tasks.task import Task
from lightgntk_core.tasks.untrained import best_untrained


def with_references(evaluation: Evaluation, trial: Trial, original: Task) -> Evaluation:
    """`original` has the dataset's own features, whatever the trial's encoder reads."""
    task, encoder = trial.task, trial.encoder
    if task.level.of_nodes:
        plain = features_only(Trial(trial.evaluator, original, trial.distilled))
        return replace(evaluation, features_only=plain)
    scores = None if encoder is None else encoder.link_scores(task.graph, task.test)
    untuned = None if scores is None else task.target.metric(scores, task.test.y)
    return replace(evaluation, untrained=best_untrained(task), untuned=untuned)
