"""How much the neighbourhoods of two nodes overlap."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from lightgntk_core.graphs.graph import Graph
from lightgntk_core.graphs.sparse import chunk_slices

OVERLAPS = (
    "log common neighbours",
    "log Adamic–Adar",
    "log resource allocation",
    "resource allocation",
    "Jaccard index",
    "hub-promoted index",
    "Salton index",
    "log lower degree",
    "log higher degree",
)
ENTRIES_AT_ONCE = 2_000_000


def overlap(graph: Graph, pairs: Tensor) -> Tensor:
    """Symmetric features [pairs, 9] of each pair's common neighbours and degrees."""
    links = graph.adjacency.filter(graph.adjacency.rows != graph.adjacency.columns)
    degree = links.counts.float()
    safe = degree.clamp(min=2)
    weights = torch.stack([torch.ones_like(safe), 1 / safe.log(), 1 / safe], 1).numpy()
    matrix = links.to_scipy().astype(bool)
    u, v = pairs.unbind(1)

    def weigh_common(rows: slice) -> np.ndarray:
        return matrix[u[rows].numpy()].multiply(matrix[v[rows].numpy()]) @ weights

    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        parts = list(
            pool.map(weigh_common, chunk_slices(degree[u] + degree[v] + 1, ENTRIES_AT_ONCE))
        )
    common, adamic_adar, resource = torch.from_numpy(np.concatenate(parts)).unbind(1)
    low, high = degree[u].minimum(degree[v]), degree[u].maximum(degree[v])
    columns = [
        common.log1p(),
        adamic_adar.log1p(),
        resource.log1p(),
        resource,
        common / (low + high - common).clamp(min=1),
        common / low.clamp(min=1),
        common / (low * high).sqrt().clamp(min=1),
        low.log1p(),
        high.log1p(),
    ]
    return torch.stack(columns, 1)
