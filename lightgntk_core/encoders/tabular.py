"""Graphs, nodes and pairs as rows of a table, for models that know nothing of graphs."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from torch import Tensor

from lightgntk_core.encoders.subtrees import subtree_counts
from lightgntk_core.graphs.graph import Graph, pooling
from lightgntk_core.graphs.nested import moved
from lightgntk_core.graphs.sparse import Sparse
from lightgntk_core.tasks.dataset import Split
from lightgntk_core.tasks.levels import TILE, Level

Rows = Any
"""A float32 NumPy array or SciPy CSR array, with a row for each sample."""
MOST_PRODUCTS = 256


def measured_columns(graph: Graph) -> Tensor:
    """The features that are not all whole numbers, and that subtree counts so leave out."""
    x = graph.x
    if isinstance(x, Sparse):
        return x.columns[x.values != x.values.round()].unique().cpu()
    return (x != x.round()).any(0).nonzero()[:, 0].cpu()


def tabulate(level: Level, graph: Graph, measured: Tensor) -> Callable[[Split], Rows]:
    """A function that gives the rows of any split of this graph. It needs no training.

    A graph has log(1 + count) of each subtree, and the mean of its `measured` columns. A node has
    its own features, and their means over one and two hops. A pair has the cosines of those three
    between its ends, the product of the last if features are few, and its `overlap`.
    """
    graph = moved(graph, "cpu")
    x = graph.x.to_scipy() if isinstance(graph.x, Sparse) else graph.x.numpy()
    if not level.shares_graph:
        totals = pooling(graph.ptr, graph.nodes).to_scipy() @ x[:, measured.numpy()]
        means = dense(totals) / graph.sizes.clamp(min=1).numpy()[:, None]
        table = _beside([subtree_counts(graph).to_scipy().log1p(), means])
        return lambda split: table[split.anchors.cpu().numpy()]

    averaging = graph.averaging.to_scipy()
    near = averaging @ x
    hops = [x, near, averaging @ near]

    def rows(split: Split) -> Rows:
        if split.overlap is None:
            return _beside([hop[split.anchors.cpu().numpy()] for hop in hops])
        tiles = [_likeness(hops, pairs.numpy()) for pairs in split.anchors.cpu().split(TILE)]
        return _beside([np.concatenate(tiles), split.overlap.cpu().numpy()])

    return rows


def dense(rows: Rows) -> np.ndarray:
    return rows.toarray() if sparse.issparse(rows) else rows


def _likeness(hops: list[Rows], pairs: np.ndarray) -> np.ndarray:
    columns = []
    for hop in hops:
        u, v = hop[pairs[:, 0]], hop[pairs[:, 1]]
        lengths = np.sqrt((u * u).sum(1)) * np.sqrt((v * v).sum(1)) + 1e-12
        columns.append((u * v).sum(1) / lengths)
    if u.shape[1] <= MOST_PRODUCTS:
        columns.append(dense(u * v) / lengths[:, None])
    return np.column_stack(columns)


def _beside(blocks: list[Rows]) -> Rows:
    if not any(map(sparse.issparse, blocks)):
        return np.hstack(blocks, dtype=np.float32)
    return sparse.hstack(list(map(sparse.csr_array, blocks)), format="csr", dtype=np.float32)
