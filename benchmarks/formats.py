"""The same molecules, and the same graph, written in each format that can be imported."""

import os
from pathlib import Path
from zipfile import ZipFile

import networkx as nx
import numpy as np
import pandas as pd
import scipy.io
from rdkit.Chem import PandasTools

from lightgntk_core.datasets import generated

ENAMINE = "Enamine/Enamine10k_scores.csv.gz"


def of_molecules(folder: Path, count: int) -> dict[str, Path]:
    table = pd.read_csv(Path(os.environ["LIGHTGNTK_DATA"], ENAMINE)).sample(count, random_state=0)
    table = table.rename(columns={"score": "label"})
    suffixes = {"CSV": "csv", "Parquet": "parquet", "Excel": "xlsx", "SDF": "sdf"}
    paths = {kind: folder / f"molecules-{count}.{suffix}" for kind, suffix in suffixes.items()}
    table.to_csv(paths["CSV"], index=False)
    table.to_parquet(paths["Parquet"], index=False)
    table.to_excel(paths["Excel"], index=False)
    PandasTools.AddMoleculeColumnToFrame(table, "smiles")
    PandasTools.WriteSDF(table, str(paths["SDF"]), properties=["label"])
    return paths


def of_graph(folder: Path, count: int) -> dict[str, Path]:
    """Matrix Market holds only its edges."""
    dataset = generated.blocks(count)
    assert dataset.y is not None
    x, y, edges = dataset.graph.x.to_dense().numpy(), dataset.y.numpy(), dataset.graph.edges.numpy()
    nodes = pd.DataFrame(x.astype(float).round(4)).add_prefix("f").assign(y=y)
    suffixes = {"CSV": "zip", "NumPy": "npz", "Matrix Market": "mtx"}
    suffixes |= {"GraphML": "graphml", "GEXF": "gexf", "GML": "gml"}
    paths = {kind: folder / f"graph-{count}.{suffix}" for kind, suffix in suffixes.items()}
    with ZipFile(paths["CSV"], "w") as archive:
        archive.writestr("nodes.csv", nodes.to_csv(index_label="id"))
        links = pd.DataFrame(edges, columns=["source", "target"])
        archive.writestr("edges.csv", links.to_csv(index=False))
    np.savez(paths["NumPy"], x=x, y=y, edge_index=edges.T)
    scipy.io.mmwrite(paths["Matrix Market"], dataset.graph.adjacency.to_scipy(), field="pattern")
    network = nx.Graph()
    network.add_nodes_from(nodes.to_dict("index").items())
    network.add_edges_from(edges.tolist())
    nx.write_graphml(network, paths["GraphML"])
    nx.write_gexf(network, paths["GEXF"])
    nx.write_gml(network, paths["GML"])
    return paths
