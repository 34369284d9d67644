"""One graph, or many as a block-diagonal union."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from lightgntk_core.graphs.attributes import FEATURE, as_tensors
from lightgntk_core.graphs.listing import Listing
from lightgntk_core.graphs.schema import FeatureSchema
from lightgntk_core.graphs.sparse import Matrix, Sparse, as_slice, chunk_slices, offsets, spans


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

    `x` is what models read, and `schema` says how it differs from the dataset's own features.
    `outliers` holds the dataset's own value of each cell that was pulled in for training.
    `listing` holds what else the dataset says, such as weights. Content hashes do not cover it.
    """

    x: Matrix
    adjacency: Sparse
    ptr: Tensor
    schema: FeatureSchema = FeatureSchema()
    outliers: Sparse | None = None
    listing: Listing | None = None

    @staticmethod
    def single(x: Matrix, adjacency: Sparse) -> Graph:
        return Graph(x, adjacency, torch.tensor([0, len(x)], device=x.device))

    def described(self, encoding: str) -> Graph:
        """This graph, with its features' encoding given in words."""
        return replace(self, schema=replace(self.schema, encoding=encoding))

    def with_links(self, adjacency: Sparse) -> Graph:
        """This graph with only some of its links. The others leave its listing too."""
        listing = self.listing and self.listing.within(adjacency)
        return replace(self, adjacency=adjacency, listing=listing)

    @property
    def bare(self) -> Graph:
        """This graph without its listing, which makes batches quicker to cut."""
        return self if self.listing is None else self._unlisted

    @cached_property
    def _unlisted(self) -> Graph:
        return replace(self, listing=None)

    @property
    def columns(self) -> int:
        """How many columns the dataset's own features have."""
        return len(self.schema.categories) or self.x.shape[1] - len(self.schema.summaries)

    def without_summaries(self) -> Graph:
        """This graph with only the dataset's own features."""
        if not self.schema.summaries:
            return self
        x, width = self.x, self.x.shape[1] - len(self.schema.summaries)
        if isinstance(x, Sparse):
            x = replace(x.filter(x.columns < width), width=width)
        else:
            x = x[:, :width].contiguous()
        return replace(self, x=x, schema=replace(self.schema, summaries=()))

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
        """Dense features in the dataset's own columns and units."""
        own = self.without_summaries().x
        if self.schema.categories:
            assert isinstance(own, Sparse)
            first = offsets(self.ptr.new_tensor(self.schema.categories))[:-1]
            return own.columns.view(self.nodes, -1) - first
        x = self.schema.unscale(own.to_dense())
        if self.outliers is None:
            return x
        return x.index_put((self.outliers.rows, self.outliers.columns), self.outliers.values)

    def raw_summaries(self) -> Tensor:
        """The summaries of each node's edges [nodes, summaries], before they were standardised."""
        x, summaries = self.x, self.schema.summaries
        first = x.shape[1] - len(summaries)
        if isinstance(x, Sparse):
            x = x.filter(x.columns >= first)
            x, first = Sparse(x.ptr, x.columns - first, x.values, len(summaries)).to_dense(), 0
        shift, scale = x.new_tensor([(each.shift, each.scale) for each in summaries]).T
        return x[:, first:] * scale + shift

    def edge_features(self) -> Tensor:
        """A row for each entry of `adjacency`, and no columns if edges have no features.

        Category codes alone are integers, with -1 for the self-loops. Otherwise those have zeros.
        """
        u, v = self.adjacency.rows, self.adjacency.columns
        links = u != v
        attributes = self.listing.along(u[links], v[links])[0] if self.listing else ()
        values = as_tensors("", attributes).get(FEATURE)
        if values is None:
            return u.new_empty(len(u), 0)
        rows = values.new_full((len(u), values.shape[1]), 0 if values.is_floating_point() else -1)
        rows[links] = values
        return rows

    def take(self, graphs: Tensor | slice) -> Graph:
        """The union of the given graphs. A slice shares memory with this one."""
        starts, sizes = self.ptr[:-1][graphs], self.sizes[graphs]
        ptr = offsets(sizes)
        nodes: Tensor | slice
        if isinstance(graphs, slice):
            first = int(starts[0])
            nodes = slice(first, first + int(ptr[-1]))
            rows = self.adjacency[nodes]
            columns = rows.columns - first
        else:
            nodes = spans(starts, sizes)
            rows = self.adjacency[nodes]
            columns = rows.columns - (starts - ptr[:-1]).repeat_interleave(rows.ptr[ptr].diff())
        adjacency = Sparse(rows.ptr, columns, rows.values, len(rows), symmetric=True)
        listing = self.listing and self.listing.take(graphs, nodes, starts - ptr[:-1])
        return self._part(nodes, adjacency, ptr, listing)

    def unions(self, graphs: Tensor, nodes: int) -> list[Graph]:
        """The chosen graphs in bare unions of about `nodes` nodes, copied only if apart."""
        cuts = chunk_slices(self.sizes[graphs], nodes)
        return [self.bare.take(as_slice(graphs[cut])) for cut in cuts]

    def subgraph(self, nodes: Tensor) -> Graph:
        """The single graph that `nodes` induce."""
        listing = self.listing and self.listing.among(nodes, self.nodes)
        ptr = nodes.new_tensor([0, len(nodes)])
        return self._part(nodes, induced(self.adjacency, nodes), ptr, listing)

    def _part(
        self, nodes: Tensor | slice, adjacency: Sparse, ptr: Tensor, listing: Listing | None
    ) -> Graph:
        outliers = None if self.outliers is None else self.outliers[nodes]
        return Graph(self.x[nodes], adjacency, ptr, self.schema, outliers, listing)

    def within(self, nodes: Tensor, hops: int) -> Tensor:
        """Every node at most `hops` from one of `nodes`, in order."""
        reached = torch.zeros(self.nodes, dtype=torch.bool, device=nodes.device)
        for _ in range(hops):
            nodes = reached.index_fill_(0, self.adjacency[nodes].columns, True).nonzero()[:, 0]
        return nodes


def pooling(ptr: Tensor, nodes: int) -> Sparse:
    """The matrix that sums each graph's nodes."""
    columns = torch.arange(nodes, device=ptr.device)
    return Sparse(ptr, columns, torch.ones(nodes, device=ptr.device), nodes)
