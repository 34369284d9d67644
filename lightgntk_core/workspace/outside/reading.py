"""Read a set from a file or an object into the names of our `.npz` export. No code in it runs."""

import json
import re
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch

from lightgntk_core.errors import UserError
from lightgntk_core.workspace.export import graphslim

Parts = dict[str, Any]
"""`ids`, or `x`, `y` and other arrays; and any facts that an export of ours records."""
ACCEPTED = (
    "Give an exported .npz or .pt, GraphSlim's files, ids in a list or a .txt, .csv or .json "
    "file, or in Python a PyG Data or a list of them."
)


def read(given: Any) -> tuple[str, Parts]:
    """A title for the set, and its parts."""
    if not isinstance(given, str | PathLike):
        parts = _object(given)
        return "ids" if "ids" in parts else "data", parts
    path = Path(given).expanduser()
    if not path.exists():
        raise UserError(f"There is no {path}. {ACCEPTED}")
    try:
        return path.resolve().stem, _file(path)
    except UserError:
        raise
    except Exception as error:  # Each library has its own errors for a damaged file.
        raise UserError(
            f"Could not read {path.name}: it is damaged, or holds more than tensors and plain "
            f"values. {ACCEPTED}"
        ) from error


def _file(path: Path) -> Parts:
    suffix = path.suffix.lower()
    if path.is_dir():
        return _graphslim(graphslim.only_set_in(path))
    if suffix == ".npz":
        with np.load(path, allow_pickle=False) as arrays:
            return dict(arrays)
    if suffix == ".pt":
        stored = _load(path)
        if graphslim.NAME.fullmatch(path.name) and isinstance(stored, torch.Tensor):
            return _graphslim(path)
        return _object(stored)
    if suffix == ".json":
        return _object(json.loads(path.read_text("utf-8-sig")))
    if suffix == ".csv":
        return _table(path)
    if suffix == ".txt":
        return {"ids": re.findall(r"[^\s,]+", path.read_text("utf-8-sig"))}
    raise UserError(f"Cannot read a set from {path.name}. {ACCEPTED}")


def _load(path: Path) -> Any:
    with torch.sparse.check_sparse_tensor_invariants():
        return torch.load(path, "cpu", weights_only=True)


def _object(given: Any) -> Parts:
    if isinstance(given, dict):
        if isinstance(given.get("graphs"), list):
            return given | _union(given["graphs"])
        if given.keys().isdisjoint({"ids", "x"}):
            raise UserError(f"Cannot read a set from a dict with neither ids nor x. {ACCEPTED}")
        return given
    if hasattr(given, "edge_index"):
        return _union(given.to_data_list() if hasattr(given, "to_data_list") else [given])
    if hasattr(given, "tolist"):
        given = given.tolist()
    if not isinstance(given, list | tuple | range):
        raise UserError(f"Cannot read a set from a {type(given).__name__}. {ACCEPTED}")
    if given and all(hasattr(each, "edge_index") for each in given):
        return _union(list(given))
    return {"ids": [each.tolist() if hasattr(each, "tolist") else each for each in given]}


def _union(items: list[Any]) -> Parts:
    """PyG graphs, or their dicts, as one."""
    graphs = [each if isinstance(each, dict) else each.to_dict() for each in items]
    if len(graphs) == 1:
        return graphs[0]
    try:
        ptr = np.cumsum([0, *(len(graph["x"]) for graph in graphs)]).tolist()
        edges = [graph.get("edge_index", torch.zeros(2, 0).long()).cpu() for graph in graphs]
        weights = []
        for graph, ends in zip(graphs, edges, strict=True):
            if ends.numel() and not 0 <= ends.min() <= ends.max() < len(graph["x"]):
                raise UserError("An edge names a node that its graph lacks. Number them from 0.")
            weights.append(graph.get("edge_weight", torch.ones(ends.shape[1])).cpu())
        summaries = [graph["node_summaries"] for graph in graphs if "node_summaries" in graph]
        return {
            "node_summaries": torch.cat(summaries) if summaries else None,
            "x": torch.cat([graph["x"] for graph in graphs]),
            "y": torch.stack([torch.as_tensor(graph["y"]).squeeze() for graph in graphs]),
            "edge_index": torch.cat([ends + at for ends, at in zip(edges, ptr, strict=False)], 1),
            "edge_weight": torch.cat(weights),
            "ptr": ptr,
        }
    except (KeyError, RuntimeError) as error:
        raise UserError("Every graph needs an x and a y, as wide as the other graphs'.") from error


def _graphslim(path: Path) -> Parts:
    *tensors, about = graphslim.siblings(path)
    for each in tensors:
        if not each.exists():
            raise UserError(f"{each.name} is missing. Put GraphSlim's three files in one folder.")
    adj, x, y = map(_load, tensors)
    if adj.shape != (len(x), len(x)):
        raise UserError(f"{tensors[0].name} must be {len(x)} × {len(x)}, a row for each node.")
    links = adj.detach().to_sparse_coo().coalesce()
    facts = json.loads(about.read_text("utf-8")) if about.exists() else {}
    return facts | {"x": x, "y": y, "edge_index": links.indices(), "edge_weight": links.values()}


def _table(path: Path) -> Parts:
    import pandas as pd

    rows = pd.read_csv(path, header=None, dtype=str, na_filter=False, encoding="utf-8-sig")
    header, parts = rows.iloc[0].tolist(), {}
    if "lightgntk_spec" in header:
        rows = rows.map(lambda cell: cell.removeprefix("'"))  # The guard against formulas.
        parts["spec"] = rows.iloc[1, header.index("lightgntk_spec")]
        parts["table"] = rows.iloc[1:].set_axis(rows.iloc[0], axis=1)
        return parts
    if "id" in header or {"source", "target"} <= {*header}:
        return {"table": rows.iloc[1:].set_axis(header, axis=1)}
    return {"ids": rows.to_numpy().ravel().tolist()}
