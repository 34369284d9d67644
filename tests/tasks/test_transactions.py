"""What edges carry is found and can be taken away, and the future and the test nodes stay out."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest
import torch

import lightgntk_core as lg
from lightgntk_core.errors import UserError
from lightgntk_core.workspace.export.formats import FORMATS
from lightgntk_core.workspace.outside import fitting
from tests.helpers import pair_set

QUICK = {"pretrain_steps": 30, "cache": False}


def payments(signal, nodes=600, seed=0):
    """Random payments among accounts with noise for features. Only `signal` shows the label."""
    random = np.random.default_rng(seed)
    y = random.permutation(nodes) % 2
    source, target = random.integers(nodes, size=(2, 8 * nodes))
    accounts = pd.DataFrame(random.normal(size=(nodes, 4)), columns=list("abcd"))
    accounts = accounts.assign(id=range(nodes), label=y)
    edges, noise = pd.DataFrame({"source": source, "target": target}), random.normal(size=8 * nodes)
    if signal == "weight":
        edges["weight"] = np.exp(5 + 2 * y[source] + noise)
    elif signal == "number":
        edges["fee"] = 2 * y[source] + noise
    elif signal == "category":
        edges["channel"] = np.where(y[source] + noise > 0.5, "web", "branch")
    elif signal == "direction":
        turned = y[source] + noise / 2 < y[target]
        edges.loc[turned, ["source", "target"]] = np.c_[target, source][turned]
    data = {"nodes": accounts, "edges": edges}
    if signal == "type":
        data["node_type"] = 2 * y + random.integers(2, size=nodes)
    return data


def load(data, **options):
    return lg.load(data, in_memory=True, **options)


def score(task, evaluator=None, **options):
    return lg.evaluate(task, lg.distill(task, **QUICK, **options), evaluator, cache=False).score


@pytest.mark.parametrize("signal", ["weight", "direction", "number", "category", "type"])
def test_the_default_run_finds_a_signal_that_only_the_edges_or_types_hold(signal):
    options = {"directed": signal != "type", "metric": "roc-auc"}
    assert score(load(payments(signal), **options)) > 75


def test_without_summaries_it_is_not_found():
    assert score(load(payments("weight"), summaries=False, metric="roc-auc")) < 70


def test_node_types_that_are_the_labels_are_not_read():
    data = payments(None, 100)
    task = load(data | {"node_type": 1 - data["nodes"]["label"].to_numpy()}, directed=False)
    assert not task.graph.schema.summaries


def test_non_links_join_the_node_types_that_links_do():
    edges = dated().query("source % 3 == 0").drop(columns="time")
    kinds = np.where(np.arange(200) % 3, "item", "user")
    task = load(
        {"nodes": pd.DataFrame({"id": range(200), "type": kinds}), "edges": edges}, label=""
    )
    assert (task.test.anchors % 3 == 0).any(1).all()


def graphs_with_bonds(count=200, seed=0):
    from torch_geometric.data import Data

    generator, graphs = torch.Generator().manual_seed(seed), []
    for index in range(count):
        ring = torch.stack([torch.arange(12), torch.arange(12).roll(1)])
        length = torch.randn(12, 1, generator=generator) + index % 2
        codes = torch.randint(4, (12, 1), generator=generator)
        graphs.append(Data(codes, ring, length, torch.tensor([index % 2])))
    return graphs


def test_the_backbone_reads_the_edge_features_of_graphs_whose_codes_are_exported_as_given():
    graphs = graphs_with_bonds()
    task = load(graphs, metric="roc-auc")
    small = lg.distill(task, **QUICK)
    found = lg.evaluate(task, small, cache=False).score
    assert found > 85
    for id, data in zip(small.ids, small.to_pyg(), strict=True):
        assert torch.equal(data.x, graphs[id].x) and len(data.node_summaries) == 12


def test_a_graph_with_nothing_more_to_say_is_as_it_was():
    data = payments(None)
    tasks = [load(data, directed=False, summaries=each) for each in (True, False)]
    assert tasks[0].fingerprint == tasks[1].fingerprint


def dated(seed=0):
    data = payments("weight", 200, seed)
    edges = data["edges"].query("source != target")
    return edges.assign(time=np.random.default_rng(seed).integers(1000, size=len(edges)))


def exported_edges(task, method="whole", **options):
    archive = FORMATS[".zip"].write(lg.distill(task, method, cache=False, **options))
    return pd.read_csv(
        zipfile.ZipFile(io.BytesIO(archive)).open("edges.csv"), dtype={0: str, 1: str}
    )


def links_of(task, split):
    return pair_set(torch.tensor(task.names(split.anchors[split.y == 1])))


def test_links_are_split_by_time_and_no_later_edge_reaches_training_or_an_export():
    edges = dated()
    task = load(edges)
    first = edges.groupby(
        [edges[["source", "target"]].min(axis=1), edges[["source", "target"]].max(axis=1)]
    )["time"].min()
    train, valid, test = (
        first[[tuple(sorted(pair)) for pair in links_of(task, split)]]
        for split in (task.train, task.valid, task.test)
    )
    assert train.max() < valid.min() and valid.max() < test.min()
    assert exported_edges(task)["time"].max() < valid.min()

    later = edges["time"] >= valid.min()
    assert (later & edges.duplicated(["source", "target"], keep=False)).any()
    other = load(edges.assign(weight=edges["weight"].mask(later, 1e9)))
    assert other.visible.content == task.visible.content
    shuffled = load(edges, split_by="random")
    assert exported_edges(shuffled)["time"].max() > test.min()


def with_split(edges):
    sides = np.select([edges["time"] < 700, edges["time"] < 850], ["train", "valid"], "test")
    return edges.drop(columns="time").assign(split=sides)


def test_the_users_split_of_links_holds_and_training_does_not_depend_on_the_other_links():
    edges = with_split(dated())
    task = load(edges)
    given = {
        side: pair_set(torch.tensor(rows[["source", "target"]].to_numpy()))
        for side, rows in edges.groupby("split")
    }
    assert links_of(task, task.valid) == given["valid"] - given["train"]
    assert links_of(task, task.test) == given["test"] - given["valid"] - given["train"]
    messages = pair_set(task.graph.edges)
    assert messages | links_of(task, task.train) == given["train"]
    assert not messages & pair_set(task.train.anchors)

    held = edges["split"] != "train"
    other = load(edges.assign(target=edges["target"].mask(held, (edges["target"] + 1) % 200)))
    assert torch.equal(other.train.anchors, task.train.anchors)
    assert torch.allclose(other.train.overlap, task.train.overlap, atol=1e-5)
    assert torch.equal(other.graph.x.to_dense(), task.graph.x.to_dense())


def test_a_split_of_links_may_have_another_name_or_be_files_or_lack_a_side(tmp_path):
    edges = with_split(dated())
    wanted = load(edges).fingerprint
    renamed = edges.rename(columns={"split": "fold"})
    assert load(renamed, split="fold").fingerprint == wanted
    assert load(renamed, edge_split="fold").fingerprint == wanted
    assert load(edges, split="").fingerprint == load(edges.drop(columns="split")).fingerprint
    for side, rows in edges.groupby("split"):
        rows.drop(columns="split").to_csv(tmp_path / f"{side}.csv", index=False)
    from_files = load(tmp_path)
    assert len(from_files.test) == len(load(edges).test)
    task = load(edges.replace({"split": {"valid": "train"}}))
    assert task.valid.y.sum() > 20 and not pair_set(task.graph.edges) & pair_set(task.valid.anchors)


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        (dated().drop(columns="time"), {"split_by": "time"}, "cannot be split by time"),
        (dated().assign(time=2020), {"split_by": "time"}, "cannot be split by time"),
        (payments("weight", 100), {"split_by": "time"}, "Each node needs one"),
        (with_split(dated()), {"split_by": "random"}, "has its own split"),
        (with_split(dated()).replace("valid", "holdout"), {}, "not train, valid or test"),
        (dated().assign(split=1), {}, "not as train, valid and test"),
        (dated(), {"inductive": True}, "is for labelled nodes"),
    ],
)
def test_a_split_that_cannot_be_made_is_refused(data, options, words):
    with pytest.raises(UserError, match=words):
        load(data, **options)


@pytest.mark.parametrize("method", ["whole", "random"])
def test_no_held_out_node_is_in_an_inductive_export_or_shapes_its_features(method):
    data = payments("weight", 200)
    task = load(data, inductive=True)
    small = lg.distill(task, method, cache=False)
    marks = data["nodes"]["a"].astype("float32")
    exported = set(marks.index[marks.isin(small.tensors()["x"][:, 0].numpy())])
    assert len(exported) == small.graph.nodes and exported <= set(task.train.anchors.tolist())

    edges, held = data["edges"], (task.valid + task.test).anchors.tolist()
    touched = edges["source"].isin(held) | edges["target"].isin(held)
    other = load(
        data | {"edges": edges.assign(weight=edges["weight"].mask(touched, 1))}, inductive=True
    )
    assert torch.equal(other.training_graph[0].x, task.training_graph[0].x)
    assert not torch.equal(other.graph.x, task.graph.x)


def test_nodes_split_by_time_train_on_no_later_node_or_edge():
    data = payments("weight", 200) | {"edges": dated()}
    data["nodes"]["created"] = born = np.random.default_rng(1).permutation(200) * 5
    options = {"split_by": "time", "node_time": "created"}
    task = load(data, **options)
    train, valid, test = (born[split.anchors] for split in (task.train, task.valid, task.test))
    assert task.inductive and train.max() < valid.min() and valid.max() < test.min()
    edges = data["edges"]
    assert 0 < exported_edges(task)["time"].max() < valid.min()
    later = edges.assign(weight=edges["weight"].mask(edges["time"] >= valid.min(), 1))
    other = load(data | {"edges": later}, **options)
    assert torch.equal(other.training_graph[0].x, task.training_graph[0].x)


@pytest.mark.parametrize("evaluator", ["finetune", "logistic"])
def test_predict_rebuilds_the_summaries_on_new_data(evaluator):
    def both(seed):
        data = payments("weight", 300, seed)
        data["edges"]["channel"] = payments("category", 300, seed)["edges"]["channel"]
        return data

    name = lg.load(both(0), directed=True).name
    result = lg.run(lg.Spec(dataset=name, evaluator=evaluator, pretrain_steps=30))
    new = both(1)
    y = new["nodes"].pop("label")
    assert (lg.predict(result.run, new)["prediction"].astype(int) == y).mean() > 0.7
    with pytest.raises(UserError, match="reads each edge's 'channel', a category"):
        lg.predict(result.run, new | {"edges": new["edges"].drop(columns="channel")})


def test_a_synthetic_sets_summaries_survive_its_export(tmp_path):
    task = load(payments("weight", 200), directed=True)
    small = lg.distill(task, "sntk", steps=3, cache=False)
    (tmp_path / "set.npz").write_bytes(FORMATS[".npz"].write(small))
    assert "out_weight_mean" in np.load(tmp_path / "set.npz")["summary_columns"]
    own, read = (lg.evaluate(task, each, cache=False) for each in (small, tmp_path / "set.npz"))
    assert read.score == pytest.approx(own.score, abs=5)
    parts = dict(np.load(tmp_path / "set.npz"))
    assert torch.allclose(fitting.synthetic(task, parts).graph.x, small.graph.x, atol=1e-4)
    del parts["node_summaries"]
    assert "no node_summaries" in fitting.synthetic(task, parts).notes[0]
