"""The part of a sample that is small enough to draw."""

from __future__ import annotations

from dataclasses import dataclass, replace

import networkx as nx
import torch
from torch import Tensor

from lightgntk_core.data.graph import Graph
from lightgntk_core.data.task import Task
from lightgntk_core.inspection.subject import by_class, labels_of
from lightgntk_core.methods.distilled import Distilled

GRAPH_NODES, NEIGHBOURHOOD_NODES, EACH_SIDE = 150, 30, 6


@dataclass(frozen=True)
class Sketch:
    """`groups` gives each node its kind, or its class; -1 if unknown. `total` counts all nodes."""

    graph: nx.Graph
    groups: list[int]
    anchors: list[int]
    total: int

    @staticmethod
    def whole(graph: Graph, groups: Tensor | None = None, anchors: Tensor | None = None) -> Sketch:
        """By default a node's kind is its largest feature, or its first category."""
        links = graph.adjacency.filter(graph.adjacency.rows < graph.adjacency.columns)
        drawn = nx.empty_graph(graph.nodes)
        drawn.add_weighted_edges_from(
            zip(links.rows.tolist(), links.columns.tolist(), links.values.tolist(), strict=True)
        )
        groups = graph.x.to_dense().argmax(1) if groups is None else groups
        return Sketch(
            drawn, groups.tolist(), [] if anchors is None else anchors.tolist(), len(drawn)
        )


def real(task: Task, anchor: Tensor) -> Sketch:
    """A graph; a node's 2-hop subgraph; or a pair, with shared neighbours and each end's own."""
    if task.level == "graph":
        return _graph(task.graph.take(anchor[None]))
    graph, ends = task.graph, anchor.flatten()
    near = [graph.adjacency[end[None]].columns for end in ends]
    groups = torch.full((graph.nodes,), -1)
    if task.level == "node":
        rings, limit = [near[0], graph.adjacency[near[0]].columns], NEIGHBOURHOOD_NODES
        for split in (task.train, task.valid):
            groups[split.anchors] = split.y
        total = len(rings[1].unique())
    else:
        own = [ours[~torch.isin(ours, theirs)][:EACH_SIDE] for ours, theirs in (near, near[::-1])]
        rings, limit = [near[0][torch.isin(*near)][:EACH_SIDE], *own], None
        total = len(torch.cat(near).unique())
    nodes = torch.tensor([*dict.fromkeys(torch.cat([ends, *rings]).tolist())][:limit])
    sketch = Sketch.whole(graph.subgraph(nodes), groups[nodes], torch.arange(len(ends)))
    if task.level == "edge":  # Among the neighbours themselves there are too many edges to read.
        sketch.graph.remove_edges_from([edge for edge in sketch.graph.edges if min(edge) > 1])
    return replace(sketch, total=total)


def synthetic(distilled: Distilled, item: int | None = None) -> Sketch:
    """One synthetic graph or pair. Synthetic nodes are drawn all together, with `item` marked."""
    graph, anchors = distilled.graph, distilled.anchors
    assert graph is not None
    if anchors is None:
        return _graph(graph.take(torch.tensor([item or 0])))
    if anchors.dim() == 2:
        return Sketch.whole(
            graph.subgraph(anchors[item or 0]), torch.full((2,), -1), torch.arange(2)
        )
    nodes = by_class(labels_of(distilled), GRAPH_NODES)
    marked = (nodes == (-1 if item is None else item)).nonzero()[:, 0]
    sketch = Sketch.whole(graph.subgraph(nodes), labels_of(distilled)[nodes], marked)
    return replace(sketch, total=graph.nodes)


def _graph(graph: Graph) -> Sketch:
    """A large graph is cut to the nodes nearest to its first."""
    if graph.nodes <= GRAPH_NODES:
        return Sketch.whole(graph)
    reached = [*nx.bfs_tree(Sketch.whole(graph).graph, 0)][:GRAPH_NODES]
    return replace(Sketch.whole(graph.subgraph(torch.tensor(reached))), total=graph.nodes)
