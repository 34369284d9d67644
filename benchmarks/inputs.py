"""Inputs far from those that the defaults were tuned on. Each is imported as a user's would be."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch_geometric.data import Data
from torch_geometric.utils import to_undirected

import lightgntk_core as lg
from lightgntk_core.datasets import files, generated
from lightgntk_core.methods.distilled import Synthetic
from lightgntk_core.tasks.dataset import Dataset
from lightgntk_core.workspace import imported, library

IONS = "Li+", "Na+", "K+", "Rb+", "Cs+", "Ag+", "F-", "Cl-", "Br-", "I-"


def _molecules(copies: int) -> pd.DataFrame:
    """ogbg-molhiv. Each copy of a molecule is another salt, so that none is a duplicate."""
    entry = library.find("ogbg-molhiv")
    folder = files.opened(files.locate(entry) or files.download(entry))
    with (folder / "mapping" / "mol.csv.gz").open("rb") as file:
        table = pd.read_csv(file, compression="gzip").rename(columns={"HIV_active": "label"})
    each = (table.assign(smiles=table["smiles"] + f".[{ion}]") for ion in IONS[:copies])
    return pd.concat(each)[["smiles", "label"]]


def _data(dataset: Dataset) -> Data:
    return Data(dataset.graph.x, to_undirected(dataset.graph.edges.T), y=dataset.y)


def _giant() -> list[Data]:
    """5,000 trees of about 25 nodes, and one graph of 300,000 with hubs."""
    small, large = generated.motifs(5000), generated.blocks(300_000, degree=6).graph
    assert small.y is not None
    x = torch.eye(small.graph.x.shape[1])[torch.arange(large.nodes) % 8]
    giant = Data(x, to_undirected(large.edges.T), y=small.y[:1])
    return [giant, *Synthetic(y=small.y, graph=small.graph).to_pyg()]


EXTREME: dict[str, Callable[[], Any]] = {
    "molhiv-x1": lambda: _molecules(1),
    "molhiv-x10": lambda: _molecules(10),
    "nodes-100k": lambda: _data(generated.blocks(100_000)),
    "nodes-1m": lambda: _data(generated.blocks(1_000_000)),
    "classes-500": lambda: _data(generated.blocks(50_000, classes=500, columns=128)),
    "features-10k": lambda: _data(generated.blocks(10_000, columns=10_000)),
    "one-giant": _giant,
}


TABLES: dict[str, tuple[str, Any]] = {
    "esol": ("esol/raw/delaney-processed.csv", "measured log solubility in mols per litre"),
    "tox21": ("tox21/raw/tox21.csv", ["NR-AR", "NR-AhR", "NR-ER", "SR-ARE", "SR-MMP", "SR-p53"]),
}
"""MoleculeNet's files whose labels are a number, and several with gaps."""


def provide(name: str) -> None:
    """Import an input, unless the workspace has it."""
    if name in imported.names():
        return
    if name in EXTREME:
        lg.load(EXTREME[name](), name=name)
    if name in TABLES:
        path, label = TABLES[name]
        lg.load(Path(os.environ["LIGHTGNTK_DATA"], "MoleculeNet", path), label=label, name=name)
