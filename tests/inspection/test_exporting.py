import json
import re
import zipfile

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch

import lightgntk_core as lg
from lightgntk_core.inspection.coverage import Coverage
from lightgntk_core.inspection.exporting import described
from lightgntk_core.inspection.run_embeddings import RunEmbeddings
from lightgntk_core.methods.selection import committee
from lightgntk_core.workspace import imported
from lightgntk_core.workspace.runs import Run

SMILES = {f"<i>{n}{end}": "C" * n + end for n in range(1, 16) for end in "ON"}
QUICK = {"evaluator": "prototype", "pretrain_steps": 1}


@pytest.fixture
def task():
    labels = [f"<script>{smiles[-1]}" for smiles in SMILES.values()]
    return lg.load(pd.DataFrame({"id": [*SMILES], "smiles": [*SMILES.values()], "label": labels}))


def test_every_format_carries_smiles_worth_and_splits(task, tmp_path):
    result = lg.run(lg.Spec(dataset=task.name, per_class=3, **QUICK))
    ids, run = result.seeds[0].selected, Run.find(result.run)
    smiles = [SMILES[id] for id in ids]
    assert [graph.smiles for graph in lg.distill(task, per_class=3).to_pyg()] == smiles
    for suffix in ("csv", "npz", "pt", "zip", "graphml"):
        lg.export(result, tmp_path / f"set.{suffix}", splits=True)
    subject = RunEmbeddings.of(run, 0)
    page, rows = Coverage(subject, subject.distilled), pd.read_csv(tmp_path / "set.csv")
    assert np.allclose(rows["lightgntk_worth"].cumsum(), subject.distilled.trace["merit"])
    assert rows["lightgntk_stands_for"].tolist() == page.stands_for.tolist()

    arrays, stored = np.load(tmp_path / "set.npz"), torch.load(tmp_path / "set.pt")
    archive = zipfile.ZipFile(tmp_path / "set.zip")
    groups = [each.tolist() for each in np.split(arrays["stands_for"], arrays["stands_for_ptr"])]
    assert groups[1:-1] == stored["stands_for"]
    assert all(id in group for id, group in zip(ids, stored["stands_for"], strict=True))
    assert sorted(arrays["stands_for"]) == sorted(task.names(task.train.anchors))
    test = task.names(task.test.anchors)
    for facts in (arrays, stored, json.loads(archive.read("about.json"))):
        assert list(facts["smiles"]) == smiles and list(facts["test_ids"]) == test
    assert pd.read_csv(tmp_path / "set-splits.csv").query("split == 'test'")["id"].tolist() == test
    assert pd.read_csv(archive.open("graphs.csv"))["smiles"].tolist() == smiles
    nodes = nx.read_graphml(tmp_path / "set.graphml").nodes.values()
    assert {node["lightgntk_smiles"] for node in nodes} == set(smiles)

    for suffix in ("csv", "npz", "pt"):
        assert lg.evaluate(task, tmp_path / f"set.{suffix}", **QUICK).score == result.mean
    for suffix in ("csv", "npz", "zip", "graphml"):
        again = lg.load(tmp_path / f"set.{suffix}", in_memory=True)
        assert set(again.ids) == set(ids) and again.classes == task.classes
        assert not any("lightgntk" in name for name in again.graph.schema.names)


def test_a_committees_worth_starts_afresh_in_each_round(task, monkeypatch):
    monkeypatch.setattr(committee, "ROUND_PICKS", 4)
    made = described(Run.find(lg.run(lg.Spec(dataset=task.name, per_class=3, **QUICK)).run))
    worth = torch.tensor(made.extras["worth"]).view(2, 3)
    assert torch.allclose(worth.cumsum(1).flatten(), made.trace["merit"], atol=1e-6)


def test_the_report_stands_alone_and_outlives_its_dataset(task, tmp_path):
    result = lg.run(lg.Spec(dataset=task.name, per_class=3, **QUICK))
    lg.run(lg.Spec(dataset=task.name, method="random", per_class=3, **QUICK))
    text = lg.export(result, tmp_path / "report.html")[0].read_text("utf-8")
    assert text.count("<figure>") == 6 and "<polyline" in text and "random with prototype" in text
    assert "&lt;script&gt;O" in text and result.spec.command() in text
    assert not re.search(r"<script|<i>|https?:|src=|href=|url\(", text)
    with pytest.raises(lg.UserError, match="already exists"):
        lg.export(result, tmp_path / "report.html")
    imported.delete(task.name)
    assert "&lt;i&gt;" in lg.export(result, tmp_path / "later.html")[0].read_text("utf-8")
    with pytest.raises(lg.UserError):
        lg.export(result, tmp_path / "set.npz", splits=True)
