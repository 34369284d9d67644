import io
import zipfile
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

import lightgntk_core as lg
from lightgntk_core.execution.reopening import distilled_set
from lightgntk_core.graphs.context import with_context
from lightgntk_core.graphs.graph import Graph, adjacency_of
from lightgntk_core.graphs.node_hashes import uniform
from lightgntk_core.workspace.export.formats import FORMATS
from lightgntk_core.workspace.runs import Run
from tests.helpers import random_graph, seeded

QUICK = {"per_class": 1, "evaluator": "prototype", "pretrain_steps": 0, "width": 8}


def network(graph):
    made = nx.empty_graph(graph.nodes)
    made.add_edges_from(graph.edges.tolist())
    return made


def near(whole, ends):
    return set(nx.multi_source_dijkstra_path_length(whole, ends, cutoff=2))


@given(st.integers(0, 99), st.sampled_from([0, 1, 3, 30]), st.integers(1, 6), st.booleans())
def test_a_small_context_is_bounded_connected_and_whole_if_it_fits(seed, degree, count, pairs):
    graph = random_graph([200], degree=degree, seed=seed)
    anchors = torch.randperm(200, generator=seeded(seed))[: 2 * count].view(count, 2)
    anchors = anchors if pairs else anchors[:, 0]
    ends, whole = set(anchors.flatten().tolist()), network(graph)
    kept = set(with_context(graph, anchors, "small").tolist())
    assert len(kept - ends) <= 10 * count and near(whole.subgraph(kept), ends) == kept
    assert all(kept & set(whole[end]) for end in ends if whole[end])
    full = near(whole, ends)
    assert kept == full or len(full - ends) > 10 * count
    assert set(with_context(graph, anchors, "full").tolist()) == full
    assert set(with_context(graph, anchors, "induced").tolist()) == ends


def test_a_small_context_holds_the_nodes_that_are_worth_most():
    graph, ends = random_graph([300], degree=5), [3, 40, 77]
    whole, mean = network(graph), graph.averaging.to_dense().double()
    around = F.normalize(mean @ mean @ (graph.x - graph.x.mean(0)).double())
    step = np.zeros((300, 300))
    for node in whole:
        order = (1e-4 * uniform(torch.arange(300), 0) - around @ around[node]).tolist()
        for k, other in enumerate(sorted(whole[node], key=order.__getitem__), 1):
            step[node, other] = 1 / k
    worth = (step + step @ step / 2)[ends].sum(0)
    kept = with_context(graph, torch.tensor(ends), "small").numpy()
    assert len(kept) == 33
    assert worth[np.setdiff1d(kept, ends)].min() >= np.delete(worth, kept).max() - 1e-6


def test_a_hub_does_not_crowd_out_another_pick():
    edges = [(0, leaf) for leaf in range(10, 500)] + [(1, 2), (1, 3), (1, 4)]
    graph = Graph.single(torch.zeros(500, 1), adjacency_of(torch.tensor(edges), 500))
    kept = with_context(graph, torch.tensor([0, 1]), "small").tolist()
    assert kept[:5] == [0, 1, 2, 3, 4] and len(kept) == 22


@pytest.mark.parametrize("evaluator", ["finetune", "krr", "logistic"])
def test_training_reads_nothing_that_the_export_lacks(evaluator, monkeypatch):
    task = lg.load("blocks-300", in_memory=True)
    small, read = lg.distill(task, "random", per_class=1), []
    rows, columns = (torch.from_numpy(each) for each in small.tensors()["edge_index"].numpy())
    assert small.graph.nodes == 55 and (task.graph.x[small.nodes] == small.graph.x).all()
    assert task.graph.adjacency.to_dense()[small.nodes[rows], small.nodes[columns]].all()

    def spy(self, task, original=lg.Selection.for_training):
        read.append(original(self, task))
        return read[-1]

    monkeypatch.setattr(lg.Selection, "for_training", spy)
    options = {"pretrain_steps": 5} if evaluator == "finetune" else {}
    scores = {
        context: lg.evaluate(task, small, evaluator, context=context, **options)
        for context in ("small", "induced")
    }
    graph, train = read[0]
    assert (graph.edges == small.graph.edges).all() and (train.anchors == small.anchors).all()
    assert read[-1][0].nodes == 5 and scores["small"] != scores["induced"]
    assert scores["small"].features_only == scores["induced"].features_only


def test_an_inductive_context_holds_only_training_nodes():
    task = replace(lg.load("blocks-300", in_memory=True), inductive=True)
    small = lg.distill(task, "random", per_class=1)
    assert set(small.node_ids) <= set(task.train.anchors.tolist())
    assert (task.graph.x[small.nodes] == small.graph.x).all()


@pytest.mark.parametrize("level", ["node", "edge"])
def test_results_and_exports_state_their_extent_and_keep_the_ids(level, tmp_path):
    made = nx.relabel_nodes(nx.barabasi_albert_graph(150, 3, seed=0), "user {}".format)
    for at, node in enumerate(made):
        made.nodes[node].update(label="ab"[at % 2], number=at / 150)
    task = lg.load(made, level, label="label")
    result = lg.run(lg.Spec(dataset=task.name, level=level, method="random", **QUICK))
    small = distilled_set(Run.find(result.run))
    arrays = np.load(io.BytesIO(FORMATS[".npz"].write(small)))
    ids, nodes, edges = arrays["node_ids"], len(arrays["x"]), arrays["edge_index"].shape[1] // 2
    assert nodes <= 24 and (ids[arrays["anchor"]] == arrays["ids"]).all()
    assert all(made.has_edge(*ends) for ends in ids[arrays["edge_index"]].T)
    extent = {"node_count": nodes, "edge_count": edges, "node_share": nodes / 150}
    extent["edge_share"] = edges / task.statistics()["edges"]
    assert result.summary()["extent"] == extent == {name: arrays[name] for name in extent}
    assert any("whole graph" in note for note in result.notes) == (level == "edge")

    stored = torch.load(io.BytesIO(FORMATS[".pt"].write(small)), weights_only=True)
    with zipfile.ZipFile(io.BytesIO(FORMATS[".zip"].write(small))) as archive:
        table = pd.read_csv(archive.open("nodes.csv"))
    drawn = nx.read_graphml(io.BytesIO(FORMATS[".graphml"].write(small)))
    assert [*ids] == stored["node_ids"] == [*table["id"]] == [*drawn]
    assert stored["node_count"] == int(drawn.graph["node_count"]) == nodes

    [file] = lg.export(result, tmp_path / "set.npz")
    assert lg.evaluate(task, file).score == result.mean
    if level == "edge":  # Two labelled nodes are too few to import.
        assert set(lg.load(file, in_memory=True).ids) == {*ids}


def test_context_is_an_option_only_for_picked_nodes_and_pairs():
    spec = lg.Spec(dataset="Cora", level="node", context="induced")
    assert spec.label == "ridge (context induced)" and "--context induced" in spec.command()
    assert [each.context for each in spec.baselines()] == ["induced", "induced", None]
    for options in ({"level": "graph"}, {"level": "node", "method": "sntk"}):
        with pytest.raises(lg.UserError, match="context does nothing"):
            lg.Spec(dataset="Cora", context="full", **options)
    with pytest.raises(lg.UserError, match="context must be"):
        lg.Spec(dataset="Cora", level="node", context="some")


def test_a_budget_that_takes_every_training_node_is_still_small():
    task = lg.load("blocks-300", in_memory=True)
    task = replace(task, train=task.train[::48])
    assert lg.distill(task, "random").extent.node_count == 55
    assert lg.distill(task, "whole").extent.node_share == 1
