"""`suggest` as its users call it."""

import json
import re
import shutil
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import Data

import lightgntk_core as lg
from lightgntk_core.cli import main
from lightgntk_core.datasets import atoms
from lightgntk_core.datasets.importing.mapping import Mapping
from lightgntk_core.studies.suggestions import describing
from lightgntk_core.studies.suggestions.api import campaign_for
from lightgntk_core.studies.suggestions.reading import read_stock
from lightgntk_core.workspace import imported
from lightgntk_core.workspace.imports.resolving import resolve
from tests.datasets.importing.samples import file, molecules, network, paths, write
from tests.test_docs import examples, lines, page


def library(labelled=0):
    table = molecules().drop(columns="label").assign(vendor="Acme")
    return table.assign(pIC50=table["pIC50"].where(table.index % 60 * 7 % 60 < labelled))


def filled(rows, column="pIC50", truth="pIC50"):
    return rows.assign(**{column: rows["id"].map(molecules().set_index("id")[truth])})


def command(capsys, line, status=0):
    capsys.readouterr()
    with pytest.raises(SystemExit, match=str(status)):
        main(["suggest", *line.split()])
    return capsys.readouterr()


def refused(message, *arguments, **options):
    with pytest.raises(lg.UserError, match=re.escape(message)):
        lg.suggest(*arguments, **options)


def test_the_rows_are_the_users_own_with_forecasts():
    table = library(12).set_axis(range(100, 160))
    made = lg.suggest(table, 8)
    assert made.labelled == 12 and made.ids == made.rows["id"].tolist()
    assert made.rows[table.columns].equals(table.loc[made.rows.index])
    assert made.rows["pIC50"].isna().all() and (made.rows["lightgntk_uncertainty"] > 0).all()
    assert {*made.rows["lightgntk_nearest"]} <= {*table.dropna()["id"]}
    truth = filled(made.rows)["pIC50"]
    assert np.corrcoef(truth, made.rows["lightgntk_prediction"])[0, 1] > 0.7
    assert made.ids[:3] == lg.suggest(table, 3).ids and imported.names() == []
    assert "column 'pIC50' is taken" in made.notes[0]


@pytest.mark.parametrize(("goal", "given"), [("learn", None), ("high", None), ("high", np.eye(12))])
def test_no_label_exclusion_or_structure_comes_twice(goal, given):
    smiles = ["CCO", "OCC", "CCN", "NCC", "CCN", "C[C@H](N)O", "C[C@@H](N)O", "N[C@@H](C)O", "CCC"]
    table = pd.DataFrame({"smiles": [*smiles, "CCCC", "CCF", "C1CC"], "y": np.nan})
    table.loc[[0, 9, 10], "y"] = 1.5, 2.5, 0.5
    made = lg.suggest(table, 50, goal=goal, exclude=[8], embeddings=given)
    assert len(made) == 3 and len({2, 3, 4} & {*made.ids}) == 1 and {*made.ids} < {*range(2, 8)}
    assert len({atoms.Chem.CanonSmiles(each) for each in made.rows["smiles"]}) == 3
    assert "row 12" in made.notes[0] and "only 3" in made.notes[1]


def test_every_way_of_handing_back_gives_the_same_batch_and_reads_no_molecule(
    tmp_path, monkeypatch
):
    table = library()
    path = file(tmp_path, table)
    sheet = filled(lg.suggest(path, 10).rows)
    monkeypatch.setattr(describing, "of_graphs", None)
    whole = table.assign(pIC50=table["id"].map(sheet.set_index("id")["pIC50"]))
    sheet.to_excel(tmp_path / "batch.xlsx", index=False)
    sheet.to_csv(tmp_path / "german.csv", sep=";", decimal=",", index=False)
    expected = lg.suggest(whole, 6, goal="high")
    assert expected.labelled == 10 and not {*expected.ids} & {*sheet["id"]}
    assert lg.suggest(file(tmp_path, whole[::-1], "all.csv"), 6, goal="high").ids == expected.ids
    sheets = sheet, whole, [sheet[:4], sheet[4:]], sheet[["smiles", "pIC50"]]
    for results in (*sheets, tmp_path / "batch.xlsx", tmp_path / "german.csv"):
        assert lg.suggest(path, 6, goal="high", results=results).ids == expected.ids


def test_an_imported_library_is_not_parsed_again(tmp_path, monkeypatch):
    table = library(9)
    table.loc[3, "smiles"], table.loc[5, "smiles"] = "C1CC", table.loc[6, "smiles"]
    path = file(tmp_path, table)
    expected = read_stock(path, Mapping()).described()
    name = resolve(path, label="pIC50")
    monkeypatch.setattr(describing, "VERSION", -1)
    monkeypatch.setattr(describing, "_parsed", None)
    for data in (name, path):
        found = read_stock(data, Mapping()).described()
        assert found.ids.equals(expected.ids) and found.mapping.labels == ("pIC50",)
        assert torch.allclose(
            *(e.features.kernel(e.features) for e in (found, expected)), atol=1e-5
        )
    assert lg.suggest(name, 5).labelled == 9


def test_an_import_of_format_1_is_a_library(home):
    stored = Path(__file__).parents[2] / "datasets" / "importing" / "formats" / "1"
    shutil.copytree(stored, home / "workspace" / "datasets")
    for name in ("molecules", "network"):
        assert {*lg.suggest(name, 4, label="").ids} < {*imported.rows(name)["id"]}


def libraries(labels):
    """Each kind of library, whose every item has one of these labels."""
    nodes, graphs = network(), paths()
    nodes["nodes"]["label"] = labels[:60]
    graphs["graphs"]["label"] = labels[:30]
    joined = {"nodes": graphs["nodes"].merge(graphs["graphs"]), "edges": graphs["edges"]}
    ring = torch.stack([torch.arange(60), torch.arange(60).roll(1)])
    x = torch.randn(60, 5, generator=torch.Generator().manual_seed(0))
    data = Data(x, ring, y=torch.tensor(labels[:60]))
    return molecules().assign(label=labels[:60]), nodes, graphs, joined, data


@pytest.mark.parametrize("kind", range(5))
def test_a_hidden_label_changes_no_suggestion(kind, monkeypatch):
    batches = []
    for seed in range(2):
        monkeypatch.setattr(describing, "VERSION", seed)
        data = libraries(np.random.default_rng(seed).integers(2, size=60))[kind]
        first = lg.suggest(data, 6, label="")
        results = first.rows.assign(**{first.labels[0]: np.arange(6) / 7})
        second = lg.suggest(data, 6, label="", goal="high", results=results)
        assert second.labelled == 6 and not {*first.ids} & {*second.ids}
        batches.append((first.ids, second.ids, second.rows["lightgntk_prediction"].tolist()))
    assert batches[0] == batches[1]


def test_a_replay_sees_only_the_labels_that_it_asked_for():
    whole = campaign_for(read_stock(library(60), Mapping()).described(), [], [], "high", None)
    shown, closed = torch.arange(60) < 10, torch.zeros(60, dtype=torch.bool)
    expected = whole.knowing(shown, closed).choose(10)
    whole.measured.y[10:] *= -5
    assert torch.equal(whole.knowing(shown, closed).choose(10), expected)


def test_graphs_and_nodes_need_no_label_column(tmp_path):
    rings = [nx.cycle_graph(3 + at % 7) for at in range(20)]
    assert sorted(at % 7 for at in lg.suggest(rings, 20).ids) == list(range(7))
    cliques = nx.disjoint_union_all([nx.complete_graph(8)] * 4)
    assert sorted(int(at) // 8 for at in lg.suggest(cliques, 4).ids) == [0, 1, 2, 3]
    edges = file(tmp_path, network()["edges"])
    first = lg.suggest(edges, 4)
    assert lg.suggest(edges, 4, results=first.rows.assign(label=list("abab"))).labelled == 4


@pytest.mark.parametrize("tables", [network(), paths()], ids=["nodes", "graphs"])
def test_a_partly_labelled_folder_and_its_import_agree(tmp_path, tables):
    items = next(iter(tables.values()))
    items["label"] = items["label"].where(items.index % 3 + items.index % 2 == items.index % 4)
    kept = {name: table.drop(columns="score", errors="ignore") for name, table in tables.items()}
    folder = write(tmp_path / "mine", kept)
    made, named = lg.suggest(folder, 5), lg.suggest(resolve(folder), 5)
    assert made.rows.equals(named.rows) and made.labelled == items["label"].count()
    assert not {*made.ids} & {*items.dropna().iloc[:, 0]}
    assert {*made.rows["lightgntk_prediction"]} <= {*items["label"].dropna()}
    results = made.rows.assign(label=items["label"].dropna().iloc[0])
    assert lg.suggest(resolve(folder), 5, results=results).labelled == made.labelled + 5


def test_a_class_or_one_of_several_labels_can_be_sought():
    truth = molecules().set_index("id")
    table = molecules()[["id", "smiles", "label"]]
    table["label"] = table["label"].where(table.index < 16)
    for options, wanted in [({"of": "inactive"}, "inactive"), ({}, "active")]:
        assert {*truth["label"][lg.suggest(table, 8, goal="high", **options).ids]} == {wanted}
    assert {*truth["label"][lg.suggest(table, 8, goal="low").ids]} == {"inactive"}
    assert "class 'toxic'" in lg.suggest(table, 2, goal="high", of="toxic").notes[-1]

    both = library(20).assign(loss=lambda t: -t["pIC50"].where(t.index % 3 > 0))
    refused("needs one of", both, 5, label=["pIC50", "loss"], goal="high")
    made = lg.suggest(both, 5, label=["pIC50", "loss"], goal="high", of="loss")
    assert truth["pIC50"][made.ids].max() < 7 and made.rows["lightgntk_prediction_loss"].max() < 0


@pytest.mark.parametrize("values", [[2.5], [2.5, 1.5], [4.5] * 9, ["yes"] * 9, [0] * 9])
def test_too_few_or_constant_labels_give_a_covering_batch(values):
    table = library().assign(pIC50=pd.Series(values))
    made = lg.suggest(table, 5, goal="high")
    assert made.ids == lg.suggest(table, 5).ids and "covers the library" in made.notes[-1]
    assert made.rows["lightgntk_uncertainty"].isna().all() == (len({*values}) == 1)


def test_a_missing_number_is_open_and_a_bound_is_not():
    table = library().assign(pIC50=["4.5", "8.5", ">6", "n/a", *["NA"] * 56])
    for options in ({}, {"threshold": 7}):
        assert sorted(lg.suggest(table, 60, label="pIC50", **options).ids) == [*table["id"][3:]]


def test_a_few_whole_scores_are_numbers_when_the_best_are_sought():
    table = library(12).assign(pIC50=lambda t: t["pIC50"].round())
    made = lg.suggest(table, 5, goal="high")
    assert filled(made.rows)["pIC50"].min() > 7 and made.rows["lightgntk_prediction"].min() > 6


def test_a_sheet_excludes_rows_and_a_later_one_corrects_an_earlier():
    first = lg.suggest(library(), 6)
    sheet = filled(first.rows)
    sheet.loc[sheet.index[0], ["pIC50", "lightgntk_exclude"]] = np.nan, "x"
    sheet.loc[sheet.index[1], "pIC50"] = np.nan
    rest = lg.suggest(library(), 60, results=sheet)
    assert len(rest) == 55 and first.ids[0] not in rest.ids and first.ids[1] in rest.ids
    again = lg.suggest(library(), 60, results=[sheet.assign(pIC50=sheet["pIC50"] * 9), sheet])
    assert again.rows.equals(rest.rows)


def test_the_users_embeddings_decide_and_spare_the_parsing(monkeypatch):
    monkeypatch.setattr(describing, "molecules", None)
    table, group = library(), np.arange(60) // 15
    dense = np.eye(4)[group] + np.random.default_rng(0).normal(0, 0.01, (60, 4))
    by_id = pd.DataFrame(dense).add_prefix("e").assign(id=table["id"])[::-1]
    for embeddings in (dense, np.eye(40)[group], by_id):
        ids = lg.suggest(table, 4, embeddings=embeddings).ids
        assert sorted(int(id) // 15 for id in ids) == [0, 1, 2, 3]
    assert len({*lg.suggest(table, 60, embeddings=np.ones((60, 2))).ids}) == 60


def test_bad_input_names_its_remedy():
    table, sheet = library(), filled(lg.suggest(library(), 5).rows)
    refused("from 1 up", table, 0)
    refused("Did you mean high", table, 5, goal="hgh")
    refused("Did you mean 'pIC50'", table, 5, label="pIC5O")
    refused("needs the goal high or low", table, 5, of="active")
    refused("has no id 'nobody'", table, 5, exclude=["nobody"])
    refused("label=''", library(60), 5)
    refused("label=''", "blocks-100", 5)
    refused("several columns", library(9).assign(logP=library(5)["pIC50"]), 5)
    refused("no column 'id'", table, 5, results=sheet[["pIC50"]])
    refused("no column 'pIC50'", table, 5, results=sheet.drop(columns="pIC50"))
    refused("No row of", table, 5, results=sheet.assign(id=list("abcde")))
    refused("is not the SMILES", table, 5, results=sheet.assign(smiles="CCO"))
    refused("reads none", table.assign(smiles="C1CC"), 5)
    refused("has 3 rows", table, 5, embeddings=np.eye(3))


def test_the_command_keeps_ids_and_spares_its_inputs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table = library().assign(id=lambda t: np.where(t.index % 2, "=", "") + t["id"])
    file(tmp_path, table, "all.csv")
    Path("no.txt").write_text("\n".join(table["id"][:50]))
    line = "--dataset all.csv --size 20 --exclude @no.txt --exclude 050"
    selected = json.loads(command(capsys, f"{line} --json --out one.csv").out)["selected"]
    assert sorted(selected) == sorted(table["id"][51:])
    sheet = pd.read_csv("one.csv", dtype=str).assign(pIC50=np.arange(9) / 7)
    assert sheet["id"].tolist() == [id.replace("=", "'=") for id in selected]
    sheet[:7].to_csv("one.csv", index=False)
    shown = command(capsys, f"{line} --results one.csv").out
    assert "2 suggested, after 7 labels" in shown and all(id in shown for id in selected[7:])
    assert "would be lost" in command(capsys, f"{line} --results one.csv --out one.csv", 2).err


def test_the_tutorial_takes_a_library_through_two_rounds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    prepare, in_python = examples("suggest.md")
    exec(prepare, scope := {})
    for words in lines(page("suggest.md")):
        with pytest.raises(SystemExit, match="0"):
            main(words)
        sheet = pd.read_csv(words[-1])
        sheet.assign(pIC50=scope["assay"](sheet)).to_csv(words[-1], index=False)
    exec(in_python, scope)
    first, second = (pd.read_csv(f"round-{number}.csv") for number in (1, 2))
    assert second["pIC50"].mean() > first["pIC50"].mean() + 0.5
    assert scope["second"].ids == second["id"].tolist()
