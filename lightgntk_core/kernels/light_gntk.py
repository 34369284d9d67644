"""KIDD's kernel between graphs: aggregate, one ReLU layer, aggregate again, and pool.

The last two steps are linear, so together they weight each node by its degree: K = PΘP′ᵀ.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from torch import Tensor

from lightgntk_core.graphs.graph import Graph, pooling
from lightgntk_core.graphs.sparse import Sparse
from lightgntk_core.kernels.sntk import Kernel

_LAYER = Kernel("ntk", rounds=1, depth=1)


@dataclass(frozen=True)
class Graphs:
    """One side of the kernel: aggregated features `z`, and P as `pool` [graphs, rows of z]."""

    z: Tensor
    pool: Sparse

    @staticmethod
    def of(graph: Graph) -> Graphs:
        pool = replace(pooling(graph.ptr, graph.nodes), values=graph.degree)
        return Graphs(graph.adjacency @ graph.x.to_dense(), pool)

    def merged(self) -> Graphs:
        """The same side with equal rows of z computed once. Molecules have few distinct ones."""
        z, row = self.z.unique(dim=0, return_inverse=True)
        return Graphs(z, replace(self.pool, columns=row, width=len(z)))


def light_gntk(left: Graphs, right: Graphs) -> Tensor:
    theta = _LAYER(_LAYER.prepare(left.z), _LAYER.prepare(right.z))
    return (right.pool @ (left.pool @ theta).T).T
