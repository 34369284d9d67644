"""Files as people publish them are read rightly, or the import asks by naming a setting."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import Data

import lightgntk_core as lg
from lightgntk_core.datasets.importing import building, objects, opening
from lightgntk_core.datasets.importing.mapping import Mapping
from lightgntk_core.datasets.importing.readers.delimited import read_table
from tests.datasets.importing.samples import (
    file,
    labelled,
    molecules,
    network,
    refused,
    sdf,
    write,
)
from tests.datasets.importing.test_round_trip import save
from tests.datasets.test_readers import tu_files
from tests.test_cli import call  # noqa: F401

ROW = np.arange(60)
PAIRS = [(u, (u + step) % 40) for u in range(40) for step in (1, 2, 5)]
RING = {"edge_index": np.stack([ROW, np.roll(ROW, 1)]), "x": np.sin(ROW), "y": ROW % 3}


def source(data, **options):
    if isinstance(data, dict | Data | nx.Graph | pd.DataFrame):
        return objects.source_of(data, Mapping(**options))
    return opening.from_path(data, Mapping(**options)).source()


def draft(data, **options):
    return building.build(source(data, **options), Mapping(**options))


def size(data, **options):
    statistics = draft(data, **options).record.statistics
    return statistics["nodes"], statistics["edges"]


def sides(data, **options):
    return [split.anchors.tolist() for split in draft(data, **options).dataset.official]


def lines(head, line, tail=""):
    return head + "".join(line.format(u, v, at) + "\n" for at, (u, v) in enumerate(PAIRS)) + tail


@pytest.mark.parametrize(
    "text",
    [
        lines("source,target\n", "{},{}.0"),
        lines("Edge ID;start;end\n", "{2};{0};{1}"),
        lines("id,a,b\n", "{2},{0},{1}"),
        lines("# made by hand\n", "{}\t{}", "# end\n"),
        lines("% sym\n", "  {}   {} ", "# end\n"),
        lines("", "{} {} 1"),
        lines("", "{},{},{}"),
        nx.to_pandas_adjacency(nx.Graph(PAIRS))
        .rename(index="n{}".format, columns="n{}".format)
        .to_csv(),
    ],
)
def test_edge_lists(tmp_path, text):
    assert size(file(tmp_path, text)) == (40, 120)


@pytest.mark.parametrize(
    "text, ask, answer, nodes",
    [
        (lines("40 120\n", "{} {}"), "header=True", {"header": True}, 40),
        (lines("0,1\n", "1{:02},1{:02}"), "header=True", {"header": True}, 40),
        (lines("", "e{}\tnear\te{}"), "target='column 3'", {"target": "column 3"}, 40),
        (lines("userId,movieId\n", "{},{}"), "bipartite=True", {"bipartite": True}, 80),
    ],
)
def test_doubtful_edge_lists_ask(tmp_path, text, ask, answer, nodes):
    refused(path := file(tmp_path, text), ask)
    assert size(path, **answer) == (nodes, 120)


def test_a_first_edge_whose_ends_never_recur_is_no_header(tmp_path):
    assert size(file(tmp_path, lines("n77 n78\n", "n{} n{}"))) == (42, 121)


def test_an_ogb_folder_is_many_graphs_with_its_own_split(tmp_path):
    sizes = np.arange(3, 33)
    files = {
        "raw/num-node-list": sizes,
        "raw/num-edge-list": sizes - 1,
        "raw/edge": [(at, at + 1) for count in sizes for at in range(count - 1)],
        "raw/graph-label": sizes % 2,
        "split/scaffold/train": range(22),
        "split/scaffold/valid": range(22, 26),
        "split/scaffold/test": range(26, 30),
    }
    save(tmp_path, {f"{name}.csv.gz": rows for name, rows in files.items()}, header=False)
    assert draft(tmp_path).dataset.graph.sizes.tolist() == sizes.tolist()
    assert size(tmp_path) == (sizes.sum(), sizes.sum() - 30)
    assert sides(tmp_path)[1:] == [[22, 23, 24, 25], [26, 27, 28, 29]]


def test_a_tu_graph_may_have_no_nodes(tmp_path):
    tu_files(tmp_path / "T", "T")
    owner = np.loadtxt(path := tmp_path / "T/T_graph_indicator.txt")
    np.savetxt(path, owner + (owner > 5), "%d")
    np.savetxt(tmp_path / "T/T_graph_labels.txt", np.arange(31) % 2, "%d")
    assert draft(tmp_path / "T").dataset.y.tolist() == [at % 2 for at in range(31) if at != 5]


def test_splits_as_positions_masks_and_one_of_several(tmp_path):
    expected = [ROW[:30].tolist(), ROW[30:45].tolist(), ROW[45:].tolist()]
    tensors = {name: torch.tensor(values) for name, values in RING.items()}
    matrix = torch.sparse_coo_tensor(
        tensors.pop("edge_index"), torch.ones(60), check_invariants=True
    )
    indices = dict(
        zip(("train_idx", "val_idx", "test_idx"), map(torch.tensor, expected), strict=True)
    )
    data = Data(**tensors, **indices, adj_t=matrix)
    assert sides(data) == expected and size(data) == (60, 60)

    masks = dict(zip(("train", "val", "test"), [np.isin(ROW, e) for e in expected], strict=True))
    several = {f"{side}_masks": np.stack([mask[::-1], mask]) for side, mask in masks.items()}
    np.savez(path := tmp_path / "g.npz", **RING, **several)
    assert sides(path, split_number=1) == expected != sides(path)
    refused(path, "up to split_number=1", split_number=2)

    tables = network()
    lists = {side: tables["nodes"].loc[mask, ["id"]] for side, mask in masks.items()}
    assert sides(write(tmp_path / "lists", tables | lists)) == expected
    tables["nodes"] = tables["nodes"].assign(**{f"{s}_mask": mask for s, mask in masks.items()})
    assert sides(write(tmp_path / "dgl", tables)) == expected


def test_molecules_in_three_files(tmp_path):
    table = molecules()
    write(tmp_path / "set", {"Train": table[:44], "val": table[44:52], "test": table[52:]})
    assert [each[0] for each in sides(tmp_path / "set")] == [0, 44, 52]


@pytest.mark.parametrize("role", ["edges", "labels", "features", "split"])
def test_an_unused_file_that_could_be_what_is_missing_stops_the_import(tmp_path, role):
    nodes, edges = network().values()
    nodes = nodes.drop(columns="colour").assign(split=["train"] * 48 + ["test"] * 12)
    tables = {"nodes": nodes, "other": edges}
    if column := {"labels": "label", "features": "score", "split": "split"}.get(role):
        tables = {
            "nodes": nodes.drop(columns=column),
            "edges": edges,
            "other": nodes[["id", column]],
        }
    if role == "labels":
        tables["nodes"] = nodes[["id"]]
    refused(folder := write(tmp_path / "net", tables), f"files={{'{role}': 'other.csv'}}")
    assert draft(folder, files={role: "other.csv"}).record.unused == []
    assert "other.csv" in draft(folder, files={role: "", "features": ""}).record.unused


def test_edges_that_cannot_be_read_stop_the_import(tmp_path):
    folder = write(tmp_path / "net", {"nodes": network()["nodes"]})
    file(folder, b"", "edges.pkl")
    refused(folder, "no source and target columns")
    file(folder, "made by me", "notes.txt")
    refused(folder, "has no edges, and 'edges.pkl' is unused")


def test_a_workbook_may_have_a_sheet_of_notes(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        pd.DataFrame({"made by": ["me"]}).to_excel(book, sheet_name="About", index=False)
        molecules().to_excel(book, sheet_name="Sheet2", index=False)
    assert size(path) == size(molecules()) and "About" in draft(path).record.unused


def test_an_unused_array_stops_the_import_too():
    arrays = {"edge_index": RING["edge_index"], "x": RING["x"], "community": ROW % 3}
    refused(arrays, "files={'labels': 'community'}")
    assert draft(arrays, files={"labels": "community"}).dataset.y.tolist() == (ROW % 3).tolist()
    refused(arrays, "has no file or array 'comunity'", files={"labels": "comunity"})


def test_labels_that_count_from_one_do_not_fit_edges_that_count_from_zero():
    edges = pd.DataFrame(PAIRS, columns=["source", "target"])
    labels = pd.DataFrame({"id": ROW[1:41], "label": ROW[:40] % 2})
    refused({"edges": edges, "labels": labels}, "one counts from 0 and one from 1")


def test_display_names_are_no_label_and_dates_are_no_categories():
    tables = network()
    tables["nodes"] = tables["nodes"][["id"]].assign(
        Label=[f"Stop {at}" for at in ROW],
        opened=[f"2020-01-{at % 9 + 1:02}" for at in ROW],
        seen=pd.to_datetime(ROW % 4, unit="D"),
    )
    refused(tables, "holds names, not classes")
    tables["nodes"]["modularity_class"] = ROW % 3
    record = draft(tables).record
    assert record.mapping["label"] == "modularity_class" and record.columns == []
    assert record.unused == ["Label", "seen"]


def test_graphml_defaults_and_drawings(tmp_path):
    graph = nx.DiGraph(PAIRS)
    nx.set_edge_attributes(graph, 0.5, "weight")
    for node in graph:
        graph.add_node(node, **dict.fromkeys(["x", "y", "size", "r", "g", "b"], node / 7))
        graph.add_node(node, **({"kind": "odd"} if node % 2 else {}))
    text = "\n".join(nx.generate_graphml(graph, named_key_ids=True))
    declared = 'for="node" attr.name="kind" attr.type="string" />'
    text = text.replace(declared, 'for="all" attr.name="kind"><default>even</default></key>')
    record = draft(path := file(tmp_path, text, "g.graphml")).record
    assert record.classes == {"even": 20, "odd": 20} and record.columns == []
    assert source(path).directed and set(source(path).edges.frame["weight"]) == {0.5}


def test_edge_arrays_stay_with_their_edges():
    edges = source(RING | {"edge_weight": ROW / 2, "edge_attr": np.c_[ROW, -ROW]}).edges.frame
    assert edges.iloc[7].tolist() == [7, 6, 3.5, 7, -7]


def test_an_sdf_reads_as_its_table_does(tmp_path):
    table = molecules()
    table.loc[3, "smiles"] = "C(C)(C)(C)(C)C"
    task = lg.load(path := file(tmp_path, sdf(table), "set.sdf"))
    assert task.statistics() == lg.load(table).statistics()
    assert labelled(task) == labelled(lg.load(table))
    refused(file(tmp_path, path.read_text()[:-99], "cut.sdf"), "It may be cut short")


@pytest.mark.parametrize("header", ["#,Structure,Activity", "% inhibition,SMILES,# rings"])
def test_a_header_may_start_as_a_comment_does(header):
    table = read_table("t.csv", f"{header}\n1,CCO,a\n2,CCN,b\n".encode())
    assert table.columns == header.split(",")


def test_a_quoted_cell_keeps_its_line_ends():
    table = read_table("t.csv", b'id,note\r\n1,"a\rb"\r\n2,"c\r\nd"\r\n')
    assert table.text("note").tolist() == ["a\rb", "c\r\nd"]


def test_pubchem_rows_of_types_are_no_molecules(tmp_path):
    table = molecules()[["id", "smiles", "pIC50"]].rename(columns={"id": "PUBCHEM_RESULT_TAG"})
    text = table.to_csv(index=False).replace("\n", "\nRESULT_TYPE,,FLOAT\nRESULT_UNIT,,NONE\n", 1)
    assert draft(file(tmp_path, text), label="pIC50", threshold=7).record.rows == 60


def test_bounds_and_units():
    values = [">10000", "<5", ">10", "20", "2000", "n.d."] * 10
    table = molecules()[["smiles"]].assign(**{"Standard Value": values})
    options = {"label": "Standard Value", "threshold": 1000, "unlabelled": ["n.d.", "?"]}
    assert draft(table, **options).record.classes == {"< 1000": 20, "≥ 1000": 20}
    refused(table.assign(**{"Standard Units": ["nM", "uM"] * 30}), "in several units", **options)


def test_each_interface_names_its_own_setting(tmp_path, call):  # noqa: F811
    path = file(tmp_path, molecules().replace({"id": {"001": "000"}}))
    with pytest.raises(lg.UserError, match="with id=''") as caught:
        lg.load(path)
    assert caught.value.worded("control").endswith("with “Id” set to none.")
    assert call(f"import {path}")[2].endswith("with --column id=''.\n")
    report = call(f"import {path} --column id=")[1]
    assert "molecules 60, atoms" in report and "Label: column 'label'" in report


def test_import_json_follows_the_contract(tmp_path, call):  # noqa: F811
    nodes, edges = network().values()
    folder = write(tmp_path / "net", {"nodes": nodes, "cites": edges.assign(edge_id=ROW)})
    assert json.loads(call(f"import {folder} --file edges=cites.csv --json")[1]) == {
        "name": "net",
        "level": "node",
        "graphs": 1,
        "nodes": 60,
        "edges": 60,
        "features": 3,
        "classes": ["![x](y)", "=1+1", "NA"],
        "split": {"train": 48, "valid": 6, "test": 6},
        "unused": ["edge_id"],
    }


@pytest.mark.parametrize(
    "line",
    [
        "import a.csv --name a --name b",
        "import a.csv --label a --column label=b",
        "import a.csv --file edges=a --file edges=b",
        "import a.csv --scale --no-scale",
        "run --dataset chembl --seed 1 --seed=2",
        "export run --out a.csv --out b.csv",
    ],
)
def test_a_repeated_option_is_refused(call, line):  # noqa: F811
    status, _, err = call(line)
    assert status == 2 and err.endswith("Keep one.\n")
