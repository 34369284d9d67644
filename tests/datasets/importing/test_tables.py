"""Tables as people save them give what clean ones give, or a message that names the cause."""

import gzip
import shutil

import numpy as np
import pandas as pd
import pytest
import torch

import lightgntk_core as lg
from lightgntk_core.datasets.importing.readers.delimited import read_table
from tests.datasets.importing.samples import (
    features,
    file,
    labelled,
    network,
    notes,
    paths,
    refused,
    write,
)
from tests.helpers import pair_set


def test_ids_labels_and_features_stay_as_written(tmp_path):
    tables = network()
    task = lg.load(write(tmp_path / "net", tables))
    nodes = tables["nodes"].set_index("id")
    assert (task.name, task.level, task.ids[1]) == ("net", "node", "007")
    assert {id: label for id, (_, label) in labelled(task).items()} == nodes["label"].to_dict()
    expected = np.c_[nodes["score"], nodes["colour"] == "green", nodes["colour"] == "red"]
    assert np.array_equal(features(task), expected)
    assert pair_set(np.array(task.names(task.graph.edges))) == pair_set(tables["edges"].to_numpy())


@pytest.mark.parametrize("make", [network, paths])
def test_every_container_and_row_order_gives_the_same_task(tmp_path, make):
    clean = lg.load(write(tmp_path / "clean", make()))
    shuffled = {name: table.sample(frac=1, random_state=1) for name, table in make().items()}
    forms = [
        write(tmp_path / "shuffled", shuffled),
        write(tmp_path / "tabs", shuffled, ".tsv", sep="\t"),
        write(tmp_path / "european", shuffled, sep=";", decimal=",", encoding="utf-8-sig"),
        write(tmp_path / "packed", shuffled, ".csv.gz"),
        write(tmp_path / "columnar", shuffled, ".parquet"),
        shutil.make_archive(tmp_path / "zipped", "zip", tmp_path, "shuffled"),
        shuffled,
    ]
    assert {lg.load(form).fingerprint for form in forms} == {clean.fingerprint}
    assert labelled(lg.load(clean.name, split_seed=1)) != labelled(clean)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffID , Size\r\n\r\n007, 1.5\r\n   \r\nb,1234.25\r\n,\r\n",
        "sep=;\nid;size;\n007;1,5;\nb;1.234,25;",
        '# made today\nid,size\r"007","1.5"\rb, "1,234.25"',
        "id\tsize\n007\t15e-1\nb\t1\u00a0234.25\n",
        "#id,size\n007,１.５\nb,1234.25\n",
    ],
)
def test_untidy_text_reads_like_tidy_text(text):
    table = read_table("t.csv", text.encode())
    assert len(table.columns) == 2 and table.text(table.named("id")).tolist() == ["007", "b"]
    assert table.numbers(table.named("size"))[0].tolist() == [1.5, 1234.25]


@pytest.mark.parametrize(
    "text, message",
    [
        ("id,size\n\na,1\nb", "row 4 has 1 cell, but row 1 has 2. The file may be cut short"),
        ('id,size\na,"1\nb,2\n', "row 2: a quote is never closed"),
        ("My export\nid,size\na,1\nb,2\n", "row 2 has 2 cells, but row 1 has 1. Remove any title"),
        ("My export,,\nid,size,b\na,1,2\n", "row 1: some columns have no name"),
        ("Links,\n\nsource,target\na,b\n", "the column names are in row 3"),
        ("id,size,b\na,1,x\nTotal,1,\n", "row 3 holds totals"),
        ("id,size,size\na,1,2\n", "two columns called 'size'"),
        ('id,size\na,"1,234"\n', "row 2, column 'size': '1,234' could have a decimal mark or"),
        ("id;size;b\na;1.234;0,5\n", "row 2, column 'size': '1.234' could have a decimal mark or"),
        ("\n \n", "is empty"),
        ('""\n', "is empty"),
        ("id,size\na,1\nb,\udce9\n", "row 3: the text is not UTF-8"),
    ],
)
def test_ambiguous_or_broken_text_is_refused(text, message):
    with pytest.raises(lg.UserError, match=f"^t.csv.*{message}"):
        read_table("t.csv", text.encode(errors="surrogateescape")).numbers("size")


def test_gaps_and_untidy_edges_are_handled_and_reported(tmp_path):
    tables = network()
    nodes = tables["nodes"].assign(title=[f"paper {at}" for at in range(60)], blank="")
    nodes.loc[:5, "label"], nodes.loc[6, "label"] = "", "rare"
    nodes.loc[7, ["score", "colour"]] = None
    nodes.loc[60] = ["999", "NA", 0.0, "red", "alone", ""]
    extra = pd.DataFrame(
        [("000", "000"), ("000", "399"), ("399", "000")], columns=["source", "target"]
    )
    task = lg.load(
        write(tmp_path / "net", {"nodes": nodes, "edges": pd.concat([tables["edges"], extra])})
    )
    assert (task.graph.nodes, len(task.graph.edges), len(labelled(task))) == (61, 60, 55)
    assert features(task)[7].tolist() == [nodes["score"].median(), 0, 0]
    assert labelled(task)["042"] == ("train", "rare") and task.metric == "balanced-accuracy"
    for fact in (
        "1 self-loop",
        "1 repeated edge",
        "59 edges listed one way",
        "1 isolated node",
        "'rare'",
        "6 unlabelled nodes",
        "1 missing number",
        "(empty): 'blank'",
        "categories): 'title'",
    ):
        assert fact in notes(task)
    assert len(lg.distill(task, per_class=2, pretrain_steps=2)) == 7


def test_slips_in_spelling_and_accountants_negatives_are_read_as_meant():
    tables = network()
    tables["nodes"]["label"] = ["cat", "dog", "eel"] * 20
    clean = lg.load(tables)
    tables["nodes"] = tables["nodes"].astype(str)
    tables["nodes"].loc[0, ["label", "colour", "score"]] = "CAT", "red.", "(1.5)"
    tables["nodes"].loc[1, ["label", "score"]] = "ｄｏｇ", "0.484375-"
    task = lg.load(tables, name="slips")
    assert task.fingerprint == clean.fingerprint and "'CAT' as 'cat'" in notes(task)
    tables["nodes"]["label"] = ["cat", "Cat", "eel"] * 20
    assert len(lg.load(tables).classes) == 3


def test_columns_can_be_mapped(tmp_path):
    tables = network()
    tables["nodes"].columns = ["key", "topic", "score", "colour"]
    tables["nodes"]["zone"] = np.arange(60) % 4
    tables["edges"].columns = ["cites", "cited"]
    folder = write(tmp_path / "net", tables)
    refused(folder, "several columns that could be the label: 'topic', 'score', 'colour', 'zone'")
    refused(folder, "no column 'topik'. Did you mean 'topic'?", label="topik")
    refused(folder, "Unknown import option 'labl'", labl="topic")
    task = lg.load(folder, label="TOPIC", ignore="score", categorical=["zone"], unlabelled="NA")
    assert task.classes == ("![x](y)", "=1+1") and task.graph.x.shape == (60, 6)
    assert lg.load(folder, label="").level == "edge"


def test_a_split_column_is_kept_and_completed():
    tables = network()
    tables["nodes"]["Split"] = ["Train"] * 45 + ["test"] * 12 + [""] * 3
    first, second = (lg.load(tables, split_seed=seed) for seed in (0, 1))
    assert first.test.anchors.tolist() == second.test.anchors.tolist() == list(range(45, 57))
    assert sorted((first.train + first.valid).anchors.tolist()) == list(range(45))
    assert first.valid.anchors.tolist() != second.valid.anchors.tolist()
    tables["nodes"].loc[3, "Split"] = "tset"
    refused(tables, "row 4, column 'Split': 'tset' is not train, valid or test")


@pytest.mark.parametrize(
    "table, row, column, value, message",
    [
        (
            "edges",
            4,
            "target",
            "7",
            "edges.csv, row 6, column 'target': '7' is not a node in nodes",
        ),
        ("nodes", 4, "id", "007", "nodes.csv, row 6, column 'id': '007' is the id of an earlier"),
        ("nodes", 4, "id", "", "nodes.csv, row 6, column 'id': an empty cell is no id"),
        ("nodes", 4, "score", "about 2", "row 6, column 'score': 'about 2' is not a finite number"),
        ("nodes", 4, "score", "inf", "row 6, column 'score': 'inf' is not a finite number"),
        ("nodes", slice(None), "label", "a", "column 'label' has only the class 'a'"),
    ],
)
def test_refusals_name_the_cell(tmp_path, table, row, column, value, message):
    tables = {name: each.astype(str) for name, each in network().items()}
    tables[table].loc[row, column] = value
    refused(write(tmp_path / "net", tables), message)


def test_many_graphs_with_ids_of_their_own():
    tables = paths()
    tables["graphs"].loc[30] = ["empty", "odd"]
    tables["graphs"].loc[0, "label"] = ""
    task = lg.load(tables)
    assert task.level == "graph" and task.graph.sizes.tolist() == [*range(4, 33), 3]
    assert len(task.graph.edges) == task.graph.nodes - 30
    assert "Kept 1 unlabelled graph" in notes(task) and "(no nodes): row 31" in notes(task)
    tables["nodes"].loc[2, "graph"] = "g99"
    refused(tables, "row 3, column 'graph': 'g99' is not a graph in")


def test_a_graphs_label_on_its_nodes_is_no_feature():
    tables = paths()
    nodes = tables["nodes"].merge(tables["graphs"])
    expected = lg.load(tables).fingerprint
    assert lg.load(tables | {"nodes": nodes}).fingerprint == expected
    assert lg.load({"nodes": nodes, "edges": tables["edges"]}).fingerprint == expected


def test_an_edge_cannot_join_two_graphs():
    tables = network()
    tables["nodes"]["graph"] = np.arange(60) // 6
    tables["graphs"] = pd.DataFrame({"graph": range(10), "label": [0, 1] * 5})
    refused(tables, "row 1, column 'target': '399' is in another graph")


def test_identical_graphs_stay_in_one_split():
    tables = paths()
    twice = {n: pd.concat([t, t.assign(graph=t["graph"] + "b")]) for n, t in tables.items()}
    for seed in range(3):
        sides = labelled(task := lg.load(twice, split_seed=seed))
        assert all(sides[name] == sides[f"{name}b"] for name in tables["graphs"]["graph"])
    assert "60 rows with duplicate structures" in notes(task)


@pytest.mark.parametrize(
    "head, line",
    [
        ("", "{} {}"),
        ("# Nodes: 40\n", "{}\t{}"),
        ("Src,Dst,weight\n", "{},{},0.5"),
        ("a;b\n", "{};{}"),
    ],
)
@pytest.mark.parametrize("name", [str, "user{}".format])
def test_a_bare_edge_list_is_a_link_task(tmp_path, head, line, name):
    pairs = [(name(u), name((u + step) % 40)) for u in range(40) for step in (1, 2, 5)]
    text = head + "\n".join(line.format(*pair) for pair in pairs)
    task = lg.load(file(tmp_path, gzip.compress(text.encode()), "links.txt.gz"))
    held = [split.anchors[split.y == 1] for split in (task.train, task.valid, task.test)]
    found = np.array(task.names(torch.cat([task.graph.edges, *held])))
    assert (task.name, task.level, task.metric) == ("links", "edge", "roc-auc")
    assert len(found) == 120 and pair_set(found) == pair_set(np.array(pairs))


def test_pairs_labelled_as_unlinked_are_no_edges():
    edges = pd.DataFrame(
        {"source": range(60), "target": range(1, 61), "label": [1] * 40 + [0] * 20}
    )
    assert "Left out 20 pairs" in notes(lg.load(edges))


def test_a_table_of_nodes_alone_points_to_the_folder(tmp_path):
    refused(write(tmp_path / "net", network()) / "nodes.csv", "give the folder or zip")


def test_wild_scales_do_not_wreck_training():
    tables, noise = network(300), np.random.default_rng(0).normal(size=(300, 2))
    tables["nodes"]["score"] = np.arange(300) % 3 * 1e-3 + 1e-4 * noise[:, 0]
    tables["nodes"]["income"] = (5e4 + 1e4 * noise[:, 1]).round()
    scores = {}
    for scale in (True, False):
        task = lg.load(tables, scale=scale)
        picks = lg.distill(task, "random", per_class=5, evaluator="sgc")
        scores[scale] = lg.evaluate(task, picks).score
        original = tables["nodes"].set_index("id").loc[list(task.ids), ["score", "income"]]
        assert np.array_equal(features(task)[:, [0, 3]], original.astype(np.float32))
    assert scores[True] > 85 and scores[False] < 60


@pytest.mark.real_data
def test_cora_as_shuffled_tables_scores_as_cora(tmp_path):
    cora, generator = lg.load("Cora"), np.random.default_rng(0)
    ids = np.array([f"paper {number:05}" for number in generator.permutation(2708) * 3])
    nodes = pd.DataFrame(cora.graph.x.to_dense().numpy().astype(int)).add_prefix("word ")
    known = pd.DataFrame.from_dict(labelled(cora), "index", columns=["split", "label"])
    tables = {
        "nodes": nodes.join(known).join(pd.Series(ids, name="id")).sample(frac=1, random_state=0),
        "edges": pd.DataFrame(
            generator.permutation(ids[cora.graph.edges]), columns=["source", "target"]
        ),
    }
    own = lg.load(write(tmp_path / "Cora", tables))
    place = torch.tensor(pd.Index(own.ids).get_indexer(ids))
    assert (own.name, own.metric) == ("my-Cora", "accuracy")
    assert labelled(own) == {ids[at]: facts for at, facts in labelled(cora).items()}
    assert torch.equal(own.graph.x[place].to_dense(), cora.graph.x.to_dense())
    assert pair_set(own.graph.edges) == pair_set(place[cora.graph.edges])
    ours, theirs = (lg.run(lg.Spec(dataset=task.name)).mean for task in (own, cora))
    assert ours == pytest.approx(theirs, abs=2) and ours > 75
