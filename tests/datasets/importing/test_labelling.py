"""Numbers, several labels, and labels that are not there yet."""

import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import Data

import lightgntk_core as lg
from lightgntk_core.workspace import imported, library
from lightgntk_core.workspace.imports.resolving import resolve
from tests.datasets.importing.samples import file, molecules, network, notes, refused

AT = np.arange(60)


def stored(data, **mapping):
    return library.read(library.find(resolve(data, **mapping)))


def test_a_continuous_label_keeps_its_values(tmp_path):
    table = molecules().drop(columns="label")
    text = table.astype(str)
    text.loc[[0, 1], "pIC50"] = ["NA", f">{table['pIC50'][1]}"]
    task = lg.load(file(tmp_path, text))
    every = task.train + task.valid + task.test
    found = dict(zip(task.names(every.anchors), every.y.tolist(), strict=True))
    assert found == dict(zip(table["id"][1:], table["pIC50"][1:], strict=True))
    assert (task.target.kind, task.metric) == ("numbers", "rmse") and "1 bound" in notes(task)
    assert task.target.centres == pytest.approx((float(task.train.y.mean()),))


def test_a_metric_says_that_whole_numbers_are_no_classes():
    table = molecules().assign(label=AT % 4)
    assert [stored(table, metric=m).kind for m in (None, "mae")] == ["classes", "numbers"]


def test_several_labels_keep_their_gaps_and_their_meaning():
    table = molecules().assign(toxic=np.where(AT % 5, AT % 2, np.nan), mass=AT * 1.5)
    dataset = stored(table, label=["toxic", "label"])
    expected = np.stack([table["toxic"], table["label"] == "active"], 1)
    assert (dataset.kind, dataset.classes) == ("labels", ("toxic", "label"))
    np.testing.assert_array_equal(dataset.y, expected)
    numbers = stored(table, label=["pIC50", "mass"])
    assert (numbers.kind, numbers.metric) == ("numbers", "r2")
    cut = stored(table, label=["pIC50", "mass"], threshold=7)
    np.testing.assert_array_equal(cut.y, table[["pIC50", "mass"]] >= 7)


def test_an_array_with_a_column_for_each_label():
    y = torch.tensor(np.stack([AT % 2, AT % 3 == 0], 1)).float()
    x, edges = torch.tensor(np.sin(np.outer(AT, [1, 2]))), np.stack([AT, np.roll(AT, 1)])
    for data in (Data(x, torch.tensor(edges), y=y), {"edges": edges, "y": y.numpy()}):
        assert torch.equal(stored(data).y, y)


def test_several_labels_may_have_a_file_of_their_own_and_are_no_features():
    tables = network()
    own = pd.DataFrame({"id": tables["nodes"]["id"], "a": np.sin(AT), "b": np.cos(AT)})
    apart = tables | {"nodes": tables["nodes"].drop(columns="label"), "labels": own}
    within = tables | {"nodes": tables["nodes"].merge(own)}
    for data in (apart, within):
        record = imported.record(resolve(data, label=["a", "b"]))
        assert record.labels == {"a": 60, "b": 60} and not {"a", "b"} & {*record.columns}


def test_a_copy_of_a_number_is_no_feature():
    tables = network()
    tables["nodes"] = tables["nodes"].assign(label=np.sin(AT), copy=np.exp(np.sin(AT)))
    refused(tables, "column 'copy' restates")


@pytest.mark.parametrize(
    ("columns", "mapping", "message"),
    [
        ({"label": AT % 3, "b": AT % 2}, {"label": ["label", "b"]}, "has 3 classes, and each"),
        ({"b": AT % 2}, {"label": ["label", "b"], "metric": "accuracy"}, "cannot score several"),
        ({}, {"label": ["label", "pIC50"]}, "'inactive' is not a number"),
        ({}, {"label": "pIC50", "metric": "r2", "threshold": 7}, "a threshold makes classes"),
        ({"label": 2.5}, {"metric": "rmse"}, "has one value in every row"),
        ({"label": AT * 1e40}, {}, "is too large"),
    ],
)
def test_labels_that_do_not_fit_are_refused(columns, mapping, message):
    refused(molecules().assign(**columns), message, **mapping)


@pytest.mark.parametrize("known", [[], [4.5], [4.5, 6.25], ["yes"], ["yes", "no", "no"]])
def test_unlabelled_rows_follow_in_the_users_order(known):
    table = molecules()[::-1][["id", "smiles"]].reset_index(drop=True)
    dataset = stored(table.assign(result=pd.Series(known, dtype=object)))
    assert list(dataset.ids[len(known) :]) == table["id"][len(known) :].tolist()
    assert table["id"][dataset.file_order.positions.tolist()].tolist() == list(dataset.ids)
    assert int((dataset.strata >= 0).sum()) == len(known) if known else dataset.y is None
    with pytest.raises(lg.UserError, match="lightgntk suggest"):
        lg.load(imported.names()[0])


def test_a_set_may_have_no_label_column_or_an_empty_one():
    tables = network()
    tables["nodes"]["label"] = ""
    named = molecules()[["smiles"]].assign(vendor=[f"shop {at}x" for at in AT])
    assert [stored(data).kind for data in (named[["smiles"]], named, tables)] == ["none"] * 3
    assert imported.record(imported.names()[0]).levels == ("node", "edge")


def test_unlabelled_molecules_change_no_split():
    table = molecules()
    extra = pd.DataFrame({"id": ["0", "zz"], "smiles": ["C1CCCCCCC1", "Clc1ccccc1"], "label": ""})
    alone, among = lg.load(table), lg.load(pd.concat([extra, table]))
    assert among.visible.fingerprint == alone.visible.fingerprint
    assert among.names(among.test.anchors) == alone.names(alone.test.anchors)
