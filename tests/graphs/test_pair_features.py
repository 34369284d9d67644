"""What pairs are described by, and the score that needs no label."""

import io
from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score
from torch.nn import functional as F

import lightgntk_core as lg
from lightgntk_core.datasets import generated
from lightgntk_core.graphs import low_rank
from lightgntk_core.graphs.graph import Graph, adjacency_of
from lightgntk_core.graphs.pair_features import PAIR_FEATURES, pair_features
from lightgntk_core.tasks.splits import make_task
from lightgntk_core.tasks.untrained import best_untrained
from lightgntk_core.workspace.export.formats import FORMATS
from lightgntk_core.workspace.outside import fitting
from tests.helpers import pair_set
from tests.tasks.test_transactions import dated
from tests.test_docs import example


def dense_blocks(seed, nodes=80):
    generator = torch.Generator().manual_seed(seed)
    block = torch.arange(nodes) % 4
    chance = torch.where(block[:, None] == (block + 1) % 4, 0.8, 0.02)
    edges = (torch.rand(nodes, nodes, generator=generator) < chance).nonzero()
    return Graph.single(torch.randn(nodes, 5, generator=generator), adjacency_of(edges, nodes))


@pytest.mark.parametrize("seed", range(2))
def test_features_match_dense_float64_ones(seed, monkeypatch):
    monkeypatch.setattr(low_rank, "ITERATIONS", 400)
    graph = dense_blocks(seed)
    adjacency = graph.adjacency.to_dense().double()
    pairs = (adjacency == 0).nonzero()
    (u, v), links = pairs.T, adjacency.clone().fill_diagonal_(0)
    scale = links.sum(1, keepdim=True) ** 0.25
    values, vectors = torch.linalg.eigh(links / scale / scale.T)
    top = values.abs().argsort(descending=True)[:20]
    values, vectors = values[top], vectors[:, top] * scale
    wanted = [
        ((vectors * values**3 / (values**2 + values[at] ** 2)) @ vectors.T)[u, v]
        for at in (0, 2, 10)
    ]
    near = F.normalize((graph.x - graph.x.mean(0)).double())
    for hops in (0, 2, 4):
        z = (adjacency / adjacency.sum(1, keepdim=True)).matrix_power(hops) @ near
        wanted.append(F.cosine_similarity(z[u], z[v]))
    found = pair_features(graph, pairs)
    assert found.shape[1] == len(PAIR_FEATURES)
    assert torch.allclose(
        found[:, [9, 10, 11, 13, 14, 15]].double(), torch.stack(wanted, 1), atol=0.03
    )


def test_a_pairs_features_depend_on_neither_its_order_nor_the_other_pairs():
    graph = dense_blocks(0)
    pairs = (graph.adjacency.to_dense() == 0).nonzero()
    some = pair_features(graph, pairs[::7].flip(1))
    assert torch.allclose(pair_features(graph, pairs)[::7], some, atol=1e-5)


def test_filling_in_likely_links_raises_the_missing_links_of_cliques():
    clique = torch.arange(320) // 16
    edges = (clique[:, None] == clique).triu(1).nonzero()
    hidden = torch.rand(len(edges), generator=torch.Generator().manual_seed(0)) < 0.2
    rest = Graph.single(torch.ones(320, 1), adjacency_of(edges[~hidden], 320))
    plain, filled = pair_features(rest, edges[hidden])[:, 11:13].mean(0)
    assert filled > plain + 0.05


@pytest.fixture(scope="module")
def task():
    return make_task(generated.blocks(200), "blocks", "edge")


def test_features_come_from_a_graph_that_lacks_every_splits_pairs(task):
    pairs = task.train + task.valid + task.test
    assert not pair_set(pairs.anchors) & pair_set(task.graph.edges)
    assert torch.allclose(pair_features(task.graph, pairs.anchors), pairs.overlap, atol=1e-5)


def test_the_untrained_score_is_chosen_on_validation(task):
    def with_answers(split, column, sign=1):
        answers = (sign * split.y[:, None]).float()
        return replace(split, overlap=split.overlap.index_copy(1, torch.tensor([column]), answers))

    test = with_answers(with_answers(task.test, 3), 10, -1)
    assert best_untrained(replace(task, valid=with_answers(task.valid, 10), test=test)) == 0


def test_a_task_of_the_first_release_keeps_its_hash_but_not_its_place_in_the_cache(task):
    released = make_task(generated.blocks(200), "blocks", "edge", as_released=True)
    assert released.train.overlap.shape[1] == 9
    assert released.fingerprint == task.fingerprint and released.content != task.content


def test_a_set_with_nine_features_for_each_pair_is_still_read(task):
    small = lg.distill(task, "random", cache=False)
    parts = dict(np.load(io.BytesIO(FORMATS[".npz"].write(small))))
    assert np.array_equal(parts["overlap"], task.train.overlap[small.picks])
    read = fitting.synthetic(task, parts | {"overlap": parts["overlap"][:, :9]})
    assert read.overlap.shape == (20, 16) and "nine features" in read.notes[0]


def test_a_run_says_when_its_pairs_add_nothing_and_its_export_imports_again(tmp_path):
    task = lg.load(dated())
    result = lg.run(lg.Spec(dataset=task.name, method="whole", evaluator="logistic"))
    [free], [first] = result.references["best untrained score"], result.seeds
    for lead, is_said in ((0.1, True), (3, False)):
        seeds = [first.model_copy(update={"score": free + lead})]
        assert (
            any("add nothing" in n for n in result.model_copy(update={"seeds": seeds}).notes)
            == is_said
        )

    for suffix in (".zip", ".graphml", ".npz"):
        [path] = lg.export(result, tmp_path / f"links{suffix}", splits=True)
        again = lg.load(path, in_memory=True)
        held = again.train + again.valid + again.test
        assert len(again.graph.edges) + held.y.sum() == len(task.graph.edges) + task.train.y.sum()
        assert "out_weight_mean" in [each.name for each in again.graph.schema.summaries]
    assert np.array_equal(np.load(path)["test_overlap"], task.test.overlap)


def test_the_manuals_example_trains_a_stock_model_on_an_export(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(example("links.md"), scope := {})
    y = lg.load("blocks-400", "edge").test.y.numpy()
    assert roc_auc_score(y, scope["chances"]) > 0.6
