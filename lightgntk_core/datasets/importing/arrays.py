"""Graphs as arrays with PyG's names, which number their nodes."""

from typing import Any

import numpy as np
import pandas as pd

from lightgntk_core.datasets.importing import limits
from lightgntk_core.datasets.importing.source import Source
from lightgntk_core.datasets.importing.table import Table
from lightgntk_core.errors import UserError
from lightgntk_core.wording import listed

MASKS = {"train_mask": "train", "val_mask": "valid", "valid_mask": "valid", "test_mask": "test"}


def expect(name: str, values: Any, count: int, what: str) -> None:
    if values.shape[:1] != (count,):
        raise UserError(
            f"{name} has shape {values.shape}, but there are {count:,} {what}. "
            "Give one row for each; a file may be cut short."
        )


def source_of(name: str, arrays: dict[str, Any]) -> Source:
    edges, x, notes = arrays["edge_index"], arrays.get("x"), []
    if edges.ndim != 2 or len(edges) != 2 or edges.dtype.kind not in "iu":
        raise UserError(f"{name}: edge_index must be integers [2, edges], not {edges.shape}.")
    ptr, anchor, y = arrays.get("ptr"), arrays.get("anchor"), arrays.get("y")
    ends = x.shape[0] if x is not None else edges.max(initial=-1) + 1 if ptr is None else ptr[-1]
    count = int(arrays.get("num_nodes", ends))
    limits.check(name, count, "nodes")
    limits.check(name, edges.shape[1], "edges")
    if x is not None:
        expect(f"{name}: x", x, count, "nodes")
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
    if anchor is not None and anchor.ndim == 2 and y is not None:
        # Picked pairs: class 1 holds the links.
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
        expect(f"{name}: {array}", arrays[array], count, what)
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
