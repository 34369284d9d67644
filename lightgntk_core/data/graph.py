"""One graph, or many as a block-diagonal union."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from lightgntk_core.data.sparse import Matrix, Sparse, offsets, spans


def adjacency_of(edges: Tensor, nodes: int) -> Sparse:
    """Ã = A + I for undirected `edges` [m, 2]; direction, repeats and loops are ignored."""
    u, v = edges.long().unbind(1)
    if len(edges) and (edges.min() < 0 or edges.max() >= nodes):
        raise ValueError(f"an edge names a node that is not among the {nodes:,}")
    loops = torch.arange(nodes, device=edges.device) * (nodes + 1)
    keys = torch.cat([u * nodes + v, v * nodes + u, loops]).sort().values.unique_consecutive()
    ones = torch.ones(len(keys), device=keys.device)
    matrix = Sparse.from_sorted(keys // nodes, keys % nodes, ones, (nodes, nodes))
    return replace(matrix, symmetric=True)


def scaled(adjacency: Sparse, scale: Tensor) -> Sparse:
    """diag(scale) · adjacency · diag(scale)."""
    weights = scale.take(adjacency.rows).mul_(scale.take(adjacency.columns))
    return replace(adjacency, values=adjacency.values * weights)


def induced(adjacency: Sparse, nodes: Tensor) -> Sparse:
    """The adjacency among `nodes`, numbered in their order."""
    position = nodes.new_full((len(adjacency),), -1)
    position[nodes] = torch.arange(len(nodes), device=nodes.device)
    rows = adjacency[nodes]
    columns = position.take(rows.columns)
    inner = Sparse(rows.ptr, columns, rows.values, len(nodes), adjacency.symmetric)
    return inner.filter(columns >= 0)


@dataclass(frozen=True, eq=False)
class Graph:
    """Node features, the adjacency Ã with its self-loops, and each graph's node boundaries.

    Where `categories` is given, the dataset's columns are integer codes with that many values
    each, and `x` is their one-hot encoding.
    """

    x: Matrix
    adjacency: Sparse
    ptr: Tensor
    categories: tuple[int, ...] = ()

    @staticmethod
    def single(x: Matrix, adjacency: Sparse) -> Graph:
        return Graph(x, adjacency, torch.tensor([0, len(x)], device=x.device))

    @property
    def nodes(self) -> int:
        return len(self.adjacency)

    @cached_property
    def sizes(self) -> Tensor:
        return self.ptr.diff()

    @cached_property
    def degree(self) -> Tensor:
        """The diagonal of D̃, which counts the self-loop."""
        return self.adjacency.row_sums()

    @property
    def normalised(self) -> Sparse:
        """L = D̃^-½ Ã D̃^-½."""
        return self.powered(0)

    @cached_property
    def _powers(self) -> dict[float, Sparse]:
        return {0.5: self.adjacency}

    def powered(self, power: float) -> Sparse:
        """D̃^power L D̃^power."""
        if power not in self._powers:
            self._powers[power] = scaled(self.adjacency, self.degree ** (power - 0.5))
        return self._powers[power]

    @cached_property
    def averaging(self) -> Sparse:
        """D̃⁻¹ Ã, the mean over a node and its neighbours."""
        values = self.adjacency.values / self.degree[self.adjacency.rows]
        return replace(self.adjacency, values=values, symmetric=False)

    @cached_property
    def edges(self) -> Tensor:
        """Each undirected edge once, as [m, 2]."""
        u, v = self.adjacency.rows, self.adjacency.columns
        return torch.stack([u, v], 1)[u < v]

    def raw_features(self) -> Tensor:
        """Dense features in the dataset's own columns."""
        if not self.categories:
            return self.x.to_dense()
        assert isinstance(self.x, Sparse)
        first = offsets(self.ptr.new_tensor(self.categories))[:-1]
        return self.x.columns.view(self.nodes, -1) - first

    def take(self, graphs: Tensor | slice) -> Graph:
        """The union of the given graphs. A slice shares memory with this one."""
        starts, sizes = self.ptr[:-1][graphs], self.sizes[graphs]
        ptr = offsets(sizes)
        if isinstance(graphs, slice):
            first = int(starts[0])
            held = slice(first, first + int(ptr[-1]))
            x, rows = self.x[held], self.adjacency[held]
            columns = rows.columns - first
        else:
            nodes = spans(starts, sizes)
            x, rows = self.x[nodes], self.adjacency[nodes]
            columns = rows.columns - (starts - ptr[:-1]).repeat_interleave(rows.ptr[ptr].diff())
        adjacency = Sparse(rows.ptr, columns, rows.values, len(rows), symmetric=True)
        return Graph(x, adjacency, ptr, self.categories)

    def subgraph(self, nodes: Tensor) -> Graph:
        """The single graph that `nodes` induce."""
        return Graph.single(self.x[nodes], induced(self.adjacency, nodes))

    def within(self, nodes: Tensor, hops: int) -> Tensor:
        """Every node at most `hops` from one of `nodes`, in order."""
        reached = torch.zeros(self.nodes, dtype=torch.bool, device=nodes.device)
        for _ in range(hops):
            nodes = reached.index_fill_(0, self.adjacency[nodes].columns, True).nonzero()[:, 0]
        return nodes
