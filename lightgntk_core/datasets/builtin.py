"""Real datasets that ship inside the project's dependencies."""

from pathlib import Path

import pandas as pd
import torch

from lightgntk_core.graphs.graph import Graph, adjacency_of
from lightgntk_core.tasks.dataset import Dataset

DIGIT_NEIGHBOURS = 8


def chembl_table() -> pd.DataFrame:
    """RDKit's Free-Wilson series, CHEMBL2321810: `smiles`, `Name` and the activity `Act`."""
    import rdkit

    series = Path(rdkit.__file__).parent / "Contrib" / "FreeWilson" / "data"
    table = pd.read_csv(series / "CHEMBL2321810.smi", sep=" ", names=["smiles", "Name"])
    return table.merge(pd.read_csv(series / "CHEMBL2321810_act.csv"))


def chembl() -> Dataset:
    """Active means above the median activity."""
    from lightgntk_core.datasets.molecules import parse

    table = chembl_table()
    graph = parse(table["smiles"].tolist()).graph
    y = torch.tensor((table["Act"] > table["Act"].median()).to_numpy()).long()
    ids = tuple(map(str, table["Name"]))
    return Dataset(graph, y, ("inactive", "active"), ids=ids)


def digits() -> Dataset:
    """scikit-learn's handwritten digits, each image linked to the ones nearest to it."""
    from sklearn.datasets import load_digits

    pixels, y = map(torch.from_numpy, load_digits(return_X_y=True))
    nearest = torch.cdist(pixels, pixels).argsort(stable=True)[:, 1 : DIGIT_NEIGHBOURS + 1]
    sources = torch.arange(len(y)).repeat_interleave(DIGIT_NEIGHBOURS)
    adjacency = adjacency_of(torch.stack([sources, nearest.flatten()], 1), len(y))
    graph = Graph.single((pixels / 16).float().contiguous(), adjacency)
    return Dataset(graph.described("pixel values divided by 16"), y.long(), tuple("0123456789"))
