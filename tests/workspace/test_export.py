import io
import json
import zipfile
from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch

import lightgntk_core as lg
from lightgntk_core.cli import main
from lightgntk_core.datasets.importing.readers.delimited import read_table
from lightgntk_core.workspace import imported
from lightgntk_core.workspace.export import formats
from lightgntk_core.workspace.export.formats import FORMATS, to_npz
from tests.datasets.importing import samples
from tests.helpers import pair_set, random_graph, task_at
from tests.test_docs import examples


def exported(distilled):
    return dict(np.load(io.BytesIO(to_npz(distilled)), allow_pickle=False))


def test_molecules_keep_their_ids_bonds_and_original_features():
    import rdkit

    from lightgntk_core.datasets.ogb_offline import smiles2graph

    distilled = lg.distill(lg.load("chembl"), "random", per_class=2)
    arrays, graphs = exported(distilled), distilled.to_pyg()
    source = Path(rdkit.__file__).parent / "Contrib/FreeWilson/data/CHEMBL2321810.smi"
    smiles = pd.read_csv(source, sep=" ", header=None, index_col=1)[0]
    assert "category codes" in str(arrays["encoding"]) and len(graphs) == 4
    for index, name in enumerate(arrays["ids"]):
        molecule = smiles2graph(smiles[int(name)])
        assert np.array_equal(
            arrays["x"][slice(*arrays["ptr"][index : index + 2])], molecule["node_feat"]
        )
        assert pair_set(graphs[index].edge_index.T) == pair_set(molecule["edge_index"].T)
        assert graphs[index].validate() and graphs[index].y == arrays["y"][index]


@pytest.mark.parametrize("level", ["node", "edge"])
def test_anchors_locate_the_selected_items(level):
    task = task_at(level)
    arrays = exported(lg.distill(task, "random", size=5))
    assert np.array_equal(arrays["x"][arrays["anchor"]], task.graph.x[arrays["ids"]])
    assert arrays["edge_index"].max() < len(arrays["x"])


def test_synthetic_sets_carry_weights_and_soft_labels():
    distilled = lg.distill(task_at("node"), "sntk", size=4, steps=2, variant="xa")
    arrays = exported(distilled)
    assert arrays["edge_index"].shape == (2, 12) and arrays["edge_weight"].shape == (12,)
    assert arrays["y"].shape == (4, 5) and "ids" not in arrays
    assert distilled.to_pyg().validate()


def wild_network():
    tables = samples.network()
    tables["nodes"]["=year"] = 1990 + np.arange(60) / 4
    tables["nodes"].loc[:3, "id"] = ids = ["=A1", "'quoted", "-5", '@a,"b"']
    tables["edges"] = tables["edges"].replace(["000", "007", "014", "021"], ids)
    return tables


def made(kind):
    """A distilled set of each kind. The last two stand for what any synthesiser may return."""
    if kind in ("node", "edge", "graph", "molecules"):
        data = {"graph": samples.paths, "molecules": samples.molecules}.get(kind, wild_network)()
        return lg.distill(lg.load(data, kind if kind == "edge" else None), "random", per_class=4)
    if kind == "synthetic nodes":
        return lg.distill(lg.load(wild_network()), "sntk", size=6, steps=1, variant="xa")
    level = "graph" if kind == "synthetic graphs" else "edge"
    origin = lg.distill(task_at(level), "random", per_class=1).origin
    y = torch.rand(3, len(origin["classes"])).softmax(1)
    if level == "graph":
        return lg.Synthetic(y=y, graph=random_graph([4, 1, 3]), origin=origin)
    anchors, overlap = torch.arange(6).view(3, 2), torch.rand(3, 9)
    return lg.Synthetic(
        y=y, graph=random_graph([6]), anchors=anchors, origin=origin, overlap=overlap
    )


def from_tables(tables, facts):
    """x, the edges with their weights, and the items' rows, from tables of text."""
    nodes = tables["nodes"]
    place = {id: at for at, id in enumerate(nodes["id"])}
    edges = {
        frozenset((place[edge["source"]], place[edge["target"]])): np.float32(edge.get("weight", 1))
        for edge in tables["edges"].to_dict("records")
    }
    items = tables.get("graphs", tables.get("pairs"))
    items = nodes[nodes["label"] != ""] if items is None else items
    return nodes[facts["columns"]].to_numpy(np.float32), edges, items, place


def read_zip(data):
    archive = zipfile.ZipFile(io.BytesIO(data))
    names = [name for name in archive.namelist() if name.endswith(".csv")]
    tables = {name[:-4]: read_table(name, archive.read(name)).frame for name in names}
    return tables, json.loads(archive.read("about.json"))


def read_graphml(data):
    graph = nx.read_graphml(io.BytesIO(data))
    facts = graph.graph | {"columns": json.loads(graph.graph["columns"])}
    rows = [facts["node_default"] | {"id": id} | given for id, given in graph.nodes(data=True)]
    tables = {
        "nodes": pd.DataFrame(rows).fillna({"label": ""}),
        "edges": nx.to_pandas_edgelist(graph),
    }
    if "pairs" in facts:
        tables["pairs"] = pd.DataFrame(json.loads(facts["pairs"]))
    elif "graph" in tables["nodes"]:
        tables["graphs"] = tables["nodes"].drop_duplicates("graph")
    return tables, facts


KINDS = [
    "node",
    "edge",
    "graph",
    "molecules",
    "synthetic nodes",
    "synthetic graphs",
    "synthetic pairs",
]


@pytest.mark.parametrize("kind", KINDS)
def test_every_format_reads_back_equal_with_its_spec(kind):
    distilled = made(kind)
    files = {suffix: form.write(distilled) for suffix, form in FORMATS.items()}
    arrays, classes = exported(distilled), np.array(distilled.origin["classes"])
    y, anchor = arrays["y"], arrays.get("anchor")
    labels = classes[y if y.ndim == 1 else y.argmax(1)]
    assert np.array_equal(y, distilled.y) and lg.Spec(**json.loads(str(arrays["spec"]))).seed == 0

    stored = torch.load(io.BytesIO(files[".pt"]), weights_only=True)
    assert np.array_equal(torch.cat([graph["x"] for graph in stored["graphs"]]), arrays["x"])
    assert np.array_equal(torch.cat([graph["y"] for graph in stored["graphs"]]), y)
    assert sum(g["edge_index"].shape[1] for g in stored["graphs"]) == arrays["edge_index"].shape[1]
    assert stored["spec"] == arrays["spec"] and stored.get("ids") == distilled.ids

    weights = arrays.get("edge_weight", np.ones(arrays["edge_index"].shape[1]))
    links = dict(zip(map(frozenset, arrays["edge_index"].T.tolist()), weights, strict=True))
    for tables, facts in (read_zip(files[".zip"]), read_graphml(files[".graphml"])):
        x, edges, items, place = from_tables(tables, facts)
        assert np.array_equal(x, arrays["x"]) and edges == pytest.approx(links)
        assert facts["spec"] == arrays["spec"]
        if anchor is None:
            sizes = tables["nodes"].groupby("graph", sort=False).size()
            assert sizes.tolist() == np.diff(arrays["ptr"]).tolist()
        elif anchor.ndim == 2:
            assert items[["source", "target"]].map(place.get).to_numpy().tolist() == anchor.tolist()
        else:
            items = items.set_index("id", drop=False).loc[np.array(list(place))[anchor]]
        assert items["label"].tolist() == labels.tolist()
        if distilled.ids:
            ids = (
                items[["source", "target"]]
                if kind == "edge"
                else items.get("graph", items.get("id"))
            )
            assert ids.to_numpy().tolist() == distilled.ids
        if y.ndim == 2:
            assert np.allclose(items.filter(like="lightgntk_share_").astype(float), y)

    rows = read_table("set.csv", files[".csv"]).frame
    assert rows["lightgntk_spec"].iloc[0] == arrays["spec"]
    if kind == "synthetic pairs":
        assert np.array_equal(rows.filter(like="overlap").astype(np.float32), distilled.overlap)
        assert np.array_equal(
            rows.filter(like="target_x").astype(np.float32), arrays["x"][anchor[:, 1]]
        )
    elif kind.startswith("synthetic"):
        assert np.array_equal(rows[arrays["columns"]].astype(np.float32), arrays["x"])
        later = enumerate(map(json.loads, rows["lightgntk_edges"]))
        edges = {frozenset((u, int(v))): weight for u, row in later for v, weight in row.items()}
        assert edges == pytest.approx(links)
        rows = rows.drop_duplicates("graph" if anchor is None else "id")
    assert rows["label"].tolist() == labels.tolist()


@pytest.mark.parametrize("suffix", [".npz", ".graphml", ".zip"])
@pytest.mark.parametrize("kind", ["node", "graph"])
def test_an_export_imports_as_the_same_items(tmp_path, kind, suffix):
    distilled = made(kind)
    task = lg.load(samples.file(tmp_path, FORMATS[suffix].write(distilled), f"picks{suffix}"))
    labels = [distilled.origin["classes"][y] for y in distilled.y]
    found = {id: label for id, (_, label) in samples.labelled(task).items()}
    assert found == dict(zip(distilled.ids, labels, strict=True))
    again = exported(
        replace(distilled, graph=task.graph, origin=distilled.origin | {"encoding": task.encoding})
    )
    assert sorted(again["x"].tolist()) == sorted(exported(distilled)["x"].tolist())
    assert len(task.graph.edges) == len(distilled.graph.edges)


def test_picks_are_the_users_rows_and_no_cell_is_a_formula(tmp_path):
    folder = samples.write(tmp_path / "net", wild_network())
    own = read_table("nodes.csv", (folder / "nodes.csv").read_bytes()).frame.set_index(
        "id", drop=False
    )
    task = lg.load(folder)
    (folder / "nodes.csv").unlink()
    distilled = lg.distill(task, "whole")
    data = formats.to_csv(distilled)
    rows = read_table("picks.csv", data).frame.drop(columns="lightgntk_spec")
    assert rows.to_dict("list") == own.loc[distilled.ids].to_dict("list")
    cells = pd.read_csv(io.BytesIO(data), header=None, dtype=str, na_filter=False).stack()
    assert "'=1+1" in set(cells) and cells[cells.str.match("[-=+@]")].astype(float).lt(0).all()

    arrays = exported(distilled)
    assert arrays["x"][arrays["anchor"], 3].tolist() == list(map(float, rows["=year"]))
    assert "Scaled" in task.encoding and "Scaled" not in str(arrays["encoding"])
    imported.delete(task.name)
    assert read_table("picks.csv", formats.to_csv(distilled)).text("id").tolist() == distilled.ids
    assert np.array_equal(exported(distilled)["x"], arrays["x"])


def test_a_benchmarks_picks_come_with_their_smiles():
    distilled = lg.distill(lg.load("chembl"), "random", per_class=5)
    again = lg.load(pd.read_csv(io.BytesIO(formats.to_csv(distilled)), dtype=str))
    order = torch.tensor([again.ids.index(id) for id in distilled.ids])
    assert torch.equal(again.graph.take(order).raw_features(), distilled.graph.raw_features())


@pytest.mark.real_data
@pytest.mark.slow
def test_documented_example_trains_a_stock_gcn_to_our_score(tmp_path, monkeypatch):
    import shutil

    from tests.conftest import DATA

    _, example = examples("export.md")
    monkeypatch.chdir(tmp_path)
    shutil.copytree(DATA / "Planetoid/Cora/raw", "Planetoid/Cora/raw")
    result = lg.run(lg.Spec(dataset="Cora", method="sntk-guided", size=70, seeds=3))
    scores = []
    for seed in range(3):
        with pytest.raises(SystemExit, match="0"):
            main(["export", result.run, "--out", "cora-70.npz", "--seed", str(seed), "--force"])
        torch.manual_seed(seed)
        exec(example, scope := {})
        scores.append(100 * scope["test"])
    assert np.mean(scores) == pytest.approx(result.mean, abs=1)
