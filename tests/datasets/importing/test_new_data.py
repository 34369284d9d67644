"""Files that refer to a dataset: new items to score, and embeddings."""

import numpy as np
import pandas as pd
import pytest
import torch

import lightgntk_core as lg
from lightgntk_core.datasets.importing.embeddings import read_embeddings
from lightgntk_core.workspace.imports.smiles import smiles_of
from tests.datasets.importing.samples import file, molecules, network, paths, unseen, write
from tests.datasets.test_readers import tu_files


def same(first, second):
    return torch.equal(first.x.to_dense(), second.x.to_dense()) and torch.equal(
        first.edges, second.edges
    )


@pytest.mark.parametrize("text", ["SMILES\n{}\nnot one\n{}\n", "{} a\nnot b\n{} c\n"])
def test_new_molecules_are_encoded_as_the_dataset_is(tmp_path, text):
    smiles = smiles_of("chembl")
    path = file(tmp_path, text.format(smiles[7], smiles[2]), "new.smi")
    expected = lg.load("chembl").graph.take(torch.tensor([7, 2]))
    new = unseen("chembl", path)
    assert same(new.graph, expected) and new.ids == [0, 2]
    assert [(each["id"], each["reason"]) for each in new.skipped] == [(1, "not a SMILES")]
    with pytest.raises(lg.UserError, match="was not made from SMILES"):
        unseen("motifs-100", path)


def test_new_nodes_get_the_datasets_categories_fills_and_scales(tmp_path):
    tables = network()
    tables["nodes"]["score"] *= 1000
    task = lg.load(tables)
    nodes = tables["nodes"].loc[[9, 3, 5], ["colour", "score", "id"]]
    nodes.loc[5, ["colour", "score"]] = "blue", None
    new = unseen(task.name, file(tmp_path, nodes))
    assert new.ids == ["063", "021", "035"] and torch.equal(new.graph.x[:2], task.graph.x[[9, 3]])
    assert new.graph.x[2].tolist() == pytest.approx([float(task.graph.x[:, 0].quantile(0.5)), 0, 0])
    assert "'blue'" in " ".join(new.notes)
    with pytest.raises(lg.UserError, match="has no column 'score'"):
        unseen(task.name, nodes.drop(columns="score"))


def test_new_graphs_need_no_labels(tmp_path):
    task, tables = lg.load(paths()), paths(5)
    del tables["graphs"]
    new = unseen(task.name, write(tmp_path / "new", tables))
    assert new.ids == list(task.ids[:5]) and same(new.graph, task.graph.take(slice(0, 5)))


def test_new_tu_graphs_use_the_benchmarks_node_labels(data, tmp_path):
    tu_files(data / "TUDataset/Toy", node_labels=[3, 5, 8] * 30)
    tu_files(tmp_path / "new", "New", node_labels=[5] * 90)
    (tmp_path / "new/New_graph_labels.txt").unlink()
    new = unseen("Toy", tmp_path / "new")
    assert new.ids == list(range(30))
    assert (new.graph.x.to_dense() == lg.load("Toy").graph.x.to_dense()[1]).all()


def test_embeddings_follow_the_ids_or_the_files_order(tmp_path):
    table = molecules().sample(frac=1, random_state=0).reset_index(drop=True)
    table.loc[4, "smiles"] = "?"
    task = lg.load(table)
    matrix = np.c_[table["id"].astype(float), table["pIC50"]]
    named = pd.DataFrame(matrix, table["id"]).add_prefix("e")[::-1]
    np.save(tmp_path / "all.npy", matrix)
    np.savez(tmp_path / "kept.npz", np.delete(matrix, 4, 0))
    np.savez(tmp_path / "named.npz", z=named, ids=named.index.to_numpy(str))
    np.savetxt(tmp_path / "bare.tsv", matrix, delimiter="\t")
    pd.DataFrame(matrix).to_csv(tmp_path / "numbered.csv", index=False)
    pd.DataFrame(matrix).to_csv(tmp_path / "indexed.csv")
    named.to_csv(tmp_path / "named.csv")
    pd.DataFrame({"id": table["id"], "vector": list(matrix)}).to_parquet(tmp_path / "lists.parquet")
    for given in (*tmp_path.glob("*.*"), named, torch.tensor(matrix)):
        assert read_embeddings(task, given)[:, 0].tolist() == list(map(float, task.ids)), given


def test_numeric_ids_are_not_mistaken_for_a_feature_or_for_row_numbers():
    ids = np.random.default_rng(0).permutation(60)
    task = lg.load(molecules().assign(id=ids))
    table = pd.DataFrame({"e": ids[::-1] / 2}, ids[::-1])
    for text in (table.to_csv(), table.to_csv(header=False), table.to_csv(index_label="code")):
        assert read_embeddings(task, ("e.csv", text.encode())).tolist() == [
            [n / 2] for n in range(60)
        ]
    with pytest.raises(lg.UserError, match="could hold ids or row numbers"):
        read_embeddings(task, ("e.csv", table.sort_index().to_csv().encode()))


@pytest.mark.parametrize(
    "given, message",
    [
        (np.ones((99, 2)), "has 99 rows, but blocks-100 has 100 nodes"),
        (np.ones(100), "must be a matrix"),
        (np.full((100, 2), np.nan), "the row of id '0'"),
        (("e.csv", b"id,a\n0,1\n"), "no row for the id '1', '2'"),
        (("e.csv", b"id,a\n0,1\n0,2\n"), "repeats the id '0'"),
        (("e.csv", b"id,a\n0,1\n1,x\n"), "row 3, column 'a': 'x' is not a number"),
        (("e.npy", b"\x80\x04."), "Could not read e.npy"),
    ],
)
def test_bad_embeddings_are_refused(given, message):
    with pytest.raises(lg.UserError, match=message):
        read_embeddings(lg.load("blocks-100"), given)
