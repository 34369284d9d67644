"""Columns that restate the label, and those that only look as if they might."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
from torch_geometric.data import Data

import lightgntk_core as lg
from lightgntk_core.datasets.importing import building, objects
from lightgntk_core.datasets.importing.mapping import Mapping
from lightgntk_core.workspace import imported
from tests.datasets.importing.samples import features, paths, refused, unseen, write
from tests.test_cli import call  # noqa: F401

COUNT = 300
ROW = np.arange(COUNT)
VALUE, NOISE = np.random.default_rng(0).normal(size=(2, COUNT))
TWO, THREE = np.digitize(VALUE, [0.3]), np.digitize(VALUE, [-0.5, 0.5])
GRADE = np.round(2 * VALUE)
RING = np.stack([ROW, np.roll(ROW, 1)])


def ring(label, **columns):
    ids = np.arange(len(label))
    nodes = pd.DataFrame({"id": ids, "label": label, "noise": NOISE[ids]} | columns)
    return {"nodes": nodes, "edges": pd.DataFrame({"source": ids, "target": np.roll(ids, 1)})}


def columns_of(tables, **mapping):
    return building.build(objects.source_of(tables), Mapping(**mapping)).record.columns


RESTATED = {
    "integers": (np.array(list("abc"))[THREE], 7 - 3 * THREE),
    "text": (THREE, np.array(["mid", "low", "top"])[THREE]),
    "text or nothing": (TWO, np.where(TWO, "yes", "")),
    "gaps": (THREE, np.where(ROW % 5, THREE, np.nan)),
    "slips": (TWO, np.where(ROW % 50, TWO, 1 - TWO)),
    "a rare class": (ROW % 30 == 0, (ROW % 30 == 0) * 2.5),
    "unlabelled nodes": (np.where(ROW % 2, TWO, np.nan), TWO),
    "cut in two": (TWO, VALUE),
    "cut in three": (THREE, -np.exp(VALUE)),
    "cut with slips": (TWO, np.where(ROW % 50, VALUE, -VALUE)),
    "cut, then rounded": (VALUE > 0.03, VALUE.round(1)),
    "grades": (GRADE > 0, GRADE),
}


@pytest.mark.parametrize("label, column", RESTATED.values(), ids=RESTATED)
def test_a_restated_label_stops_the_import(label, column):
    refused(ring(label, copy=column), "column 'copy' restates the label 'label'")


def test_a_copy_of_the_thresholded_number_is_found_across_a_gap():
    value = (VALUE + 9 * TWO)[:60]
    refused(ring(value, copy=10**-value), "column 'copy' restates", threshold=5)


def test_every_column_of_a_one_hot_is_named():
    hot = {f"is{label}": label == ROW % 8 for label in range(1, 8)}
    refused(ring(ROW % 8, **hot), f"columns {', '.join(map(repr, hot))} restate the label")


INNOCENT = {
    "clusters": (TWO, TWO + 0.05 * NOISE),
    "clusters that touch": (TWO, TWO + 0.2 * NOISE),
    "a noisy measure": (TWO, VALUE + 0.15 * NOISE),
    "a noisy flag": (TWO, np.where(ROW % 15, TWO, 1 - TWO)),
    "a flag beside a rare class": (ROW % 60 == 0, ROW % 50 == 0),
    "the mark of one class": (THREE, THREE == 1),
    "row numbers": (np.sort(TWO), ROW + 1000),
    "groups": (ROW % 2, np.char.add("g", (ROW % 100).astype(str))),
    "tiny data": (ROW[:12] % 2, ROW[:12] % 2),
}


@pytest.mark.parametrize("label, column", INNOCENT.values(), ids=INNOCENT)
def test_other_columns_are_features(label, column):
    assert columns_of(ring(label, other=column))[-1].startswith("other")


def test_one_of_thousands_of_columns_may_match_by_chance():
    y = (ROW[:40] < 3).astype(int)
    x = np.random.default_rng(0).random((40, 5000)) < 0.07
    x[:, 9] = y
    data = Data(torch.tensor(x).float(), torch.tensor(RING[:, 1:40]), y=torch.tensor(y))
    assert lg.load(data).graph.columns == 5000


def test_a_column_of_x_is_named_and_left_out_of_new_data_too():
    x = torch.tensor(np.stack([NOISE, THREE, NOISE[::-1], THREE], 1)).float()
    data = Data(x, torch.tensor(RING), y=torch.tensor(THREE))
    refused(data, "columns 'x1', 'x3' restate")
    refused(data, "column 'x3' restates", ignore="x1")
    refused(data, "has no column 'x4'", keep="x4")
    task = lg.load(data, ignore="x1", keep="x3")
    assert torch.equal(features(task), x[:, [0, 2, 3]])
    assert torch.equal(unseen(task.name, data).graph.x, task.graph.x)


def test_a_sparse_column_of_an_npz(tmp_path):
    arrays = {"labels": TWO}
    parts = {"adj": (np.ones(COUNT), RING), "attr": np.stack([NOISE, TWO], 1)}
    for name, matrix in parts.items():
        for part in ("data", "indices", "indptr", "shape"):
            arrays[f"{name}_{part}"] = getattr(sp.csr_array(matrix), part)
    np.savez(path := tmp_path / "graph.npz", **arrays)
    refused(path, "column 'x1' restates")
    assert lg.load(path, ignore="x1").graph.x.shape == (COUNT, 1)


def test_a_node_column_that_gives_its_graphs_label():
    tables = paths()
    nodes = tables["nodes"]
    nodes["parity"] = nodes["graph"].str[1:].astype(int) % 2
    refused(tables, "column 'parity' restates")
    nodes["parity"] = (nodes["parity"] + nodes["id"]) % 2
    assert columns_of(tables) == ["size", "parity"]


def test_the_user_ignores_the_column_or_keeps_it(tmp_path, call):  # noqa: F811
    tables = ring(TWO, copy=TWO)
    assert columns_of(tables, ignore="copy") == ["noise"]
    command = f"run --dataset '{write(tmp_path / 'net', tables)}' --method random --seeds 1"
    status, _, err = call(command)
    assert status == 2 and "--keep copy" in " ".join(err.split())
    assert call(f"{command} --keep COPY")[0] == 0
    assert imported.record("net").columns == ["noise", "copy"]
