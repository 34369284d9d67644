"""Read each benchmark's raw files, as its publishers lay them out."""

import gzip
import json
import pickle
from collections import defaultdict
from dataclasses import replace
from importlib.resources.abc import Traversable
from io import BytesIO, TextIOWrapper
from typing import Any

import numpy as np
import scipy
import torch
from torch import Tensor

from lightgntk_core.datasets import features
from lightgntk_core.graphs.graph import Graph, adjacency_of
from lightgntk_core.graphs.listing import Listing
from lightgntk_core.graphs.schema import AS_GIVEN
from lightgntk_core.graphs.sparse import Matrix, Sparse, offsets
from lightgntk_core.tasks.dataset import Dataset, Split
from lightgntk_core.tasks.link_splits import labelled_pairs

MOST_NODE_LABELS = 100_000


def tu(folder: Traversable, name: str) -> Dataset:
    """Features are the one-hot node labels, else the node attributes, else binned degrees."""

    raw = folder / "raw" if (folder / "raw").is_dir() else folder

    def file(part: str) -> Traversable:
        return raw / f"{name}_{part}.txt"

    owner, edges = _integers(file("graph_indicator"))[:, 0], _integers(file("A")) - 1
    if (owner.diff() < 0).any():
        raise ValueError("the graph indicator is not in rising order")
    sizes = owner.unique_consecutive(return_counts=True)[1]
    adjacency = adjacency_of(edges, len(owner))
    if (owner[edges].diff() != 0).any():
        raise ValueError("an edge joins two graphs")
    x: Matrix
    if file("node_labels").is_file():
        codes = _integers(file("node_labels"))
        codes -= codes.amin(0)
        if codes.max() >= MOST_NODE_LABELS:
            raise ValueError(f"its node labels span more than {MOST_NODE_LABELS:,} values")
        x = features.categorical(codes, tuple((codes.amax(0) + 1).tolist()))
        encoding = "one-hot node labels, from the lowest to the highest"
    elif file("node_attributes").is_file():
        x, encoding = features.numeric(_table(file("node_attributes"), np.float32)), AS_GIVEN
    else:
        x, encoding = features.degrees(adjacency), features.DEGREES
    labels = _integers(file("graph_labels"))[:, 0]
    graph = Graph(x, adjacency, offsets(sizes)).described(encoding)
    if columns := _tu_edge_features(file("edge_labels"), file("edge_attributes")):
        graph = replace(graph, listing=Listing.of(edges, graph.ptr, None, features=columns))
    return _labelled(graph, labels)


def _tu_edge_features(labels: Traversable, attributes: Traversable) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    if labels.is_file():
        import pandas as pd

        for at, codes in enumerate(_integers(labels).numpy().T):
            columns[f"edge_label_{at}" if at else "edge_label"] = pd.Categorical(codes)
    if attributes.is_file():
        for at, values in enumerate(_table(attributes, np.float32).T):
            columns[f"edge_attribute_{at}" if at else "edge_attribute"] = values
    return columns


def planetoid(folder: Traversable, name: str) -> Dataset:
    def part(suffix: str) -> Any:
        with (folder / "raw" / f"ind.{name.lower()}.{suffix}").open("rb") as file:
            return _ArrayUnpickler(file, encoding="latin1").load()

    test = _integers(folder / "raw" / f"ind.{name.lower()}.test.index")[:, 0]
    stacked = scipy.sparse.vstack([part("allx"), part("tx")]).tocoo()
    # Row i of the files describes node place[i]; CiteSeer's other nodes have no features.
    place = torch.cat([torch.arange(stacked.shape[0] - len(test)), test])
    nodes = int(place.max()) + 1
    entries = stacked.data, (place.numpy()[stacked.row], stacked.col)
    x = Sparse.from_scipy(scipy.sparse.coo_array(entries, shape=(nodes, stacked.shape[1])))
    y = torch.zeros(nodes, dtype=torch.long)
    y[place] = torch.from_numpy(np.vstack([part("ally"), part("ty")]).argmax(1))
    edges = torch.tensor([(u, v) for u, others in part("graph").items() for v in others])
    train = len(part("y"))
    official = torch.arange(train), torch.arange(train, train + 500), test.sort().values
    return _labelled(Graph.single(x, adjacency_of(edges, nodes)), y, official)


def npz(folder: Traversable, name: str) -> Dataset:
    """The gnn-benchmark format. Word counts become 0 or 1, as they do in PyG."""
    [path] = (file for file in (folder / "raw").iterdir() if file.name.endswith(".npz"))
    with path.open("rb") as file, np.load(file) as arrays:
        x = Sparse.from_scipy(csr(arrays, "attr_") > 0)
        graph = Graph.single(x, _adjacency(csr(arrays, "adj_")))
        return _labelled(graph.described("counts as 0 or 1"), torch.from_numpy(arrays["labels"]))


def graphsaint(folder: Traversable, name: str) -> Dataset:
    raw = folder / "raw"
    with (raw / "adj_full.npz").open("rb") as file, np.load(file) as arrays:
        adjacency = _adjacency(csr(arrays, ""))
    with (raw / "feats.npy").open("rb") as file:
        x = features.numeric(np.load(file))
    labels, role = (json.loads((raw / f).read_bytes()) for f in ("class_map.json", "role.json"))
    y = torch.tensor([labels[str(node)] for node in range(len(x))])
    official = tuple(torch.tensor(sorted(role[part])) for part in ("tr", "va", "te"))
    return _labelled(Graph.single(x, adjacency), y, official, inductive=True)


def ogb_graphs(folder: Traversable, name: str) -> Dataset:
    def table(part: str) -> Tensor:
        return _integers(folder / "raw" / f"{part}.csv.gz")

    sizes, counts = table("num-node-list")[:, 0], table("num-edge-list")[:, 0]
    bonds = table("edge") + offsets(sizes)[:-1].repeat_interleave(counts)[:, None]
    graph = features.atoms(table("node-feat"), adjacency_of(bonds, int(sizes.sum())), sizes)
    if (folder / "raw" / "edge-feat.csv.gz").is_file():
        graph = features.with_bonds(graph, bonds, table("edge-feat"), counts)
    official = _ogb_indices(folder / "split" / "scaffold")
    return _labelled(graph, table("graph-label")[:, 0], official)


def ogb_nodes(folder: Traversable, name: str) -> Dataset:
    graph = _ogb_graph(folder, _integers(folder / "raw" / "edge.csv.gz"))
    y = _integers(folder / "raw" / "node-label.csv.gz")[:, 0]
    return _labelled(graph, y, _ogb_indices(folder / "split" / "time"))


def ogb_links(folder: Traversable, name: str) -> Dataset:
    [scheme] = (child for child in (folder / "split").iterdir() if child.is_dir())
    allowed: list[Any] = [np.ndarray, np.dtype, np.dtypes.Int64DType, np.dtypes.Int32DType]
    allowed += [
        (_RECONSTRUCT, f"numpy.{core}.multiarray._reconstruct") for core in ("core", "_core")
    ]
    splits = []
    for part in ("train", "valid", "test"):
        with (scheme / f"{part}.pt").open("rb") as file, torch.serialization.safe_globals(allowed):
            arrays = torch.load(file, weights_only=True)
        links = torch.as_tensor(arrays["edge"]).long()
        splits.append(labelled_pairs(links, torch.as_tensor(arrays.get("edge_neg", links[:0]))))
    graph = _ogb_graph(folder, splits[0].anchors)
    encoding = features.IDENTITIES if isinstance(graph.x, Sparse) else AS_GIVEN
    return Dataset(graph.described(encoding), official=(splits[0][:0], *splits[1:]))


def _ogb_graph(folder: Traversable, edges: Tensor) -> Graph:
    adjacency = adjacency_of(edges, int(_integers(folder / "raw" / "num-node-list.csv.gz")))
    file = folder / "raw" / "node-feat.csv.gz"
    if file.is_file():
        return Graph.single(features.numeric(_table(file, np.float32)), adjacency)
    return Graph.single(features.identities(len(adjacency)), adjacency)


def _ogb_indices(folder: Traversable) -> tuple[Tensor, ...]:
    return tuple(_integers(folder / f"{part}.csv.gz")[:, 0] for part in ("train", "valid", "test"))


def _labelled(
    graph: Graph, labels: Tensor, official: tuple[Tensor, ...] = (), inductive: bool = False
) -> Dataset:
    items = len(graph.sizes) if len(graph.sizes) > 1 else graph.nodes
    if len(labels) != items or len(graph.x) != graph.nodes:
        raise ValueError("the files disagree on the number of nodes or graphs")
    classes, y = labels.unique(return_inverse=True)
    if len(classes) < 2:
        raise ValueError("its labels have only one class")
    splits = tuple(Split(anchors, y[anchors]) for anchors in official)
    return Dataset(graph, y, tuple(map(str, classes.tolist())), splits, inductive=inductive)


def _table(path: Traversable, dtype: type) -> np.ndarray:
    data = path.read_bytes()
    data = gzip.decompress(data) if path.name.endswith(".gz") else data
    if not data or data.isspace():
        raise ValueError(f"{path.name} is empty")
    try:
        return np.loadtxt(TextIOWrapper(BytesIO(data), "utf-8-sig"), dtype, None, ",", ndmin=2)
    except ValueError as error:
        raise ValueError(f"{path.name} is not a table of numbers ({error})") from error


def _integers(path: Traversable) -> Tensor:
    values = _table(path, np.float64)
    if not (np.abs(values) < 2**53).all() or (values != values.round()).any():
        raise ValueError(f"{path.name} is not a table of whole numbers")
    return torch.from_numpy(values.astype(np.int64))


def csr(arrays: Any, prefix: str) -> Any:
    parts = tuple(arrays[prefix + part] for part in ("data", "indices", "indptr"))
    matrix = scipy.sparse.csr_array(parts, shape=tuple(arrays[prefix + "shape"]))
    matrix.check_format(full_check=True)
    return matrix


def _adjacency(matrix: Any) -> Sparse:
    return adjacency_of(torch.from_numpy(np.stack(matrix.nonzero(), 1)), matrix.shape[0])


_RECONSTRUCT = np.empty(0).__reduce__()[0]


class _ArrayUnpickler(pickle.Unpickler):
    """Planetoid's files are pickles. This reads their arrays and refuses any other object."""

    def find_class(self, module: str, name: str) -> Any:
        known = {
            kind.__name__: kind
            for kind in (np.ndarray, np.dtype, scipy.sparse.csr_matrix, defaultdict, list)
        }
        if name in known or name == "_reconstruct":
            return known.get(name, _RECONSTRUCT)
        raise pickle.UnpicklingError(f"it holds a {module}.{name}, which is not an array")
