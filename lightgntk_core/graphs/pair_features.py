"""What a graph says of a pair of nodes, with no training. The pair must not be one of its edges."""

import torch
from torch import Tensor
from torch.nn import functional as F

from lightgntk_core.graphs.graph import Graph
from lightgntk_core.graphs.low_rank import TILE, low_rank, width_for
from lightgntk_core.graphs.overlap import OVERLAPS, overlap

PAIR_FEATURES = (
    *OVERLAPS,
    "coarse low-rank score",
    "medium low-rank score",
    "fine low-rank score",
    "filled-in low-rank score",
    "cosine of features",
    "cosine of features over 2 hops",
    "cosine of features over 4 hops",
)
"""The name of each column. Stored models read columns by position, so new ones go last."""


def pair_features(graph: Graph, pairs: Tensor) -> Tensor:
    """Symmetric features [pairs, 16]. A pair's row does not depend on the other pairs."""
    links = graph.adjacency.filter(graph.adjacency.rows != graph.adjacency.columns)
    return torch.cat([overlap(graph, pairs), low_rank(links, pairs), _cosines(graph, pairs)], 1)


def _cosines(graph: Graph, pairs: Tensor) -> Tensor:
    """Of the ends' centred features, averaged over 0, 2 and 4 hops. Wide ones are sketched."""
    x, width = graph.x, width_for(graph.nodes)
    if x.shape[1] > width:
        x = x @ torch.randn(x.shape[1], width, generator=torch.Generator().manual_seed(0))
    near = F.normalize(x.to_dense() - x.to_dense().mean(0))
    columns = [_products(near, pairs)]
    for _ in range(2):
        near = graph.averaging @ (graph.averaging @ near)
        columns.append(_products(F.normalize(near), pairs))
    return torch.stack(columns, 1)


def _products(vectors: Tensor, pairs: Tensor) -> Tensor:
    tiles = (F.embedding(some.T, vectors) for some in pairs.split(TILE))
    return torch.cat([u.mul_(v).sum(1) for u, v in tiles])
