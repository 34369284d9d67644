"""The graphs whose spectra are sampled: whole ones, or the subgraph around each node."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from torch import Tensor

from lightgntk_core.data import anchoring
from lightgntk_core.data.graph import Graph
from lightgntk_core.data.identity import node_keys, segment_sums
from lightgntk_core.data.sparse import Matrix, runs, spans
from lightgntk_core.data.task import Split
from lightgntk_core.models.backbone import DEPTH, parts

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
class Anchored:
    """A split's `count` graphs, made a chunk at a time.

    Nodes and pairs have one graph for each distinct node, and `inverse` finds an anchor's.
    """

    chunks: Iterable[Samples]
    count: int
    inverse: Tensor | None = None
    overlap: Tensor | None = None
    notes: tuple[str, ...] = ()

    @staticmethod
    def of(
        graph: Graph,
        split: Split,
        level: str,
        seed: int,
        cap: int | None = None,
        x: Matrix | None = None,
    ) -> Anchored:
        """Subgraphs carry `x`, if given, in place of the features."""
        if level == "graph":
            return Anchored(
                map(Samples.whole, parts(graph, split.anchors, CHUNK_NODES)), len(split)
            )
        anchors, inverse = split.anchors.unique(return_inverse=True)
        keys, hops, shared, notes = node_keys(graph), DEPTH[level], graph, []
        cap = cap or anchoring.automatic_cap(graph, anchors, hops)
        if cap and graph.adjacency.counts.max() > cap + 1:
            shared = anchoring.capped(graph, cap, keys, seed)
            notes = [f"Subgraphs keep at most {cap} neighbours a node, a further approximation."]

        def chunks() -> Iterator[Samples]:
            costs = anchoring.walks(shared.adjacency, hops)[anchors].clamp(max=graph.nodes)
            source = shared if x is None else replace(shared, x=x)
            for rows in runs(costs.double(), min(CHUNK_NODES, CHUNK_VALUES / source.x.shape[1])):
                union, origin, centres = anchoring.subgraphs(source, anchors[rows], hops)
                yield Samples(union, shared.degree[origin], keys[origin], centres)

        return Anchored(chunks(), len(anchors), inverse, split.overlap, (*notes,))
