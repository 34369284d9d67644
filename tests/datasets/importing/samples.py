"""Small files of each kind, and ways to read them."""

import re

import numpy as np
import pandas as pd
import pytest
from rdkit import Chem

import lightgntk_core as lg
from lightgntk_core.workspace import imported
from lightgntk_core.workspace.imports.unseen import read_unseen

RINGS = [
    "c1ccccc1",
    "c1ccncc1",
    "C1CCCCC1",
    "c1ccsc1",
    "C1CCOC1",
    "C1CC1",
    "c1cnccn1",
    "C1CCNCC1",
    "c1ccoc1",
    "C1CCC1",
    "C1CCCC1",
    "C1COCCN1",
    "c1cscn1",
    "C1CCCCCC1",
    "C1CCSC1",
]
TAILS = {"CC": 4.25, "CCC": 5.5, "OCC": 7.75, "NCC": 8.5}


def molecules():
    """60 molecules on 15 scaffolds. Those with a polar tail are active."""
    rows = [(tail + ring, value) for ring in RINGS for tail, value in TAILS.items()]
    table = pd.DataFrame(rows, columns=["smiles", "pIC50"])
    table["pIC50"] += table.index / 128
    table.insert(0, "id", [f"{index:03}" for index in table.index])
    return table.assign(label=np.where(table["pIC50"] > 7, "active", "inactive"))


def network(count=60):
    """A ring of nodes in three classes, with text ids that have gaps."""
    index = np.arange(count)
    ids = np.array([f"{7 * at:03}" for at in index])
    nodes = pd.DataFrame(
        {
            "id": ids,
            "label": np.array(["NA", "=1+1", "![x](y)"])[index % 3],
            "score": (index % 3 + index / 64 - 1.5),
            "colour": np.array(["red", "green"])[index % 2],
        }
    )
    return {"nodes": nodes, "edges": pd.DataFrame({"source": ids, "target": np.roll(ids, 3)})}


def paths(count=30):
    """Paths of 3 to 32 nodes, whose ids start again in each graph."""
    graphs = pd.DataFrame({"graph": [f"g{g:02}" for g in range(count)]})
    graphs["label"] = np.where(graphs.index % 2, "odd", "even")
    nodes = [(f"g{g:02}", n, g % 2 + n / 32) for g in range(count) for n in range(g + 3)]
    edges = [(graph, n - 1, n) for graph, n, _ in nodes if n]
    return {
        "graphs": graphs,
        "nodes": pd.DataFrame(nodes, columns=["graph", "id", "size"]),
        "edges": pd.DataFrame(edges, columns=["graph", "source", "target"]),
    }


def sdf(table):
    blocks = (Chem.MolToMolBlock(Chem.MolFromSmiles(s, sanitize=False)) for s in table["smiles"])
    rows = zip(table["id"], blocks, table["label"], strict=True)
    return "".join(f"{id}{block}>  <label>\n{label}\n\n$$$$\n" for id, block, label in rows)


def write(folder, tables, suffix=".csv", **options):
    folder.mkdir(exist_ok=True)
    for name, table in tables.items():
        if suffix == ".parquet":
            table.to_parquet(folder / f"{name}.parquet")
        else:
            table.to_csv(folder / f"{name}{suffix}", index=False, **options)
    return folder


def file(folder, content, name="sample.csv"):
    text = content if isinstance(content, str | bytes) else content.to_csv(index=False)
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name


def unseen(dataset, data):
    """`data` as a model of the dataset reads it."""
    task = lg.load(dataset)
    facts = {"spec": {"dataset": task.name, "level": task.level}, "encoding": task.encoding}
    return read_unseen(facts, task.graph.x.shape[1], data)


def notes(task):
    return " ".join(imported.record(task.name).notes)


def features(task):
    """The features in the user's own units."""
    return task.graph.raw_features()


def labelled(task):
    """Each labelled item's split and class, by id."""
    splits = {"train": task.train, "valid": task.valid, "test": task.test}
    return {
        id: (name, task.classes[y])
        for name, split in splits.items()
        for id, y in zip(task.names(split.anchors), split.y.tolist(), strict=True)
    }


def refused(data, message, **mapping):
    before = imported.names()
    with pytest.raises(lg.UserError, match=re.escape(message)):
        lg.load(data, **mapping)
    assert imported.names() == before
