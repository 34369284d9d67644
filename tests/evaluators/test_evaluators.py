from dataclasses import replace

import pytest
import torch

import lightgntk_core as lg
from lightgntk_core.evaluators import krr
from lightgntk_core.evaluators import trial as trials
from lightgntk_core.evaluators.diagnostics import shift
from lightgntk_core.evaluators.registry import EVALUATORS, evaluators_for
from lightgntk_core.evaluators.trial import Trial, train_to_best
from lightgntk_core.progress import silent
from tests.helpers import LEVELS, task_at

STOCK = [("graph", name) for name in ("gcn", "gat", "gine")]
"""These are slow on a whole dataset. test_judges.py trains them briefly."""
CASES = [(level, name) for level in LEVELS for name in evaluators_for("random", level)]
CASES = [pytest.param(*case, marks=pytest.mark.slow) if case in STOCK else case for case in CASES]
FLOOR = {"graph": 55, "node": 60, "edge": 80}


@pytest.mark.parametrize("level, evaluator", CASES)
def test_evaluators_learn_and_choose_nothing_on_test(level, evaluator):
    task = lg.load("digits", "edge") if level == "edge" else task_at(level)
    options = {"pretrain_steps": 20} if EVALUATORS[evaluator].needs_encoder(level) else {}
    whole = lg.distill(task, "whole", evaluator=evaluator, **options)
    first = lg.evaluate(task, whole)
    wrong = replace(task, test=replace(task.test, y=(task.test.y + 1) % len(task.classes)))
    second = lg.evaluate(wrong, whole)
    assert first.evaluator == evaluator and first.score > FLOOR[level] > second.score
    assert (first.validation, first.details) == (second.validation, second.details)
    assert (first.untuned is not None) == (level == "edge" and bool(options))


@pytest.mark.parametrize("evaluator", EVALUATORS)
def test_evaluators_learn_from_the_picks_alone(evaluator):
    task = task_at("node" if "node" in EVALUATORS[evaluator].levels else "graph")
    distilled = lg.distill(task, "random", per_class=3, pretrain_steps=5)
    y = task.train.y.roll(49)
    y[distilled.picks] = distilled.y
    scrambled = replace(task, train=replace(task.train, y=y))
    same = replace(distilled, origin=distilled.origin | {"data": scrambled.visible.fingerprint})
    assert lg.evaluate(task, distilled, evaluator) == lg.evaluate(scrambled, same, evaluator)


def test_fitted_validation_samples_are_left_out():
    task = task_at("node")
    distilled = replace(lg.distill(task, "random"), fitted=torch.arange(10))
    assert torch.equal(Trial("", task, distilled).valid.anchors, task.valid.anchors[10:])


def test_training_stops_early_and_restores_the_best_round():
    model, scores = torch.nn.Linear(1, 1), iter([1.0, 5, 3, 5, 2, 9])
    model.bias.data.zero_()
    best = train_to_best(model, lambda: model.bias.data.add_(1), lambda: next(scores), 9, 3, silent)
    assert best == (5, 1) and model.bias.item() == 1


def test_krr_on_a_large_set_uses_landmarks(monkeypatch):
    task = task_at("node")
    trial = Trial("krr", task, lg.distill(task, "whole"))
    exact = krr.Krr().evaluate(trial)
    monkeypatch.setattr(krr, "LANDMARKS", 100)
    assert krr.Krr().evaluate(trial).score == pytest.approx(exact.score, abs=7)


def test_shift_tells_moved_data_from_more_of_the_same():
    a, b = torch.randn(2, 400, 8)
    alike, moved = shift(a, b), shift(a, b + 1)
    assert alike["mmd"] < 0.01 < 0.1 < moved["mmd"]
    assert alike["kl"] < 0.02 and moved["kl"] == pytest.approx(0.5, abs=0.1)


def test_a_set_is_refused_on_another_split():
    distilled = lg.distill(lg.load("blocks-300"), "random")
    with pytest.raises(lg.UserError, match="another dataset, level or split"):
        lg.evaluate(lg.load("blocks-300", split_seed=1), distilled)


def test_a_large_validation_split_is_thinned_but_keeps_its_rare_class(monkeypatch):
    monkeypatch.setattr(trials, "MOST_JUDGED", 100)
    task, anchors = task_at("node"), torch.arange(1000)
    valid = replace(task.valid, anchors=anchors, y=(anchors < 5).long())
    judged = trials.judged_validation(replace(task, valid=valid), fitted=anchors[-200:])
    assert judged.y.bincount().tolist() == [99, 5] and judged.anchors.max() < 800
    ranked = replace(task, valid=valid, target=replace(task.target, metric_name="hits@20"))
    assert len(trials.judged_validation(ranked, None)) == 1000
