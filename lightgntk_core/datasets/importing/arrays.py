"""Graphs as arrays by their roles, which number their nodes."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from lightgntk_core.datasets.importing import limits
from lightgntk_core.datasets.importing.mapping import SIDES, setting
from lightgntk_core.datasets.importing.source import Source
from lightgntk_core.datasets.importing.table import Table
from lightgntk_core.errors import UserError

STATED = {
    "ptr": "ptr",
    "anchor": "anchor",
    "num_nodes": "num_nodes",
    "ids": "ids",
    "node_names": "ids",
    "classes": "classes",
    "class_names": "classes",
}
"""The roles that only arrays have, by the arrays' names."""


def expect(name: str, values: Any, count: int, what: str) -> None:
    if values.shape[:1] != (count,):
        raise UserError(
            f"{name} has shape {values.shape}, but there are {count:,} {what}. "
            "Give one row for each; a file may be cut short."
        )


def edge_table(name: str, edges: Any) -> tuple[Table, int | None]:
    """The edges of a list of pairs or of an adjacency matrix, and the size of such a matrix."""
    if edges.ndim == 2 and edges.dtype.kind in "biuf":
        if not sp.issparse(edges) and 2 in edges.shape and not (edges % 1).any():
            ends = (edges if len(edges) == 2 else edges.T).astype(np.int64)
            limits.check(name, ends.shape[1], "edges")
            return Table.of(name, {"source": ends[0], "target": ends[1]}), None
        if edges.shape[0] == edges.shape[1]:
            matrix = sp.coo_array(edges)
            matrix.eliminate_zeros()
            columns = {"source": matrix.row, "target": matrix.col}
            if (matrix.data != 1).any():
                columns["weight"] = matrix.data
            return Table.of(name, columns), edges.shape[0]
    raise UserError(
        f"{name}: the edges must be pairs of integers or a square matrix, not {edges.dtype} "
        f"{edges.shape}. Save them so, or choose others with ",
        setting("files", role="edges"),
        ".",
    )


def features(name: str, x: Any) -> Any:
    if x.dtype.kind not in "biuf" or x.ndim not in (1, 2):
        raise UserError(f"{name}: x must be numbers [nodes, columns], not {x.dtype} {x.shape}.")
    return sp.csr_array(x) if sp.issparse(x) else x.reshape(len(x), -1)


def source_of(name: str, arrays: dict[str, Any], split_number: int | None = None) -> Source:
    links, size = edge_table(f"{name}: edge_index", arrays["edges"])
    edges = links.frame[["source", "target"]].to_numpy().T
    x = features(name, arrays["features"]) if "features" in arrays else None
    ptr, anchor, y = arrays.get("ptr"), arrays.get("anchor"), arrays.get("labels")
    y = y.toarray() if sp.issparse(y) else y  # type: ignore[union-attr]
    notes: list[str] = []
    if size is None and x is not None:
        size = x.shape[0]
    elif size is None and ptr is not None:
        size = ptr[-1]
    elif size is None:
        labelled = len(y) if y is not None and anchor is None else 0
        size = max(edges.max(initial=-1) + 1, labelled)
    count = int(np.max(arrays.get("num_nodes", size)))
    limits.check(name, count, "nodes")
    if x is not None:
        expect(f"{name}: x", x, count, "nodes")

    nodes = pd.DataFrame(index=pd.RangeIndex(count))
    graphs = None
    if ptr is not None:
        if ptr[0] or ptr[-1] != count or (np.diff(ptr) < 0).any():
            raise UserError(f"{name}: ptr must rise from 0 to the {count:,} nodes.")
        nodes["graph"] = np.repeat(np.arange(len(ptr) - 1), np.diff(ptr))
        if y is None or len(y) == len(ptr) - 1:
            graphs = pd.DataFrame({"graph": np.arange(len(ptr) - 1)})
    if anchor is not None and anchor.ndim == 2 and y is not None:
        # Picked pairs: class 1 holds the links.
        edges = np.hstack([edges, anchor[(y.argmax(1) if y.ndim == 2 else y) == 1].T])
        links = Table.of(links.name, {"source": edges[0], "target": edges[1]})
        ids = arrays.get("ids")
        facts = pd.DataFrame({} if ids is None else {"id": ids.ravel().astype(str)}, anchor.ravel())
        facts = facts[~facts.index.duplicated()]
    else:
        rows = graphs.index if graphs is not None else nodes.index if anchor is None else anchor
        what = "graphs" if graphs is not None else "nodes"
        columns: dict[str, Any] = {}
        if (ids := arrays.get("ids")) is not None:
            expect(f"{name}: ids", ids, len(rows), what)
            columns["id"] = ids if ids.dtype.kind == "i" and anchor is None else ids.astype(str)
        if sides := {side: arrays[side] for side in SIDES if side in arrays}:
            columns["split"] = split_of(name, sides, len(rows), split_number, notes)
        if y is not None:
            expect(f"{name}: y", y, len(rows), what)
            columns |= labels_of(y, arrays.get("classes"), notes)
        facts = pd.DataFrame(columns, rows)
    if graphs is not None:
        graphs = graphs.join(facts)
        if "id" in graphs:
            graphs["graph"] = graphs.pop("id")
            nodes["graph"] = graphs["graph"].to_numpy()[nodes["graph"]]
    else:
        nodes = nodes.join(facts)
    if "node_ids" in arrays:
        expect(f"{name}: node_ids", arrays["node_ids"], count, "nodes")
        nodes["id"] = arrays["node_ids"].astype(str)
    if "id" in nodes:
        for column, end in zip(links.columns, edges, strict=False):
            links.refuse((end < 0) | (end >= count), column, "is not a node. Remove that edge.")
        ids = nodes["id"].fillna("context-" + nodes.index.to_series().astype("str"))
        nodes["id"] = ids
        source, target = ids.to_numpy()[edges]
        links = Table(links.name, links.frame.assign(source=source, target=target))
    described = None if graphs is None else Table.of(name, graphs)
    return Source(
        name, graphs=described, nodes=Table.of(name, nodes), edges=links, x=x, notes=tuple(notes)
    )


def split_of(
    name: str, sides: dict[str, np.ndarray], count: int, number: int | None, notes: list[str]
) -> np.ndarray:
    """Each item's split, from a mask or a list of positions for each side, or several of them."""
    split, several = np.full(count, "", object), 1
    for side, values in sides.items():
        is_mask = count in values.shape and np.isin(values, (0, 1)).all()
        if values.ndim == 2:
            is_across = len(values) == count if is_mask else values.shape[1] == 1
            values = values.T if is_across else values
            several = max(several, len(values))
            values = values[min(number or 0, len(values) - 1)]
        if is_mask:
            values = np.flatnonzero(values)
        is_list = values.ndim == 1 and (values.dtype.kind in "iu" or not len(values))
        if not is_list or ((values < 0) | (values >= count)).any():
            raise UserError(
                f"{name}: the {side} split is neither a mask of the {count:,} items nor a list "
                "of their positions. Correct it, or go without, with ",
                setting("files", "", "split"),
                ".",
            )
        if (split[values.astype(np.int64)] != "").any():
            raise UserError(f"{name}: the {side} split overlaps another. Put each item in one.")
        split[values.astype(np.int64)] = side
    if (number or 0) >= several:
        choice = setting("split_number", several - 1)
        raise UserError(f"{name} has no split {number}. They count from 0, up to ", choice, ".")
    if several > 1:
        notes.append(f"There are {several} splits, and number {number or 0} is used.")
    return split


def labels_of(y: np.ndarray, classes: np.ndarray | None, notes: list[str]) -> dict[str, Any]:
    """A column of labels, or one for each task."""
    y = y.reshape(len(y), -1)
    if y.shape[1] > 1:
        if y.dtype.kind not in "biuf" or not np.allclose(y.sum(1), 1, atol=1e-3):
            return {f"y{task}": column for task, column in enumerate(y.T)}
        notes.append("Each row of y shares 1 among the classes; the largest share is the label.")
        y = y.argmax(1)
    labels = pd.Series(y.ravel())
    if y.dtype.kind in "iu":
        if labels[labels >= 0].nunique() > 1:  # As in PyG, a negative label then means none.
            labels = labels.astype("Int64").where(labels >= 0)
        if classes is not None and labels.max() < len(classes):
            labels = labels.map(dict(enumerate(classes.astype(str).tolist())))
    return {"label": labels.array}
