"""The graphs whose spectra are sampled: whole ones, or the subgraph around each node."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from torch import Tensor

from lightgntk_core.graphs import subgraphs
from lightgntk_core.graphs.graph import Graph
from lightgntk_core.graphs.node_hashes import node_keys, segment_sums
from lightgntk_core.graphs.sparse import Matrix, chunk_slices, spans

CHUNK_NODES = 2**17
"""Nodes that are decomposed, and cached, together."""
CHUNK_VALUES = 2**25
"""A chunk of subgraphs has fewer nodes if their features, made dense, would exceed this."""


@dataclass(frozen=True)
class Samples:
    """Disjoint samples, with each node's degree and key in the graph that it came from."""

    graph: Graph
    degree: Tensor
    keys: Tensor
    anchors: Tensor | None = None

    @staticmethod
    def whole(union: Graph) -> Samples:
        return Samples(union, union.degree, node_keys(union))

    def take(self, chosen: Tensor | slice) -> Samples:
        starts, graph = self.graph.ptr[:-1][chosen], self.graph.take(chosen)
        nodes = spans(starts, graph.sizes)
        anchors = None if self.anchors is None else self.anchors[chosen] - starts + graph.ptr[:-1]
        return Samples(graph, self.degree[nodes], self.keys[nodes], anchors)

    def identities(self) -> Tensor:
        if self.anchors is None:
            return segment_sums(self.keys, self.graph.ptr)
        return self.keys[self.anchors]


@dataclass(frozen=True)
class Neighbourhoods:
    """How to cut a node's subgraph out of the graph.

    Attributes:
        hops: How far it reaches.
        seed: Decides which neighbours a cap keeps.
        cap: The most neighbours of a node; by default there is a cap only if it is needed.
        x: Features to carry in place of the graph's own.
    """

    hops: int
    seed: int = 0
    cap: int | None = None
    x: Matrix | None = None


@dataclass(frozen=True)
class Anchored:
    """A split's `count` graphs, made a chunk at a time.

    Nodes and pairs have one graph for each distinct node, and `inverse` finds an anchor's.
    """

    chunks: Iterable[Samples]
    count: int
    inverse: Tensor | None = None
    notes: tuple[str, ...] = ()

    @staticmethod
    def of_graphs(graph: Graph, graphs: Tensor) -> Anchored:
        return Anchored(map(Samples.whole, graph.unions(graphs, CHUNK_NODES)), len(graphs))

    @staticmethod
    def around(graph: Graph, ends: Tensor, how: Neighbourhoods) -> Anchored:
        """A subgraph for each distinct node in `ends`."""
        hops, x = how.hops, graph.x if how.x is None else how.x
        anchors, inverse = ends.unique(return_inverse=True)
        keys, shared, notes = node_keys(graph), graph, []
        cap = how.cap or subgraphs.automatic_cap(graph, anchors, hops)
        if cap and graph.adjacency.counts.max() > cap + 1:
            shared = subgraphs.capped(graph, cap, keys, how.seed)
            notes = [f"Subgraphs keep at most {cap} neighbours a node, a further approximation."]

        def chunks() -> Iterator[Samples]:
            costs = subgraphs.walks(shared.adjacency, hops)[anchors].clamp(max=graph.nodes)
            source = replace(shared, x=x)
            for rows in chunk_slices(costs.double(), min(CHUNK_NODES, CHUNK_VALUES / x.shape[1])):
                union, origin, centres = subgraphs.around(source, anchors[rows], hops)
                yield Samples(union, shared.degree[origin], keys[origin], centres)

        return Anchored(chunks(), len(anchors), inverse, tuple(notes))
