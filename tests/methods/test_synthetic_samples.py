import math
from dataclasses import replace

import pytest
import torch
from torch_geometric.data import Data

import lightgntk_core as lg
from lightgntk_core.graphs.graph import adjacency_of
from lightgntk_core.kernels.light_gntk import Graphs, light_gntk
from lightgntk_core.methods.synthesis import editing, kidd, matching_graphs
from lightgntk_core.methods.synthesis.ridge_synth import rescaled_error
from tests.helpers import assert_close, dense_laplacian, random_graph, seeded, task_at

CASES = [("graph", "ridge-synth"), ("graph", "kidd"), ("graph", "doscond"), ("edge", "doscond")]


def naive_light_gntk(a, b):
    (A, x), (B, y) = ((g.adjacency.to_dense().double(), g.x.to_dense().double()) for g in (a, b))
    sigma = A @ x @ y.T @ B
    scale = (A @ x).norm(dim=1)[:, None] * (B @ y).norm(dim=1)
    rho = (sigma / scale).clamp(-1, 1)
    k0 = 1 - rho.acos() / math.pi
    theta = sigma * k0 + scale * (rho * k0 + (1 - rho**2).sqrt() / math.pi)
    return (A @ theta @ B).sum()


def test_light_gntk_equals_its_definition_with_or_without_merged_rows():
    graph = task_at("graph").graph.take(torch.arange(6))
    each = [graph.take(slice(index, index + 1)) for index in range(6)]
    expected = torch.tensor([[naive_light_gntk(a, b) for b in each] for a in each])
    side = Graphs.of(graph)
    assert len(side.merged().z) < len(side.z)
    assert_close(light_gntk(side, side), expected)
    assert_close(light_gntk(side.merged(), side), expected)


def test_rescaled_error_is_the_error_at_the_best_scale():
    h, W, B = torch.randn(20, 4).double(), torch.randn(4, 2).double(), torch.randn(4, 2).double()
    G, W = h.T @ h, W * (W * B).sum().sign()
    errors = [(c * W * (G @ (c * W) - 2 * B)).sum() for c in torch.logspace(-4, 1, 4000)]
    assert float(rescaled_error(W, G, B)) == pytest.approx(float(min(errors)), rel=1e-4)
    assert rescaled_error(-W, G, B) > 0


def test_weighted_edges_give_the_normalised_adjacency():
    graph = random_graph([7, 12, 1])
    pairs, logits = matching_graphs._candidates(graph, seeded())
    assert len(pairs) > len(graph.edges) and torch.equal(pairs[logits > 0], graph.edges)
    owner = torch.repeat_interleave(graph.sizes)
    assert (owner[pairs].diff() == 0).all()
    kept = torch.rand(len(pairs)) < 0.5
    expected = dense_laplacian(replace(graph, adjacency=adjacency_of(pairs[kept], graph.nodes)))
    operator = matching_graphs._Weighted.of(pairs, kept.float(), graph.nodes)
    assert_close(operator @ graph.x, expected @ graph.x.double())


@pytest.mark.parametrize("level, method", CASES)
def test_synthesis_lowers_its_loss_and_gives_a_set_that_trains(level, method):
    task = lg.load("digits", "edge") if level == "edge" else task_at(level)
    made = lg.distill(task, method, per_class=8, steps=30, pretrain_steps=20)
    loss = made.trace["loss"]
    assert loss[-3:].mean() < loss[:2].mean()
    assert isinstance(made, lg.Synthetic) and made.y.bincount().tolist() == [8] * len(task.classes)
    assert lg.evaluate(task, made).score > (75 if level == "edge" else 45)
    if level == "graph":
        assert made.graph.x.min() >= 0 and made.graph.x.max() <= 1
        assert [graph.num_nodes for graph in made.to_pyg()] == made.graph.sizes.tolist()
    else:
        assert made.to_pyg().overlap.shape == (16, 16)


def test_ridge_synthesis_improves_on_the_picks_that_it_starts_from():
    task, options = task_at("graph"), {"per_class": 1, "pretrain_steps": 20}
    picked, edited = (lg.distill(task, method, **options) for method in ("ridge", "ridge-synth"))
    assert lg.evaluate(task, edited).validation > lg.evaluate(task, picked).validation


def test_sets_past_the_limits_are_refused(monkeypatch):
    monkeypatch.setattr(kidd, "MOST_NODES", 50)
    with pytest.raises(lg.UserError, match="may have 50 nodes"):
        lg.distill(task_at("graph"), "kidd", per_class=2, pretrain_steps=0)
    monkeypatch.setattr(editing, "MOST_VALUES", 100)
    with pytest.raises(lg.UserError, match="over the limit of 100"):
        lg.distill(task_at("graph"), "ridge-synth", per_class=2, pretrain_steps=0)


@pytest.mark.parametrize("method", ["doscond", "kidd", "ridge-synth"])
def test_graphs_with_no_edge_can_be_condensed(method):
    graphs = [
        Data(x=torch.randn(1 + index % 2, 3) + index % 2, y=torch.tensor([index % 2]))
        for index in range(40)
    ]
    for some in (graphs, [Data(x=each.x[:1], y=each.y) for each in graphs]):
        small = lg.distill(lg.load(some), method, per_class=2, steps=2, pretrain_steps=2)
        assert small.tensors()["x"].isfinite().all() and len(small) == 4
