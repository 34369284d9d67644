from dataclasses import replace

import pytest
import torch
from scipy.sparse import csr_array
from sklearn.linear_model import Ridge
from torch_geometric.data import Data

import lightgntk_core as lg
from lightgntk_core.datasets import generated
from lightgntk_core.encoders.gin import restore_gin
from lightgntk_core.encoders.pretraining import pretrain
from lightgntk_core.evaluators.heads import RIDGES
from lightgntk_core.graphs.graph import adjacency_of
from lightgntk_core.graphs.sparse import Sparse
from lightgntk_core.kernels import weighing
from lightgntk_core.kernels.embedding import Sampling, embed
from lightgntk_core.kernels.ridge import BIAS, with_bias
from lightgntk_core.tasks.splits import make_task
from tests.helpers import assert_close, backbone_at, naive_raw, seeded, task_at


def strangers(size=400):
    """A node's own features give its class, and its many neighbours are drawn at random."""
    y, noise = torch.arange(size) % 4, torch.randn(size, 8, generator=seeded())
    edges = torch.randint(size, (2, 10 * size), generator=seeded(1))
    return Data(3 * torch.eye(8)[y] + noise, edges, y=y)


@pytest.mark.parametrize("mix", weighing.MIXES)
def test_each_mix_matches_dense_float64_and_its_restored_and_sampled_forms(mix):
    task, shares = task_at("node"), torch.tensor(mix) / sum(mix)
    mixed = backbone_at("node").mixed(shares)
    restored = restore_gin("node", mixed.state_dict())
    h = restored.embed(restored.batches(task.graph, task.train))
    assert_close(h, (naive_raw(mixed, task.graph, task.train) - mixed.mean) / mixed.scale)
    widths = [width for width, share in zip(mixed.widths, mix, strict=True) if share]
    norms = torch.stack([part.square().sum(1).mean() for part in h.split(widths, 1)])
    assert_close(norms, shares[shares > 0], 1e-3)

    graph = task.graph.with_links(adjacency_of(task.graph.edges[::5], task.graph.nodes))
    few = replace(task, graph=graph, train=task.train[:12], valid=task.valid[:3])
    everything = Sampling("bernoulli", 1.0, 0)
    assert_close(embed(mixed, few, everything).train, embed(mixed, few).train, 1e-3)


@pytest.mark.parametrize("width", [5, 30])
def test_left_out_predictions_match_a_fit_for_each_sample(width):
    h, y = torch.randn(12, width + 2, generator=seeded()).double().split([width, 2], 1)
    weights = torch.rand(12, generator=seeded(1)).double() + 0.5
    for ridge, ours in zip(weighing.RIDGES, weighing.left_out(h, y, weights), strict=True):
        for at in range(12):
            others, x = (torch.arange(12) != at).numpy(), with_bias(h).numpy()
            model = Ridge(ridge, fit_intercept=False)
            model.fit(x[others], y.numpy()[others], weights.numpy()[others])
            assert_close(ours[at], torch.from_numpy(model.predict(x[at : at + 1])[0]), 1e-8)


@pytest.mark.parametrize("method", ["ridge", "whole"])
def test_neighbours_that_say_nothing_cost_nothing_in_a_run_or_in_predictions(method):
    data = strangers()
    task = lg.load(data)
    result = lg.run(lg.Spec(dataset=task.name, method=method, pretrain_steps=3))
    [reference] = result.references[f"{method}, features only"]
    assert result.seeds[0].details["own_share"] >= 0.5
    assert reference > 80 and result.mean >= reference - 5
    guessed = lg.predict(result.run, Data(data.x, data.edge_index))["prediction"].astype(int)
    right = torch.tensor(guessed.to_numpy()) == data.y
    assert right.double().mean() > 0.85


@pytest.mark.parametrize("sparse", [False, True])
def test_features_only_is_a_ridge_regression_on_the_picks(sparse):
    task = lg.load(strangers(), in_memory=True)
    if sparse:
        x = Sparse.from_scipy(csr_array((task.graph.x - 1.5).relu().numpy()))
        task = replace(task, graph=replace(task.graph, x=x))
    small = lg.distill(task, "random", per_class=1)
    x = task.graph.x.to_dense().double() - small.graph.x[small.anchors].to_dense().mean(0)
    x = x / x[task.train.anchors[small.picks]].square().sum(1).mean().sqrt()
    x = torch.nn.functional.pad(x, (0, 1), value=BIAS).numpy()

    def score(ridge, split):
        model = Ridge(ridge, fit_intercept=False).fit(x[small.ids], task.target.matrix(small.y))
        return task.target.metric(torch.from_numpy(model.predict(x[split.anchors])), split.y)

    best = max(RIDGES, key=lambda ridge: score(ridge, task.valid))
    assert lg.evaluate(task, small, "sgc").features_only == score(best, task.test)


def test_a_method_weighs_the_parts_without_validation_labels():
    task = lg.load(strangers(), in_memory=True)
    blind = replace(task, valid=replace(task.valid, y=task.valid.y.roll(1)))
    picks = [lg.distill(each, "herding", pretrain_steps=1).ids for each in (task, blind)]
    assert picks[0] == picks[1]


def test_many_classes_widen_a_narrow_encoder():
    task = make_task(generated.blocks(1600, classes=40, columns=40), "many", "node", 0)
    small = lg.distill(task, "random")
    assert lg.evaluate(task, small, width=4, pretrain_steps=3).score > 65


def test_wide_dense_features_are_pretrained_within_their_directions():
    task = make_task(generated.blocks(300, columns=100), "wide", "node", 0)
    gin = restore_gin("node", pretrain(task.visible, 8, 2, 3, seeded()).state_dict())
    h = gin.embed(gin.batches(task.graph, task.train))
    assert h.mean(0).abs().max() < 1e-4 and len(gin.counted) == 100
    assert torch.linalg.matrix_rank(torch.cat([*gin.first_weights().values()]), rtol=1e-4) <= 40


@pytest.mark.parametrize("value", [0.0, 3.0])
def test_constant_features_give_finite_scores(value):
    task = task_at("node")
    task = replace(task, graph=replace(task.graph, x=torch.full_like(task.graph.x, value)))
    evaluation = lg.evaluate(task, lg.distill(task, per_class=2, pretrain_steps=2))
    assert 0 <= evaluation.score <= 100 and evaluation.features_only < 40
