import json
import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch

import lightgntk_core as lg
from lightgntk_core.execution.reopening import distilled_set
from lightgntk_core.workspace import library
from lightgntk_core.workspace.runs import Run
from tests.conftest import DATA
from tests.helpers import pair_set

NODES = 60
RNG = np.random.default_rng(0)
EDGES = np.array([(u, (u + step) % (NODES - 1)) for u in range(NODES - 1) for step in (1, 2, 7)])
X, Y = RNG.normal(size=(NODES, 4)).astype(np.float32), np.arange(NODES) % 3
PARTS = {"train": np.arange(30), "valid": np.arange(30, 45), "test": np.arange(45, NODES)}


def table(path, values):
    path.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(values).to_csv(path, header=False, index=False)


def ogb_graph(folder):
    raw = {"edge": EDGES, "node-feat": X, "num-node-list": [NODES], "num-edge-list": [len(EDGES)]}
    for name, values in raw.items():
        table(folder / "raw" / f"{name}.csv.gz", values)


def tu_files(raw, name="Toy", **extra):
    """30 paths of 3 nodes; the last node of the last graph is isolated."""
    links = [(3 * g + a, 3 * g + b) for g in range(30) for a, b in ((1, 2), (2, 1), (2, 3), (3, 2))]
    parts = {
        "A": links[:-2],
        "graph_indicator": np.arange(90) // 3 + 1,
        "graph_labels": [-1, 1] * 15,
    }
    for part, values in (parts | extra).items():
        table(raw / f"{name}_{part}.txt", values)


def test_arxiv_layout(data):
    ogb_graph(data / "ogbn_arxiv")
    table(data / "ogbn_arxiv/raw/node-label.csv.gz", Y)
    for part, nodes in PARTS.items():
        table(data / f"ogbn_arxiv/split/time/{part}.csv.gz", nodes)
    task = lg.load("OGBN-ARXIV")
    assert task.graph.nodes == NODES  # The last node is isolated.
    assert pair_set(task.graph.edges) == pair_set(EDGES)
    assert np.allclose(task.graph.x, X)
    assert task.test.anchors.tolist() == PARTS["test"].tolist()
    assert task.test.y.tolist() == Y[45:].tolist()


def test_collab_layout(data):
    ogb_graph(data / "ogbl_collab")
    (folder := data / "ogbl_collab/split/time").mkdir(parents=True)
    repeated = np.vstack([EDGES, EDGES[:9, ::-1]])  # Authors collaborate in several years.
    torch.save(
        {"edge": repeated, "weight": np.ones(186, int), "year": np.ones(186, int)},
        folder / "train.pt",
    )
    held = {}
    for part, step in (("valid", 11), ("test", 13)):
        pairs = [np.array([(u, u + gap) for u in range(20)]) for gap in (step, step + 9)]
        held[part] = dict(zip(("edge", "edge_neg"), pairs, strict=True))
        held[part]["edge"][0] = EDGES[len(part)]  # And some do so again in a held-out year.
        torch.save(held[part], folder / f"{part}.pt")
    task = lg.load("ogbl-collab")
    assert (task.level, task.metric) == ("edge", "hits@50")
    assert task.test.anchors[task.test.y == 0].tolist() == held["test"]["edge_neg"].tolist()
    candidates, messages = (
        pair_set(task.train.anchors[task.train.y == 1]),
        pair_set(task.graph.edges),
    )
    assert candidates | messages == pair_set(EDGES) and not candidates & messages
    for split, part in ((task.valid, "valid"), (task.test, "test")):
        links = split.anchors[split.y == 1]
        assert links.tolist() == held[part]["edge"].tolist()
        assert pair_set(links) & (candidates | messages) == pair_set(held[part]["edge"][:1])


@pytest.mark.parametrize(
    "name, cause",
    [
        ("TRIANGLES", "gives away the answer"),
        ("COLORS-3", "gives away the answer"),
        ("mit_ct2", "change over time"),
        ("Fingerprint", "disagree"),
    ],
)
def test_a_tu_set_that_would_be_read_wrongly_is_refused_even_on_disk(data, name, cause):
    for _ in ("to download", "on disk"):
        for start in (lg.load, lg.load_tasks, lambda dataset: lg.run(lg.Spec(dataset=dataset))):
            with pytest.raises(lg.UserError, match=f"{name} cannot be used.*{cause}"):
                start(name.lower())
        tu_files(data / "TUDataset" / name / "raw", name)
    with pytest.raises(lg.UserError, match="Unknown dataset") as caught:
        lg.load(f"{name.lower()}x")
    assert f"mean {name}" not in str(caught.value)


def test_attributes_that_hold_the_answer_are_not_imported_either(tmp_path):
    tu_files(tmp_path / "copy", "TRIANGLES", node_attributes=np.ones((90, 1)))
    with pytest.raises(lg.UserError, match="gives away the answer"):
        lg.load(tmp_path / "copy")
    (tmp_path / "copy/TRIANGLES_node_attributes.txt").unlink()
    assert lg.load(tmp_path / "copy").statistics()["graphs"] == 30


def test_a_stored_run_on_a_set_that_is_now_refused_still_opens(data, monkeypatch):
    tu_files(data / "TUDataset/TRIANGLES/raw", "TRIANGLES")
    with monkeypatch.context() as released:
        released.setattr(library, "REFUSED", {})
        result = lg.run(lg.Spec(dataset="TRIANGLES", method="whole", pretrain_steps=1))
    assert len(distilled_set(Run.find(result.run))) == result.size


def test_flickr_layout_is_inductive(data):
    (raw := data / "Flickr/raw").mkdir(parents=True)
    sp.save_npz(raw / "adj_full.npz", sp.csr_matrix((np.ones(len(EDGES)), EDGES.T), (NODES, NODES)))
    np.save(raw / "feats.npy", X.astype(np.float64))
    (raw / "class_map.json").write_text(
        json.dumps({str(n): int(Y[n]) for n in reversed(range(NODES))})
    )
    (raw / "role.json").write_text(
        json.dumps({k: v.tolist() for k, v in zip(("tr", "va", "te"), PARTS.values(), strict=True)})
    )
    task = lg.load("flickr")
    assert task.inductive and task.valid.y.tolist() == Y[30:45].tolist()
    assert pair_set(task.training_graph[0].edges) == pair_set(EDGES[(EDGES < 30).all(1)])
    assert len(lg.distill(task, "ridge", per_class=2)) == 6
    assert lg.distill(task, "sntk-guided", per_class=2).graph.nodes == 6


@pytest.mark.parametrize(
    "extra, columns",
    [
        ({}, 32),
        ({"node_labels": np.arange(90) % 4 + 1}, 4),
        ({"node_attributes": np.ones((90, 2))}, 2),
    ],
)
def test_any_tu_set_loads_and_distils_with_or_without_features(data, extra, columns):
    tu_files(data / "TUDataset/Toy/raw", **extra)
    task = lg.load("toy")
    assert (task.name, task.classes, task.graph.x.shape) == ("Toy", ("-1", "1"), (90, columns))
    assert np.isfinite(lg.evaluate(task, lg.distill(task, "lightgntk", pretrain_steps=3)).score)


@pytest.mark.parametrize("zipped", [False, True])
def test_a_tu_archive_reads_as_published(data, zipped):
    tu_files(folder := data / "TUDataset/Toy")
    if zipped:
        shutil.make_archive(folder, "zip", folder.parent, "Toy")
        shutil.rmtree(folder)
    assert lg.load("toy").statistics()["graphs"] == 30


def test_a_whole_run_is_not_exported_from_changed_files(data):
    tu_files(raw := data / "TUDataset/Toy/raw")
    result = lg.run(lg.Spec(dataset="toy", method="whole", pretrain_steps=1))
    tu_files(raw, graph_labels=[0] * 20 + [1] * 10)
    with pytest.raises(lg.UserError, match="Toy has changed"):
        distilled_set(Run.find(result.run))


def test_tu_files_saved_on_windows_read_the_same(data):
    tu_files(raw := data / "TUDataset/Toy/raw")
    clean = lg.load("toy").fingerprint
    for path in raw.iterdir():
        text = path.read_text().replace(",", ", ").replace("\n", "\r\n")
        path.write_bytes(f"\ufeff{text}\r\n".encode())
    assert lg.load("toy").fingerprint == clean


@pytest.mark.parametrize(
    "extra, cause",
    [
        ({"graph_labels": [0, 1] * 14}, "disagree"),
        ({"node_labels": [1] * 89}, "disagree"),
        ({"A": [(1, 91)]}, "edge"),
        ({"A": [(0, 1)]}, "edge"),
        ({"graph_indicator": 30 - np.arange(90) // 3}, "rising order"),
        ({"node_labels": [1, 10**11] * 45}, "span more than"),
        ({"graph_labels": [1, 10**30] * 15}, "not a table of whole numbers"),
        ({"graph_labels": [1, 0.5] * 15}, "not a table of whole numbers"),
        ({"graph_labels": []}, "is empty"),
        ({"A": [(1, 4)]}, "two graphs"),
        ({"node_attributes": np.full((90, 1), np.inf)}, "finite"),
        ({"graph_labels": ["active"] * 30}, "Toy_graph_labels.txt"),
    ],
)
def test_damaged_files_name_their_cause(data, extra, cause):
    tu_files(data / "TUDataset/Toy/raw", **extra)
    with pytest.raises(lg.UserError, match=f"Could not read Toy.*{cause}"):
        lg.load("toy")


def test_a_pickle_in_planetoid_files_runs_no_code(data):
    (raw := data / "Planetoid/Cora/raw").mkdir(parents=True)
    (raw / "ind.cora.test.index").write_text("1\n")
    (raw / "ind.cora.allx").write_bytes(pickle.dumps(print))
    with pytest.raises(lg.UserError, match="builtins.print, which is not an array"):
        lg.load("Cora")


@pytest.mark.parametrize(
    "name, items, classes", [("chembl", 1017, 2), ("digits", 1797, 10), ("motifs-123", 123, 3)]
)
def test_built_in_sets_need_no_files(data, name, items, classes):
    dataset = library.read(library.find(name))
    assert (len(dataset.y), len(dataset.classes)) == (items, classes)


@pytest.mark.real_data
@pytest.mark.parametrize(
    "name, nodes, edges, features, split",
    [
        ("NCI1", 122_747, 132_753, 37, (3288, 411, 411)),
        ("NCI109", 122_494, 132_604, 38, (3301, 413, 413)),
        ("PROTEINS", 43_471, 81_044, 3, (891, 111, 111)),
        ("DD", 334_925, 843_046, 89, (942, 118, 118)),
        ("ogbg-molhiv", 1_049_163, 1_129_688, 9, (32_901, 4113, 4113)),
        ("ogbg-molbbbp", 49_068, 52_921, 9, (1631, 204, 204)),
        ("ogbg-molbace", 51_577, 55_768, 9, (1210, 151, 152)),
        ("Cora", 2708, 5278, 1433, (140, 500, 1000)),
        ("PubMed", 19_717, 44_324, 500, (60, 500, 1000)),
        ("Photo", 7650, 119_081, 745, (6120, 765, 765)),
        ("CS", 18_333, 81_894, 6805, (14_667, 1833, 1833)),
        ("ogbl-ddi", 4267, 1_067_911 - 20_000, 4267, (40_000, 235_371, 229_088)),
    ],
)
def test_benchmarks_have_their_published_counts(name, nodes, edges, features, split):
    facts = lg.load(name).statistics()
    assert (facts["nodes"], facts["edges"], facts["features"]) == (nodes, edges, features)
    assert (facts["train"], facts["validation"], facts["test"]) == split


@pytest.mark.real_data
def test_readers_agree_with_pyg(tmp_path):
    from torch_geometric.datasets import Amazon, Planetoid, TUDataset

    for folder in ("Planetoid/CiteSeer", "TUDataset/MUTAG", "npz/Photo"):
        shutil.copytree(DATA / folder / "raw", tmp_path / folder.split("/")[1] / "raw")
    theirs = {
        "CiteSeer": Planetoid(tmp_path, "CiteSeer")[0],
        "Photo": Amazon(tmp_path, "Photo")[0],
        "MUTAG": TUDataset(tmp_path, "MUTAG")._data,
    }
    for name, reference in theirs.items():
        ours = library.read(library.find(name))
        assert torch.equal(ours.graph.raw_features(), reference.x)
        assert torch.equal(ours.y, reference.y)
        if name != "MUTAG":
            assert pair_set(ours.graph.edges) == pair_set(reference.edge_index.T)
    masks = (theirs["CiteSeer"][f"{part}_mask"] for part in ("train", "val", "test"))
    for split, mask in zip(library.read(library.find("CiteSeer")).official, masks, strict=True):
        assert torch.equal(split.anchors, mask.nonzero()[:, 0])
