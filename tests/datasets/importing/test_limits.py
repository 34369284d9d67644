"""A file that is past a limit is refused before anything is loaded."""

import gzip
import shutil
from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.io import mmwrite

import lightgntk_core as lg
from lightgntk_core.datasets.importing import limits, opening, sizing
from tests.datasets.importing.samples import file, molecules, network, refused, sdf, write
from tests.datasets.test_readers import EDGES, X, Y, tu_files


def npz(folder):
    np.savez_compressed(folder / "graph.npz", x=X, edge_index=EDGES.T, y=Y)
    return folder / "graph.npz"


def graphml(folder):
    nx.write_graphml(nx.path_graph(30), folder / "graph.graphml")
    return folder / "graph.graphml"


def written(name, write):
    def make(folder):
        write(folder / name)
        return folder / name

    return make


def tu(folder):
    tu_files(folder / "Toy")
    return folder / "Toy"


def zipped(folder):
    return shutil.make_archive(folder / "net", "zip", write(folder / "net", network()))


PATH = nx.path_graph(30)
TABLES = {"nodes": 60, "edges": 60, "columns": 4, "table cells": 240}
FILES = {
    "csv": (lambda folder: write(folder / "net", network()), TABLES),
    "quoted": (lambda folder: write(folder / "net", network(), quoting=1), TABLES),
    "gzip": (lambda folder: write(folder / "net", network(), ".csv.gz"), TABLES),
    "parquet": (lambda folder: write(folder / "net", network(), ".parquet"), TABLES),
    "zip": (zipped, TABLES | {"files": 2}),
    "smiles": (lambda folder: file(folder, molecules()), {"molecules": 60}),
    "smiles in parquet": (
        lambda folder: file(folder, molecules().to_parquet(), "set.parquet"),
        {"molecules": 60},
    ),
    "npz": (npz, {"nodes": len(X), "edges": len(EDGES), "feature values": X.size, "columns": 4}),
    "graphml": (graphml, {"nodes": 30}),
    "gml": (written("g.gml", partial(nx.write_gml, PATH)), {"nodes": 30, "edges": 29}),
    "gexf": (written("g.gexf", partial(nx.write_gexf, PATH)), {"nodes": 30, "edges": 29}),
    "mtx": (written("g.mtx", partial(mmwrite, a=sp.eye(30, k=1))), {"nodes": 30, "edges": 29}),
    "sdf": (lambda folder: file(folder, sdf(molecules()), "set.sdf"), {"molecules": 60}),
    "xlsx": (written("set.xlsx", partial(molecules().to_excel, index=False)), {"table cells": 244}),
    "other npz names": (
        written("g.npz", partial(np.savez, node_features=X, edges=EDGES)),
        {"nodes": len(X), "edges": len(EDGES)},
    ),
    "tu": (tu, {"nodes": 90}),
}


@pytest.mark.parametrize("make, sizes", FILES.values(), ids=FILES)
def test_files_are_measured_exactly_before_they_are_parsed(tmp_path, monkeypatch, make, sizes):
    path = make(tmp_path)
    monkeypatch.setattr(sizing, "HEAD_BYTES", 300)
    monkeypatch.setattr(sizing, "BYTES_AT_ONCE", 50)
    monkeypatch.setitem(limits.LIMITS, "molecules", 2)
    for what, size in sizes.items():
        monkeypatch.setitem(limits.LIMITS, what, size - 1)
        with pytest.raises(lg.UserError, match=f"has more than {size - 1} {what}, the limit"):
            opening.from_path(path)
        monkeypatch.setitem(limits.LIMITS, what, size)
        assert opening.from_path(path).parts


def test_blank_rows_comments_and_lines_within_a_cell_are_no_rows(tmp_path, monkeypatch):
    monkeypatch.setitem(limits.LIMITS, "molecules", 60)
    monkeypatch.setattr(sizing, "HEAD_BYTES", 300)
    monkeypatch.setattr(sizing, "BYTES_AT_ONCE", 50)
    rows = molecules().assign(note='one\n"two"\nthree').to_csv(index=False, lineterminator="\r\n")
    path = file(tmp_path, "# A comment\n" + rows + ",,,,\r\n\r\n" * 99)
    assert len(lg.load(path).graph.sizes) == 60


def test_edges_between_smiles_are_not_held_to_the_limit_on_molecules(tmp_path, monkeypatch):
    monkeypatch.setitem(limits.LIMITS, "molecules", 10)
    smiles = molecules()["smiles"]
    path = file(tmp_path, pd.DataFrame({"a": smiles, "b": np.roll(smiles, 1)}))
    assert lg.load(path, source="a", target="b").level == "edge"


def test_the_unpacked_size_counts_every_file_and_every_copy_of_a_text(tmp_path, monkeypatch):
    folder = write(tmp_path / "net", network(), ".csv.gz")
    size = sum(len(gzip.decompress(path.read_bytes())) for path in folder.iterdir())
    monkeypatch.setitem(limits.LIMITS, "bytes once unpacked", size - 1)
    refused(folder, "bytes once unpacked, the limit")
    monkeypatch.setitem(limits.LIMITS, "bytes once unpacked", 30_000)
    table = molecules().assign(note="x" * 1000).to_parquet()
    refused(file(tmp_path, table, "set.parquet"), "bytes once unpacked, the limit")


def test_embeddings_are_measured_by_their_header(tmp_path, monkeypatch):
    np.save(path := tmp_path / "vectors.npy", X)
    monkeypatch.setitem(limits.LIMITS, "feature values", X.size - 1)
    for given in (path, (path.name, path.read_bytes())):
        with pytest.raises(lg.UserError, match="feature values, the limit"):
            opening.file_of(given)
