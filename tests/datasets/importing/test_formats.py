"""Arrays, TU files, GraphML and Python objects."""

import pickle
import shutil
import zipfile
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
import torch
from torch_geometric.data import Data, InMemoryDataset

import lightgntk_core as lg
from lightgntk_core.datasets.importing import limits
from tests.datasets.importing.samples import (
    features,
    file,
    labelled,
    molecules,
    network,
    notes,
    refused,
    write,
)
from tests.datasets.test_readers import EDGES, NODES, X, Y, tu_files
from tests.helpers import pair_set


class Trap:
    """Leaves a file if it is ever unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def assert_is_the_sample(task, classes="012"):
    assert np.array_equal(features(task), X) and pair_set(task.graph.edges) == pair_set(EDGES)
    assert [labelled(task)[id][1] for id in task.names(torch.arange(NODES))] == [
        classes[y] for y in Y
    ]


def test_gnn_benchmark_npz_is_read_without_its_pickles(tmp_path):
    arrays = {"labels": Y, "class_names": list("abc"), "meta": np.array([Trap(tmp_path / "ran")])}
    links = sp.csr_array((np.ones(len(EDGES)), EDGES.T), shape=(NODES, NODES))
    for name, matrix in {"adj": links, "attr": sp.csr_array(X)}.items():
        arrays |= {
            f"{name}_{p}": getattr(matrix, p) for p in ("data", "indices", "indptr", "shape")
        }
    np.savez(path := tmp_path / "graph.npz", **arrays)
    assert_is_the_sample(task := lg.load(path), "abc")
    assert "Not opened, as pickled, large or unreadable: 'meta'" in notes(task)
    np.savez(path, **arrays | {"labels": arrays["meta"]})
    refused(path, "'labels' is pickled")
    np.savez(path, **arrays | {"adj_indices": links.indices + 9})
    refused(path, "Could not read graph.npz")
    refused(file(tmp_path, pickle.dumps(Trap(tmp_path / "ran")), "graph.pt"), "is a pickle")
    assert not (tmp_path / "ran").exists()


def test_one_pyg_graph_keeps_its_numbering_and_masks():
    index = torch.arange(NODES)
    data = Data(torch.tensor(X), torch.tensor(EDGES.T), y=torch.tensor(Y)[:, None])
    assert_is_the_sample(lg.load(data))
    data.train_mask, data.val_mask, data.test_mask = index < 30, index // 10 == 3, index >= 40
    data.y[-1] = -1
    task = lg.load(data)
    assert task.names(task.test.anchors) == list(range(40, 59)) and len(task.train) == 30
    refused(data.clone().update({"val_mask": index < 35}), "the valid split overlaps another")
    refused(data.clone().update({"y": data.y[1:]}), "y has shape (59, 1), but there are 60 nodes")
    refused(data.clone().update({"edge_index": data.edge_index + 2}), "'60' is not a node")
    assert lg.load(Data(edge_index=data.edge_index, num_nodes=NODES)).level == "edge"


def test_pyg_datasets_keep_their_category_codes():
    graphs = [
        Data(torch.arange(size)[:, None] % 5, torch.tensor([[0], [1]]), y=torch.tensor([size % 2]))
        for size in range(2, 32)
    ]
    dataset = InMemoryDataset()
    dataset.data, dataset.slices = dataset.collate(graphs)
    task = lg.load(dataset)
    assert task.name == lg.load(graphs).name and task.graph.schema.categories == (5,)
    picks = lg.distill(task, "random", per_class=2)
    for id, picked in zip(picks.ids, picks.to_pyg(), strict=True):
        assert torch.equal(picked.x, graphs[id].x) and picked.y == graphs[id].y


def test_networkx_and_graphml(tmp_path):
    graph = nx.MultiDiGraph(EDGES[::-1].tolist())
    graph.add_nodes_from((n, {"x": X[n], "label": Y[n]}) for n in range(NODES))
    assert_is_the_sample(lg.load(graph))
    for _, attributes in graph.nodes(data=True):
        attributes |= dict(zip("abcd", attributes.pop("x").tolist(), strict=True))
    nx.write_graphml(graph, path := tmp_path / "graph.graphml")
    assert_is_the_sample(lg.load(path))
    refused(file(tmp_path, path.read_bytes()[:-99], "cut.graphml"), "It may be cut short")


def test_a_list_of_featureless_networkx_graphs():
    makers = {"ring": nx.cycle_graph, "star": nx.star_graph}
    graphs = [nx.Graph(make(n), label=name) for n in range(4, 19) for name, make in makers.items()]
    task = lg.load(graphs)
    assert task.graph.sizes.tolist() == list(map(len, graphs)) and "degree" in task.encoding
    assert all(graphs[id].graph["label"] == label for id, (_, label) in labelled(task).items())


def test_a_tu_zip_reads_as_the_benchmark_does(data, tmp_path):
    tu_files(data / "TUDataset/Toy", node_labels=np.arange(90) ** 2 % 7 % 3 + 1)
    benchmark = lg.load("Toy")
    own = lg.load(shutil.make_archive(tmp_path / "Toy", "zip", data / "TUDataset"))
    assert own.name == "my-Toy" and own.classes == benchmark.classes
    assert torch.equal(features(own), features(benchmark))
    assert torch.equal(own.graph.edges, benchmark.graph.edges)
    (data / "TUDataset/Toy/Toy_graph_labels.txt").write_text("1\n-1\n")
    refused(data / "TUDataset/Toy", "Toy_graph_labels.txt has shape (2,), but there are 30 graphs")


def test_an_archive_writes_nothing_and_its_clutter_is_ignored(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "net.zip", "w") as archive:
        for name, table in network().items():
            archive.writestr(f"../../{name.title()}.CSV", table.to_csv(index=False))
            archive.writestr(f"__MACOSX/._{name}.csv", b"\xff")
    assert lg.load(path).graph.nodes == 60
    assert not [found for found in tmp_path.parent.rglob("*.CSV") if "Nodes" in found.name]
    refused(file(tmp_path, path.read_bytes()[:-40], "cut.zip"), "It may be cut short")


@pytest.mark.parametrize(
    "limit", ["bytes", "bytes once unpacked", "files", "columns", "nodes", "edges", "classes"]
)
def test_limits_refuse(tmp_path, monkeypatch, limit):
    path = shutil.make_archive(tmp_path / "net", "zip", write(tmp_path / "net", network()))
    monkeypatch.setitem(limits.LIMITS, limit, 1)
    refused(path, f"has more than 1 {limit}, the limit")


def test_other_things_are_refused(tmp_path):
    refused(tmp_path / "none.csv", "There is no file or folder")
    refused(file(tmp_path, "x", "book.doc"), "Cannot read book.doc. Give CSV")
    refused(file(tmp_path, molecules().to_parquet()[:-9], "cut.parquet"), "is cut short")
    refused(file(tmp_path, "smiles,label\n"), "has no rows of data")
    refused(nx.complete_graph(12), "a fifth of all pairs unlinked")
    refused(7, "Cannot load this int")
    refused("chembl", "label applies when a file is imported", label="Act")
