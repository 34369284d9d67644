"""Formats that number their nodes: .npz files, TU files and PyG objects."""

import io
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
import torch

from lightgntk_core.data import features, readers
from lightgntk_core.errors import UserError
from lightgntk_core.importing import limits
from lightgntk_core.importing.source import Source
from lightgntk_core.importing.table import Table
from lightgntk_core.wording import listed

TU_PARTS = ("A", "graph_indicator", "graph_labels", "node_labels", "node_attributes")
MASKS = {"train_mask": "train", "val_mask": "valid", "valid_mask": "valid", "test_mask": "test"}


def archive(name: str, data: bytes) -> zipfile.ZipFile:
    """A zip of a permitted size. No member reads as more than the size that it declares."""
    opened = zipfile.ZipFile(io.BytesIO(data))
    limits.check(name, sum(each.file_size for each in opened.infolist()), "bytes once unpacked")
    return opened


def load_npz(name: str, data: bytes) -> tuple[dict[str, np.ndarray], list[str]]:
    """The plain arrays, and the names of the pickled ones, which are never opened."""
    opened, arrays = archive(name, data), {}
    names = [member.removesuffix(".npy") for member in opened.namelist()]
    for array, member in zip(names, opened.namelist(), strict=True):
        with suppress(ValueError), opened.open(member) as file:
            arrays[array] = np.lib.format.read_array(file, allow_pickle=False)
    return arrays, [array for array in names if array not in arrays]


def npz(name: str, data: bytes) -> Source:
    """The gnn-benchmark layout, or PyG's names as an export has them."""
    arrays, closed = load_npz(name, data)
    arrays = {array.replace("_matrix.", "_"): values for array, values in arrays.items()}
    if "adj_data" in arrays:
        limits.check(name, int(arrays["adj_shape"].max()), "nodes")
        adjacency = readers.csr(arrays, "adj_")
        renamed = {"attr_matrix": "x", "labels": "y", "class_names": "classes", "node_names": "ids"}
        given = {ours: arrays[theirs] for theirs, ours in renamed.items() if theirs in arrays}
        if "attr_data" in arrays:
            given["x"] = readers.csr(arrays, "attr_")
        if "labels_data" in arrays:
            given["y"] = readers.csr(arrays, "labels_").toarray()
        arrays = given | {"edge_index": np.stack(adjacency.nonzero())}
        arrays["num_nodes"] = np.array(adjacency.shape[0])
    if needed := {"x", "y", "labels", "edge_index", "adj_data", "attr_data"} & set(closed):
        raise UserError(
            f"{name}: {listed(sorted(needed))} is pickled or damaged, so it is not opened. "
            "Save plain arrays of numbers or text."
        )
    if "edge_index" not in arrays:
        raise UserError(
            f"{name} has neither edge_index nor adj_data. Save x, edge_index and y, or use the "
            "gnn-benchmark layout."
        )
    source = _source(name, arrays)
    notes = (f"Pickled arrays were not opened: {listed(closed)}.",) * bool(closed)
    atoms = str(arrays.get("encoding")) == features.ATOMS
    return replace(source, atoms=atoms, notes=source.notes + notes)


def pyg(name: str, graphs: Sequence[Any]) -> Source:
    """PyG `Data` objects: one graph with node labels, or many with a label each."""
    from torch_geometric.data import Batch, Data

    if not all(isinstance(graph, Data) for graph in graphs):
        raise UserError("Give homogeneous PyG Data objects; to_homogeneous() makes them.")
    wanted = ("x", "edge_index", "y", "anchor", "edge_weight", "edge_attr", *MASKS)
    parts = [{part: each[part] for part in wanted if part in each} for each in graphs]
    sizes = [each.num_nodes or 0 for each in graphs]
    if len(graphs) > 1:
        try:
            batch = Batch.from_data_list(
                [Data(**part, num_nodes=size) for part, size in zip(parts, sizes, strict=True)]
            )
        except (RuntimeError, KeyError) as error:
            raise UserError(
                f"The graphs differ in their attributes ({error}). Match them."
            ) from None
        parts = [{part: batch[part] for part in parts[0]} | {"ptr": batch.ptr}]
    elif isinstance(graphs[0], Batch):
        parts[0]["ptr"] = graphs[0].ptr
    arrays = {part: _array(values) for part, values in parts[0].items()}
    arrays.setdefault("edge_index", np.empty((2, 0), int))
    return _source(name, arrays | {"num_nodes": np.array(sum(sizes))})


def tu(name: str, files: dict[str, tuple[str, bytes]], notes: tuple[str, ...] = ()) -> Source:
    """As for the TU benchmarks, the features are the node labels or else the node attributes."""

    def read(part: str, dtype: type = np.int64) -> np.ndarray:
        if part not in files:
            raise UserError(f"{name} has no file NAME_{part}.txt. Add it.")
        file, data = files[part]
        try:
            return pd.read_csv(io.BytesIO(data), header=None, dtype=dtype).to_numpy()
        except (ValueError, OverflowError) as error:
            raise UserError(
                f"{file} is not a table of numbers ({str(error).strip()}). "
                "It may be cut short; save it again."
            ) from None

    def per_node(part: str, dtype: type) -> np.ndarray:
        _expect(files[part][0], values := read(part, dtype), len(owner), "nodes")
        return values

    owner, x = read("graph_indicator")[:, 0], None
    nodes = {"id": np.arange(1, len(owner) + 1), "graph": owner - owner.min()}
    graphs = {"graph": np.unique(nodes["graph"])}
    codes: dict[str, np.ndarray] = {}
    if "graph_labels" in files:
        labels = read("graph_labels", np.float64)[:, 0]
        _expect(files["graph_labels"][0], labels, len(graphs["graph"]), "graphs")
        graphs["label"] = labels
    if "node_labels" in files:
        columns = per_node("node_labels", np.int64).T
        codes = {f"node_label_{at}" if at else "node_label": c for at, c in enumerate(columns)}
        unread = "The node attributes were not read, as there are node labels."
        notes += (unread,) * ("node_attributes" in files)
    elif "node_attributes" in files:
        x = per_node("node_attributes", np.float32)
    edges = dict(zip(("source", "target"), read("A").T, strict=False))
    return Source(
        name,
        graphs=Table.of(files.get("graph_labels", files["graph_indicator"])[0], graphs),
        nodes=Table.of(files["graph_indicator"][0], nodes | codes),
        edges=Table.of(files["A"][0], edges),
        x=x, categorical=tuple(codes), notes=notes,
    )  # fmt: skip


def _array(values: Any) -> Any:
    if not isinstance(values, torch.Tensor):
        return np.asarray(values)
    values = values.detach().cpu()
    values = values.float() if values.is_floating_point() else values
    if values.layout == torch.strided:
        return values.numpy()
    entries = values.to_sparse_coo().coalesce()
    return sp.csr_array((entries.values().numpy(), entries.indices().numpy()), tuple(values.shape))


def _expect(name: str, values: Any, count: int, what: str) -> None:
    if values.shape[:1] != (count,):
        raise UserError(
            f"{name} has shape {values.shape}, but there are {count:,} {what}. "
            "Give one row for each; a file may be cut short."
        )


def _source(name: str, arrays: dict[str, Any]) -> Source:
    edges, x, notes = arrays["edge_index"], arrays.get("x"), []
    if edges.ndim != 2 or len(edges) != 2 or edges.dtype.kind not in "iu":
        raise UserError(f"{name}: edge_index must be integers [2, edges], not {edges.shape}.")
    ptr, anchor, y = arrays.get("ptr"), arrays.get("anchor"), arrays.get("y")
    ends = x.shape[0] if x is not None else edges.max(initial=-1) + 1 if ptr is None else ptr[-1]
    count = int(arrays.get("num_nodes", ends))
    limits.check(name, count, "nodes")
    if x is not None:
        _expect(f"{name}: x", x, count, "nodes")
        if x.dtype.kind not in "biuf" or x.ndim > 2:
            raise UserError(f"{name}: x must be numbers [nodes, columns], not {x.dtype} {x.shape}.")
        x = x[:, None] if x.ndim == 1 else x
    if unread := sorted(arrays.keys() & {"edge_weight", "edge_attr"}):
        notes.append(f"Edges are unweighted here, so {listed(unread)} was not read.")

    nodes = pd.DataFrame(index=pd.RangeIndex(count))
    graphs = None
    if ptr is not None:
        if ptr[0] or ptr[-1] != count or (np.diff(ptr) < 0).any():
            raise UserError(f"{name}: ptr must rise from 0 to the {count:,} nodes.")
        nodes["graph"] = np.repeat(np.arange(len(ptr) - 1), np.diff(ptr))
        if y is None or len(y) == len(ptr) - 1:
            graphs = pd.DataFrame({"graph": np.arange(len(ptr) - 1)})
    if (
        anchor is not None and anchor.ndim == 2 and y is not None
    ):  # Picked pairs: class 1 holds the links.
        edges = np.hstack([edges, anchor[(y.argmax(1) if y.ndim == 2 else y) == 1].T])
        ids = arrays.get("ids")
        facts = pd.DataFrame({} if ids is None else {"id": ids.ravel().astype(str)}, anchor.ravel())
        facts = facts[~facts.index.duplicated()]
    else:
        rows = graphs.index if graphs is not None else nodes.index if anchor is None else anchor
        what = "graphs" if graphs is not None else "nodes"
        facts = pd.DataFrame(_facts(name, arrays, len(rows), what, notes), rows)
    if graphs is not None:
        graphs = graphs.join(facts)
        if "id" in graphs:
            graphs["graph"] = graphs.pop("id")
            nodes["graph"] = graphs["graph"].to_numpy()[nodes["graph"]]
    else:
        nodes = nodes.join(facts)
    links = Table.of(f"{name}: edge_index", {"source": edges[0], "target": edges[1]})
    if "id" in nodes:
        for column, end in zip(links.columns, edges, strict=True):
            links.refuse((end < 0) | (end >= count), column, "is not a node. Remove that edge.")
        ids = nodes["id"].fillna("context-" + nodes.index.to_series().astype("str"))
        nodes["id"] = ids
        links = Table.of(links.name, {c: ids.to_numpy()[end] for c, end in links.frame.items()})
    return Source(
        name, graphs=None if graphs is None else Table.of(name, graphs),
        nodes=Table.of(name, nodes), edges=links, x=x, notes=tuple(notes),
    )  # fmt: skip


def _facts(
    name: str, arrays: dict[str, Any], count: int, what: str, notes: list[str]
) -> dict[str, Any]:
    """The id, label and split columns of the graphs or nodes."""
    facts: dict[str, Any] = {}
    for array in sorted(arrays.keys() & {"y", "ids", *MASKS}):
        _expect(f"{name}: {array}", arrays[array], count, what)
    if "ids" in arrays:
        ids = arrays["ids"]
        facts["id"] = ids if ids.dtype.kind == "i" and "anchor" not in arrays else ids.astype(str)
    for array in sorted(arrays.keys() & MASKS.keys()):
        mask = arrays[array].reshape(count, -1)
        split = facts.setdefault("split", np.full(count, "", object))
        if (split[chosen := mask[:, 0].astype(bool)] != "").any():
            raise UserError(f"{name}: {array} overlaps another mask. Put each item in one split.")
        split[chosen] = MASKS[array]
        notes += [f"{array} holds several splits; the first is used."] * (mask.shape[1] > 1)
    if "y" not in arrays:
        return facts
    y = arrays["y"].reshape(count, -1)
    if y.shape[1] > 1:
        if y.dtype.kind not in "biuf" or not np.allclose(y.sum(1), 1, atol=1e-3):
            return facts | {f"y{task}": column for task, column in enumerate(y.T)}
        notes.append("Each row of y shares 1 among the classes; the largest share is the label.")
        y = y.argmax(1)
    labels = pd.Series(y.ravel())
    if y.dtype.kind in "iu":
        if labels[labels >= 0].nunique() > 1:  # As in PyG, a negative label then means none.
            labels = labels.astype("Int64").where(labels >= 0)
        if "classes" in arrays and labels.max() < len(arrays["classes"]):
            labels = labels.map(dict(enumerate(arrays["classes"].astype(str).tolist())))
    return facts | {"label": labels.array}
