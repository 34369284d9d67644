"""Read PyG objects."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch

from lightgntk_core.datasets.importing.arrays import MASKS, source_of
from lightgntk_core.datasets.importing.source import Source
from lightgntk_core.errors import UserError


def read(name: str, graphs: Sequence[Any]) -> Source:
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
    return source_of(name, arrays | {"num_nodes": np.array(sum(sizes))})


def _array(values: Any) -> Any:
    if not isinstance(values, torch.Tensor):
        return np.asarray(values)
    values = values.detach().cpu()
    values = values.float() if values.is_floating_point() else values
    if values.layout == torch.strided:
        return values.numpy()
    entries = values.to_sparse_coo().coalesce()
    return sp.csr_array((entries.values().numpy(), entries.indices().numpy()), tuple(values.shape))
