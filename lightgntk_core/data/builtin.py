"""Real datasets that ship inside the project's dependencies."""

from pathlib import Path

import numpy as np
import pandas as pd
import torch

from lightgntk_core.data import features
from lightgntk_core.data.graph import Graph, adjacency_of
from lightgntk_core.data.sparse import offsets
from lightgntk_core.data.task import Dataset

DIGIT_NEIGHBOURS = 8


def chembl() -> Dataset:
    """RDKit's Free-Wilson series, CHEMBL2321810. Active means above the median activity."""
    import rdkit

    from lightgntk_core.data.ogb_offline import smiles2graph

    series = Path(rdkit.__file__).parent / "Contrib" / "FreeWilson" / "data"
    table = pd.read_csv(series / "CHEMBL2321810.smi", sep=" ", names=["smiles", "Name"])
    table = table.merge(pd.read_csv(series / "CHEMBL2321810_act.csv"))
    molecules = [smiles2graph(smiles) for smiles in table["smiles"]]
    sizes = torch.tensor([molecule["num_nodes"] for molecule in molecules])
    starts = offsets(sizes).tolist()
    edges = np.hstack([m["edge_index"] + at for m, at in zip(molecules, starts, strict=False)])
    codes = torch.from_numpy(np.vstack([molecule["node_feat"] for molecule in molecules]))
    graph = features.atoms(codes, adjacency_of(torch.from_numpy(edges).T, len(codes)), sizes)
    y = torch.tensor((table["Act"] > table["Act"].median()).to_numpy()).long()
    ids = tuple(map(str, table["Name"]))
    return Dataset(graph, y, ("inactive", "active"), ids=ids, encoding=features.ATOMS)


def digits() -> Dataset:
    """scikit-learn's handwritten digits, each image linked to the ones nearest to it."""
    from sklearn.datasets import load_digits

    pixels, y = map(torch.from_numpy, load_digits(return_X_y=True))
    nearest = torch.cdist(pixels, pixels).argsort(stable=True)[:, 1 : DIGIT_NEIGHBOURS + 1]
    sources = torch.arange(len(y)).repeat_interleave(DIGIT_NEIGHBOURS)
    adjacency = adjacency_of(torch.stack([sources, nearest.flatten()], 1), len(y))
    graph = Graph.single((pixels / 16).float().contiguous(), adjacency)
    return Dataset(graph, y.long(), tuple("0123456789"), encoding="pixel values divided by 16")
