"""Read PyG objects."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch

from lightgntk_core.datasets.importing.parts import Contents, Part
from lightgntk_core.errors import UserError

_OWN, _NEEDED = ("ptr", "anchor"), {"x", "y", "edge_index"}


def read(name: str, graphs: Sequence[Any]) -> Contents:
    """PyG `Data` objects: one graph with node labels, or many with a label each."""
    from torch_geometric.data import Batch, Data

    if not all(isinstance(graph, Data) for graph in graphs):
        raise UserError("Give homogeneous PyG Data objects; to_homogeneous() makes them.")
    parts = [{key: v for key, v in each.to_dict().items() if key != "num_nodes"} for each in graphs]
    others = [key for key, values in parts[0].items() if not _is_array(values)]
    parts = [{key: v for key, v in part.items() if key not in others} for part in parts]
    for part in parts:
        for key in sorted(part.keys() & {"adj_t", "adj"}) if "edge_index" not in part else ():
            matrix = sp.coo_array(_array(part.pop(key)))
            ends = (matrix.col, matrix.row) if key == "adj_t" else (matrix.row, matrix.col)
            part["edge_index"] = torch.from_numpy(np.stack(ends)).long()
            if (matrix.data != 1).any():
                part["edge_weight"] = torch.from_numpy(matrix.data)
    others += sorted(set().union(*parts) - set.intersection(*map(set, parts)) - _NEEDED)
    parts = [{key: v for key, v in part.items() if key not in others} for part in parts]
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
    arrays = {key: _array(values) for key, values in parts[0].items() if key != "batch"}
    found = [Part(key, values, key if key in _OWN else "") for key, values in arrays.items()]
    found.append(Part("num_nodes", np.array(sum(sizes)), "num_nodes"))
    has_pairs = any(v.ndim == 2 and 2 in v.shape for k, v in arrays.items() if k not in _NEEDED)
    if "edge_index" not in arrays and not has_pairs:
        found.append(Part("edge_index", np.empty((2, 0), int)))
    directed = None
    ends = arrays.get("edge_index", np.empty(0))
    if ends.ndim == 2 and len(ends) == 2 and ends.dtype.kind == "i":
        there, back = (np.sort((u.astype(np.int64) << 32) + v) for u, v in (ends, ends[::-1]))
        directed = None if np.array_equal(there, back) else True
    return Contents(name, found, directed, unused=tuple(others))


def _is_array(values: Any) -> bool:
    return isinstance(values, torch.Tensor | np.ndarray | np.number | int | float) or (
        isinstance(values, list) and all(isinstance(value, int | float) for value in values)
    )


def _array(values: Any) -> Any:
    if not isinstance(values, torch.Tensor):
        return np.asarray(values)
    values = values.detach().cpu()
    values = values.float() if values.is_floating_point() else values
    if values.layout == torch.strided:
        return values.numpy()
    entries = values.to_sparse_coo().coalesce()
    return sp.csr_array((entries.values().numpy(), entries.indices().numpy()), tuple(values.shape))
