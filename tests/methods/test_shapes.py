import json
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import cohen_kappa_score

import lightgntk_core as lg
from lightgntk_app.server import services
from lightgntk_core.cli import main
from lightgntk_core.evaluators import node_gnns
from lightgntk_core.evaluators.registry import evaluators_for
from lightgntk_core.graphs.graph import adjacency_of
from lightgntk_core.graphs.sparse import Sparse
from lightgntk_core.inspection import sketch
from lightgntk_core.inspection.grouping import Grouping
from lightgntk_core.methods.synthesis import shapes
from lightgntk_core.methods.synthesis.teacher import teach
from lightgntk_core.studies.continual.stored import final_memory
from lightgntk_core.workspace.runs import Run
from tests.app.test_explorer import opened
from tests.helpers import assert_close, random_graph, seeded, task_at


@pytest.fixture(autouse=True)
def fewer_epochs(monkeypatch):
    monkeypatch.setattr(node_gnns, "EPOCHS", 40)


def planted(hop, count=500):
    """Random edges. The label is the sign of a feature, of its neighbours' mean, or of both."""
    generator = np.random.default_rng(0)
    x, network = generator.normal(size=(count, 4)), nx.random_regular_graph(6, count, seed=0)
    near = nx.to_numpy_array(network, range(count)) @ x / 6**0.5
    signal = {"own": x, "near": near, "contrast": x - near}[hop][:, 0]
    signal = signal + generator.normal(size=count) / 8
    nodes = pd.DataFrame(x).add_prefix("f").assign(label=(signal > 0) * 1, id=range(count))
    return {"nodes": nodes, "edges": nx.to_pandas_edgelist(network)}


def dense_mean(graph):
    links = graph.adjacency.to_dense().double().fill_diagonal_(0)
    return links / links.sum(1, keepdim=True).clamp(min=1)


@pytest.mark.parametrize("hop", ["own", "near", "contrast"])
def test_a_signal_in_any_hop_is_found_and_chains_teach_it_to_sage(hop):
    task = lg.load(planted(hop), in_memory=True)
    lesson = teach(task.visible, seeded())
    assert task.target.metric(lesson.scores[task.test.anchors], task.test.y) > 85
    assert (lesson.hop_weights[1] < lesson.hop_weights[0] / 2) == (hop == "own")
    chains = lg.distill(task, "sntk-guided", size=31)
    assert (len(chains), chains.graph.nodes, len(chains.graph.edges)) == (10, 30, 20)
    assert lg.evaluate(task, chains, "sage").score > 80
    if hop == "contrast":
        lone = lg.distill(task, "sntk-guided", size=31, shape="lone")
        assert lg.evaluate(task, lone, "sage").score < 75


def test_alike_neighbours_give_labelled_pairs_and_no_neighbours_give_lone_nodes():
    task = task_at("node")
    pairs = lg.distill(task, "sntk-guided", per_class=5, steps=2)
    assert pairs.anchors.tolist() == [*range(25)] and len(pairs.graph.edges) == 5 * (1 + 3)
    assert torch.equal(*pairs.y[pairs.graph.edges].unbind(1))
    task = replace(task, graph=replace(task.graph, adjacency=adjacency_of(torch.zeros(0, 2), 300)))
    lone = lg.distill(task, "sntk-guided", per_class=5, steps=2)
    assert len(lone) == 25 and not len(lone.graph.edges)


@pytest.mark.parametrize("kept", [(1.0, 1.0, 1.0), (1.0, 0.5, 0.0)])
def test_a_chains_first_node_sees_its_clusters_mean_of_each_hop(kept, monkeypatch):
    monkeypatch.setattr(shapes, "COLUMNS_AT_ONCE", 2)
    graph, members = random_graph([40]), torch.arange(40).view(4, 10)
    clusters = replace(Sparse.one_hot(members, 40), values=torch.full((40,), 0.1))
    made = shapes.chains(graph, clusters, torch.arange(4), torch.tensor(kept), 3)
    real, ours = graph.x.double(), made.graph.x.double()
    for share in kept:
        expected = share * real[members].mean(1) + (1 - share) * real.mean(0)
        assert_close(ours[made.anchors], expected)
        real, ours = dense_mean(graph) @ real, dense_mean(made.graph) @ ours


@pytest.mark.parametrize("size", [5, 9, 10, 14, 15, 44])
def test_chains_keep_every_class_within_the_budget_of_nodes(size):
    made = lg.distill(task_at("node"), "sntk-guided", size=size, shape="chains")
    assert size - 3 < made.graph.nodes <= size and len(made.y.unique()) == 5


def test_agreement_is_cohens_kappa_over_neighbours():
    task, guess = task_at("node"), torch.randint(5, (300,), generator=seeded())
    guess[task.train.anchors] = task.train.y
    mean = dense_mean(task.graph)[task.valid.anchors]
    nodes, neighbours = mean.nonzero().T
    expected = cohen_kappa_score(
        task.valid.y[nodes], guess[neighbours], sample_weight=mean[nodes, neighbours]
    )
    assert shapes.agreement(task, torch.eye(5)[guess]) == pytest.approx(expected, abs=1e-4)


def test_chains_refuse_the_options_of_refinement():
    with pytest.raises(lg.UserError, match="steps does nothing for chains"):
        lg.distill(task_at("node"), "sntk-guided", shape="chains", steps=3)


@pytest.mark.parametrize("evaluator", evaluators_for("sntk-guided", "node"))
def test_every_evaluator_learns_from_chains(evaluator):
    task = task_at("node")
    chains = lg.distill(task, "sntk-guided", size=30, shape="chains")
    brief = {"pretrain_steps": 10} if evaluator in ("finetune", "sft") else {}
    assert lg.evaluate(task, chains, evaluator, **brief).score > 40  # Chance is 20.


def chained_run():
    options = {"method": "sntk-guided", "shape": "chains", "size": 30, "evaluator": "sgc"}
    return lg.run(lg.Spec(dataset="blocks-200", **options))


def test_every_export_keeps_unlabelled_nodes_and_scores_as_the_run_did(tmp_path, capsys):
    result = chained_run()
    for suffix in ("npz", "pt", "csv", "graphml", "zip", "html"):
        lg.export(result, tmp_path / f"set.{suffix}")
    arrays, rows = np.load(tmp_path / "set.npz"), pd.read_csv(tmp_path / "set.csv")
    assert len(arrays["x"]) == len(rows) == 30 and len(arrays["y"]) == 10
    assert np.flatnonzero(rows["label"].notna()).tolist() == arrays["anchor"].tolist()
    network = nx.read_graphml(tmp_path / "set.graphml")
    assert (len(network), len(nx.get_node_attributes(network, "label"))) == (30, 10)
    for suffix in ("npz", "pt"):
        with pytest.raises(SystemExit, match="0"):
            main(["evaluate", str(tmp_path / f"set.{suffix}"), "--dataset", "blocks-200", "--json"])
        assert json.loads(capsys.readouterr().out)["scores"] == pytest.approx(result.scores)


def test_the_pages_draw_chains(monkeypatch):
    monkeypatch.setenv(services.READ_ONLY, "1")
    task = task_at("node")
    chains = lg.distill(task, "sntk-guided", size=300, shape="chains")
    drawn = sketch.synthetic(task, chains, 0, Grouping.of(task.target, task.train.y))
    assert len(drawn.graph) <= sketch.GRAPH_NODES and "of 300 nodes" in drawn.caption
    for chain in nx.connected_components(drawn.graph):
        assert sorted(drawn.groups[node] >= 0 for node in chain) == [False, False, True]
    run = chained_run().run
    for page, tab in (("coreset", "Map and gallery"), ("coreset", "List"), ("kernel", None)):
        opened(page, run=run, **({"tab": tab} if tab else {}))


def test_a_continual_memory_of_chains_keeps_its_anchors():
    options = {"method": "sntk-guided", "shape": "chains", "per_class": 6, "classes_per_task": 5}
    lg.run_continual(lg.ContinualSpec(dataset="digits", **options))
    memory = final_memory(Run.all("continual")[0])[1]
    assert memory.anchors.tolist() == [*range(10), *range(30, 40)] and memory.graph.nodes == 60
