import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import log_loss

import lightgntk_core as lg
from lightgntk_core import prediction
from lightgntk_core.evaluators.calibration import calibrate, calibrated
from lightgntk_core.execution.reopening import weights_of
from lightgntk_core.methods.problem import Problem
from lightgntk_core.methods.synthesis import optimising
from lightgntk_core.workspace.runs import Run
from tests.helpers import seeded


def rare(share, gap, count=1500):
    generator = np.random.default_rng(0)
    y, x = (generator.random(count) < share).astype(int), generator.normal(size=(count, 6))
    x[:, 0] += gap * y
    ends = generator.integers(count, size=(2000, 2))
    edges = pd.DataFrame(ends[y[ends[:, 0]] == y[ends[:, 1]]], columns=["source", "target"])
    nodes = pd.DataFrame(x).add_prefix("f").assign(label=y, id=range(count))
    return {"nodes": nodes, "edges": edges}


@pytest.mark.parametrize("method", ["sntk", "sntk-guided", "gcond", "doscond"])
def test_a_rare_class_is_kept_and_steps_are_chosen_by_the_tasks_metric(method):
    task = lg.load(rare(0.02, 4))
    options = {"sntk": {"steps": 100}, "sntk-guided": {"shape": "pairs"}}.get(method, {})
    small = lg.distill(task, method, size=10, **{"steps": 10} | options)
    assert task.metric == "roc-auc" and 1 in (small.y if small.y.dim() == 1 else small.y.argmax(1))
    assert lg.evaluate(task, small, "krr").score > 95
    positives = int(task.valid.y.sum())
    pairs = positives * (len(task.valid) - positives)
    in_half_pairs = small.trace["validation"].double() * pairs / 50
    assert torch.allclose(in_half_pairs, in_half_pairs.round(), atol=1e-3)
    assert small.trace["validation"].max() > 95


def test_a_part_of_validation_still_holds_the_rare_class(monkeypatch):
    task = lg.load(rare(0.02, 4))
    monkeypatch.setattr(optimising, "VALIDATED", 6)
    watched = optimising.watched_validation(Problem(task, [1, 1], generator=seeded()))
    assert task.valid.y[watched].tolist() == [0, 0, 0, 1, 1, 1]


def test_probabilities_follow_the_real_share_of_each_class():
    tables = rare(0.1, 1.5)
    y, name = tables["nodes"]["label"], lg.load(tables).name
    run = lg.run(lg.Spec(dataset=name, pretrain_steps=5)).run
    scored = lg.predict(run, tables)
    assert scored["p(1)"].mean() == pytest.approx(y.mean(), abs=0.03)
    assert log_loss(y, scored["p(1)"]) < log_loss(y, np.full(len(y), y.mean()))
    assert (scored["prediction"].astype(int) == y).mean() >= 0.9

    saved = weights_of(Run.find(run))
    kept = saved.tensors.pop("calibration")  # As in format 1.
    fitted = prediction._with_calibration(saved, Run.find(run), None).tensors["calibration"]
    assert torch.allclose(fitted, kept, atol=1e-3)


def test_calibration_recovers_the_true_chances_and_never_reverses_a_ranking():
    z = torch.randn(20_000, 3, generator=seeded())
    chances = (2 * z + torch.tensor([0, -1.0, -3.0])).softmax(1)
    y = torch.multinomial(chances, 1, generator=seeded(1))[:, 0]
    assert (calibrated(z, calibrate(z, y)).softmax(1) - chances).abs().max() < 0.05
    assert calibrate(-z, y)[0] > 0
    sure = 100 * torch.eye(3)[:2]
    assert 0.4 < calibrated(sure, calibrate(sure, torch.arange(2))).softmax(1)[0, 0] < 0.9
