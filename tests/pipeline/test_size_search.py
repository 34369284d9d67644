"""The search for the smallest set that will do."""

from dataclasses import replace

import pytest
import torch

import lightgntk_core as lg
from lightgntk_core.errors import Cancelled
from lightgntk_core.methods.selection.herding import Herding
from lightgntk_core.pipeline.stages import Pipeline
from lightgntk_core.studies.sweeps.grid import cells
from lightgntk_core.studies.sweeps.layout import Layout
from lightgntk_core.workspace.runs import Run

QUICK = {"size": "auto", "evaluator": "prototype", "pretrain_steps": 2, "width": 8}


@pytest.fixture
def task():
    return lg.load("blocks-200", in_memory=True)


def scripted(monkeypatch, score):
    """Replace training with `score(set)`. Returns the list of the sets that get scored."""
    seen = []

    def evaluate(pipeline, made, references):
        seen.append(made)
        return lg.Evaluation("scripted", "accuracy", 0.0, score(made))

    monkeypatch.setattr(Pipeline, "evaluate", evaluate)
    return seen


def test_lucky_sizes_do_not_end_the_search(task, monkeypatch):
    classes = len(task.classes)
    scores = {1: 89, 2: 89, 3: 80, 5: 88.5, 7: 89, 10: 88}
    scripted(monkeypatch, lambda made: scores.get(len(made) / classes, 90))
    small = lg.distill(task, "random", **QUICK)
    assert len(small) == small.learning_curve.size == 5 * classes
    assert small.learning_curve.scores == list(scores.values())


def test_with_no_set_near_enough_the_best_is_kept(task, monkeypatch):
    scores = {len(task.train): 90, 3 * len(task.classes): 70}
    scripted(monkeypatch, lambda made: scores.get(len(made), 50))
    small = lg.distill(task, "random", **QUICK)
    assert len(small) == 3 * len(task.classes)
    assert not small.learning_curve.found
    assert small.learning_curve.verdict.startswith("No set of up to")


def test_test_labels_do_not_enter_the_choice(task):
    scrambled = replace(task, test=replace(task.test, y=(task.test.y + 1) % len(task.classes)))
    ours, theirs = (lg.distill(each, cache=False, **QUICK) for each in (task, scrambled))
    assert (ours.ids, ours.learning_curve) == (theirs.ids, theirs.learning_curve)


def test_fitted_validation_samples_judge_nothing(task, monkeypatch):
    few = torch.cat([members[:3] for members in task.target.strata(task.train.y)])
    seen = scripted(monkeypatch, lambda made: 50)
    small = lg.distill(replace(task, train=task.train[few]), "ridge", **QUICK)
    assert len(small.fitted) and len(few) in map(len, seen)
    assert small.learning_curve.validated_on == len(task.valid) - len(small.fitted)
    assert "the true gap may be wider" in small.learning_curve.verdict
    assert all(torch.equal(made.fitted, small.fitted) for made in seen)


def test_picks_in_order_are_made_once(task, monkeypatch):
    calls, distill = [], Herding.distill
    monkeypatch.setattr(Herding, "distill", lambda *given: calls.append(1) or distill(*given))
    scripted(monkeypatch, lambda made: min(len(made), 20))
    small = lg.distill(task, "herding", **QUICK)
    assert len(calls) == 1 < len(small.learning_curve.scores)
    assert small.ids == lg.distill(task, "herding", **QUICK | {"size": len(small)}).ids


def test_a_search_can_be_cancelled():
    def cancel(status):
        if status["stage"].startswith("size search"):
            Run.all()[0].cancel()

    with pytest.raises(Cancelled):
        lg.run(lg.Spec(dataset="blocks-200", method="random", **QUICK), cancel)


def test_within_is_part_of_the_budget():
    grid = {"dataset": "digits", "method": ["herding", "whole"], "size": [20, "auto"]}
    layout = Layout(tuple(cells(grid | {"within": [1, 5]})), ("budget",))
    assert list(layout.rows) == [("20 in all",), ("smallest within 1",), ("smallest within 5",)]
    assert layout.columns == ["herding", "whole"]
    spec = lg.Spec(dataset="digits", level="node", size="auto", within=1)
    assert [each.budget for each in spec.baselines()] == ["smallest within 1", "all"]
    assert "--size auto --within 1" in spec.command()
    with pytest.raises(lg.UserError, match="within does nothing for a size other than auto"):
        lg.Spec(dataset="digits", size=20, within=1)
    with pytest.raises(lg.UserError, match="Continual learning cannot search for a size"):
        lg.ContinualSpec(dataset="digits", size="auto")
