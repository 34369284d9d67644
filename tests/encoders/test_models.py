from dataclasses import replace

import pytest
import torch
from scipy.sparse import coo_array

import lightgntk_core as lg
from lightgntk_core.encoders import node_models, pretraining
from lightgntk_core.encoders.adam import Adam
from lightgntk_core.encoders.gin import Layer, restore_gin
from lightgntk_core.encoders.propagation import principal_directions
from lightgntk_core.graphs.graph import adjacency_of
from lightgntk_core.graphs.sparse import Sparse
from tests.helpers import (
    LEVELS,
    assert_close,
    backbone_at,
    dense_laplacian,
    naive_raw,
    pretrained,
    random_graph,
    seeded,
    task_at,
)


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("count", [2, 20, 1000])
def test_backbone_matches_a_dense_float64_gin(level, count, monkeypatch):
    """The field of few samples narrows at both hops, of more at one, and of all at neither."""
    monkeypatch.setattr("lightgntk_core.tasks.levels.TILE", 7)
    task, backbone = task_at(level), backbone_at(level)
    split = task.train[:count]
    expected = (naive_raw(backbone, task.graph, split) - backbone.mean) / backbone.scale
    assert_close(backbone.embed(backbone.batches(task.graph, split)), expected)


@pytest.mark.parametrize("level", LEVELS)
def test_restored_backbone_gives_standardised_training_embeddings(level):
    task, backbone = task_at(level), restore_gin(level, backbone_at(level).state_dict())
    h = backbone.embed(backbone.batches(task.graph, task.train))
    assert h.mean(0).abs().max() < 1e-4
    assert float(h.square().sum(1).mean()) == pytest.approx(1, abs=1e-3)


def test_freezing_a_layer_keeps_its_function():
    graph, layer = random_graph([40]), Layer(5, 8, seeded())
    layer.normalise()
    layer(graph.x, graph.adjacency)
    before = layer.eval()(graph.x, graph.adjacency)
    layer.freeze()
    assert_close(layer.train()(graph.x, graph.adjacency), before)


def test_pretraining_learns_links():
    task = lg.load("digits", "edge")
    untrained, trained = (
        task.target.metric(
            pretrained(task.visible, n, seeded()).link_scores(task.graph, task.test), task.test.y
        )
        for n in (0, 40)
    )
    assert trained > untrained + 1


def test_pretraining_copes_with_no_edges_and_with_sampled_subgraphs(monkeypatch):
    task = task_at("node").visible
    bare = replace(task.graph, adjacency=adjacency_of(torch.zeros(0, 2), task.graph.nodes))
    monkeypatch.setattr(pretraining, "WHOLE_NODES", 10)
    for each in (task, replace(task, graph=bare)):
        assert all(p.isfinite().all() for p in pretrained(each, 3, seeded()).state_dict().values())


def test_adam_matches_torch():
    ours, theirs = (torch.ones(4, requires_grad=True) for _ in range(2))
    optimiser, reference = (
        Adam([ours], 0.1, 0.01),
        torch.optim.Adam([theirs], 0.1, weight_decay=0.01),
    )
    for _ in range(5):
        optimiser.step((ours - torch.arange(4)).square().sum())
        reference.zero_grad()
        (theirs - torch.arange(4)).square().sum().backward()
        reference.step()
    assert_close(ours, theirs, 1e-6)


def test_principal_directions_match_svd():
    graph = random_graph([80], columns=30)
    x = graph.x * 0.7 ** torch.arange(30)
    z = dense_laplacian(graph).matrix_power(2) @ x.double()
    exact = torch.linalg.svd(z - z.mean(0)).Vh[:3]
    overlap = exact @ principal_directions(x, graph.normalised, 3, seeded()).double()
    assert_close(overlap.abs(), torch.eye(3), 1e-3)


@pytest.mark.parametrize("name", node_models.MODELS)
@pytest.mark.parametrize("sparse, classes", [(False, 3), (True, 3), (False, 300)])
def test_evaluation_models_match_pyg_on_their_receptive_field(name, sparse, classes):
    from torch_geometric import nn

    graph, anchors = random_graph([60]), torch.tensor([7, 2, 30])
    model = node_models.MODELS[name](5, classes, seeded()).eval()
    edges, w, x = torch.cat([graph.edges, graph.edges.flip(1)]).T, model.weights, graph.x
    smooth, mean = nn.APPNP(1, 0), nn.SimpleConv("mean")
    alone = (graph.degree == 1).nonzero().T
    looped = torch.cat([edges, alone.repeat(2, 1)], 1)
    expected = {
        "gcn": lambda: smooth((smooth(x, edges) @ w[0]).relu(), edges) @ w[1],
        "sgc": lambda: nn.APPNP(2, 0)(x, edges) @ w[0],
        "appnp": lambda: nn.APPNP(10, 0.1)((x @ w[0]).relu() @ w[1], edges),
        "sage": lambda: (
            mean(h := (mean(x, looped) @ w[0] + x @ w[2]).relu(), looped) @ w[1] + h @ w[3]
        ),
    }[name]()
    if sparse:
        graph = replace(graph, x=Sparse.from_scipy(coo_array(x.numpy())))
    field = model.field(graph, anchors)
    assert_close(actual := model.logits(field), expected[anchors])
    assert len(field.hops[-1].matrix) == 3
    slopes = (torch.autograd.grad(out.square().sum(), [*w]) for out in (actual, expected[anchors]))
    for ours, theirs in zip(*slopes, strict=True):
        assert_close(ours, theirs)
