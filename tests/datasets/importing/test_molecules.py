import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from rdkit import Chem
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

import lightgntk_core as lg
from lightgntk_core.workspace import imported
from lightgntk_core.workspace.imports.resolving import resolve
from lightgntk_core.workspace.imports.smiles import smiles_of
from tests.conftest import DATA
from tests.datasets.importing.samples import file, labelled, molecules, notes, refused


def sides_by(task, key):
    """For each value of `key(smiles)`, the splits that hold it."""
    smiles, found = smiles_of(task.name), {}
    for side, split in enumerate((task.train, task.valid, task.test)):
        for at in split.anchors.tolist():
            found.setdefault(key(smiles[at]), set()).add(side)
    return found


@pytest.mark.parametrize("columns", [["id", "smiles", "label"], ["smiles", "label"]])
def test_the_split_is_by_scaffold_and_ignores_row_order(columns):
    table = molecules()[columns]
    task, shuffled = lg.load(table), lg.load(table.sample(frac=1, random_state=0))
    assert task.visible.fingerprint == shuffled.visible.fingerprint
    assert task.classes == ("inactive", "active")
    assert {len(sides) for sides in sides_by(task, MurckoScaffoldSmiles).values()} == {1}
    by_id = table.set_index("id") if "id" in table else table
    assert by_id.loc[list(task.ids), "smiles"].tolist() == smiles_of(task.name)
    assert labelled(lg.load(task.name, split_seed=1)) != labelled(task)


def test_a_series_of_one_scaffold_still_splits():
    smiles = [f"{'C' * length}{end}c1ccccc1" for length in range(1, 16) for end in "ON"]
    task = lg.load(pd.DataFrame({"structure": smiles * 2, "ether": [1, 0] * 30}))
    assert "too few scaffolds" in notes(task)
    assert {len(sides) for sides in sides_by(task, Chem.CanonSmiles).values()} == {1}


def test_duplicates_are_reported_and_leave_the_users_test_split():
    table = molecules().assign(split=["train"] * 40 + ["valid"] * 8 + ["test"] * 12)
    table.loc[60] = ["copy", "c1ccc(CC)cc1", 9.0, "active", "test"]
    table.loc[61] = ["left", "C[C@H](N)c1ccccc1", 9.0, "active", "train"]
    table.loc[62] = ["right", "C[C@@H](N)c1ccccc1", 9.0, "active", "test"]
    task = lg.load(table)
    assert labelled(task)["copy"][0] == "train" and labelled(task)["right"][0] == "test"
    assert "2 rows of duplicates with conflicting labels: 1, 61." in notes(task)
    assert imported.remarks(imported.root() / task.name)[1] == {
        "row": 61,
        "id": "copy",
        "reason": "kept: the structure of row 1, with conflicting labels: c1ccc(CC)cc1",
    }
    assert "Duplicates in rows 1, 61: CCc1ccccc1" in notes(task)


def test_rejected_rows_are_listed_with_their_reasons(tmp_path):
    table = molecules()
    table.loc[[1, 2, 3, 4], "smiles"] = ["C(C)(C)(C)(C)C", "", "aspirin", "CCOé"]
    table.loc[5, "label"] = ""
    task = lg.load(file(tmp_path, table))
    remarks = imported.remarks(imported.root() / task.name)
    assert [(each["row"], each["id"], each["reason"].split(": ")[1]) for each in remarks] == [
        (3, "001", "rejected by RDKit"),
        (4, "002", "no SMILES"),
        (5, "003", "not a SMILES"),
        (6, "004", "not a SMILES"),
    ]
    assert set(task.ids) == set(table["id"]) - {each["id"] for each in remarks}


def test_a_threshold_cuts_a_numeric_label(tmp_path):
    table = molecules().drop(columns="label")
    path = file(tmp_path, table.to_csv(index=False, sep=";", decimal=","))
    refused(path, "column 'pIC50' is continuous, which roc-auc cannot score", metric="roc-auc")
    refused(path, "only the class '< 20', and two classes are needed. Choose a thr", threshold=20)
    task = lg.load(path, threshold=table["pIC50"][3])
    above = {id for id, (_, label) in labelled(task).items() if label == task.classes[1]}
    assert above == set(table["id"][table["pIC50"] >= table["pIC50"][3]])
    assert task.metric == "roc-auc" and len(above) == 15
    table = table.astype(str)
    table.loc[9, "pIC50"] = "low"
    refused(table, "row 10, column 'pIC50': 'low' is not a number", threshold=7)


def test_labels_that_pandas_wrote_as_floats_are_integers(tmp_path):
    table = molecules().assign(label=[0.0, 1.0, 1.0, None, 0.0] * 12)
    assert lg.load(file(tmp_path, table)).classes == lg.load(table).classes == ("0", "1")


def test_too_few_molecules_are_refused():
    refused(molecules()[:4], "cannot be split: its validation split would be empty")


@pytest.mark.real_data
def test_moleculenet_files():
    folder = DATA / "MoleculeNet"
    bbbp = lg.load(folder / "bbbp/raw/BBBP.csv")
    assert bbbp.statistics() == lg.load("ogbg-molbbbp").statistics() and bbbp.metric == "roc-auc"
    assert {len(sides) for sides in sides_by(bbbp, MurckoScaffoldSmiles).values()} == {1}
    assert [round(float(s.y.float().mean()), 1) for s in (bbbp.valid, bbbp.test)] == [0.8, 0.8]
    assert "Dropped 11 molecules" in notes(bbbp) and "conflicting labels" in notes(bbbp)

    bace = lg.load(folder / "bace/raw/bace.csv")
    assert bace.ids[0] == "BACE_1" and imported.record(bace.name).classes == {"0": 822, "1": 691}
    assert "'Model' looks like a split" in notes(bace)

    refused(folder / "hiv/raw/HIV.csv", "could be the label: 'activity', 'HIV_active'")


@pytest.mark.real_data
def test_the_tutorial_runs(tmp_path, monkeypatch):
    import shlex
    import shutil

    from lightgntk_core.cli import main
    from lightgntk_core.workspace.runs import Run

    text = (Path(__file__).parents[3] / "docs/own-data.md").read_text(encoding="utf-8")
    tutorial = text.split("## Your molecules")[1].split("\n## ")[0]
    monkeypatch.chdir(tmp_path)
    shutil.copy(DATA / "MoleculeNet/bace/raw/bace.csv", tmp_path)
    for line in re.findall(r"^lightgntk (.*)", tutorial, re.MULTILINE):
        with pytest.raises(SystemExit, match="0"):
            main([Run.all()[0].id if word == "RUN" else word for word in shlex.split(line)])
    [report] = re.findall(r"```text\n(.*?)\n```", tutorial, re.DOTALL)
    assert report == imported.record("bace").report("bace")
    [example] = re.findall(r"```python\n(.*?)```", tutorial, re.DOTALL)
    exec(example, scope := {})
    picks = pd.read_csv("picks.csv")
    assert picks["CID"].tolist() == scope["picks"].ids and scope["evaluation"].score > 65
    assert np.array_equal(picks["lightgntk_class"] == "≥ 7", picks["pIC50"] >= 7)
    assert resolve("bace") == scope["task"].name
