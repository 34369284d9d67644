"""The part of a sample that is small enough to draw."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import networkx as nx
import torch
from torch import Tensor

from lightgntk_core.graphs.context import HOPS
from lightgntk_core.graphs.graph import Graph
from lightgntk_core.inspection.grouping import Grouping
from lightgntk_core.inspection.run_embeddings import ordered_by_class
from lightgntk_core.methods.distilled import Synthetic
from lightgntk_core.tasks.task import Task
from lightgntk_core.wording import counted

GRAPH_NODES, NEIGHBOURHOOD_NODES, EACH_SIDE = 150, 30, 6
ENDS = ((-1.0, 0.0), (1.0, 0.0))
"""Where the two nodes of a pair are drawn."""


@dataclass(frozen=True)
class Sketch:
    """`groups` gives each node its kind or, if `by_label`, its label's group; -1 if unknown.

    Two `anchors` are a pair, which is no edge of the graph. A sketch with no `places` is laid out.
    """

    graph: nx.Graph
    groups: list[int]
    anchors: Sequence[int] = ()
    caption: str = ""
    by_label: bool = False
    places: Sequence[tuple[float, float]] = ()


def network(graph: Graph) -> nx.Graph:
    links = graph.adjacency.filter(graph.adjacency.rows < graph.adjacency.columns)
    drawn = nx.empty_graph(graph.nodes)
    drawn.add_weighted_edges_from(
        zip(links.rows.tolist(), links.columns.tolist(), links.values.tolist(), strict=True)
    )
    return drawn


def real(task: Task, anchor: Tensor, grouping: Grouping) -> Sketch:
    if task.level == "graph":
        return _graph(task, task.graph.take(anchor[None]))
    return _pair(task.graph, anchor) if task.level.of_pairs else _node(task, anchor[None], grouping)


def synthetic(task: Task, distilled: Synthetic, item: int, grouping: Grouping) -> Sketch:
    """One synthetic graph or pair. Synthetic nodes are drawn all together, with `item` marked."""
    graph, y = distilled.graph, grouping.groups(distilled.y)
    if task.level == "graph":
        return _graph(task, graph.take(torch.tensor([item])))
    if task.level == "edge":
        shared = int(task.level.sizes(graph, distilled.split)[item])
        caption = f"as if with {counted(shared, 'shared neighbour')}"
        return Sketch(nx.empty_graph(2), [-1, -1], [0, 1], caption, places=ENDS)
    anchors = distilled.split.anchors
    y = torch.full((graph.nodes,), -1).index_put_((anchors,), y)
    nodes = anchors[ordered_by_class(y[anchors], GRAPH_NODES * len(anchors) // graph.nodes)]
    context = graph.within(nodes, HOPS)
    nodes = torch.cat([nodes, context[y[context] < 0]])[:GRAPH_NODES]
    drawn = network(graph.subgraph(nodes))
    marked = (nodes == anchors[item]).nonzero()[:, 0].tolist()
    whole = f"the whole set, with {counted(len(graph.edges), 'edge')}"
    caption = _part(len(nodes), len(y)) or whole
    if len(anchors) < graph.nodes:
        caption += "; grey nodes have no label"
    return Sketch(drawn, y[nodes].tolist(), marked, caption, by_label=True)


def _graph(task: Task, graph: Graph) -> Sketch:
    """A node's kind is its largest feature, or its first category. A large graph is cut short."""
    total = graph.nodes
    if total > GRAPH_NODES:
        graph = graph.subgraph(torch.tensor([*nx.bfs_tree(network(graph), 0)][:GRAPH_NODES]))
    x = graph.without_summaries().x.to_dense()
    kinds = x[:, : next(iter(task.graph.schema.categories), None)].argmax(1)
    return Sketch(network(graph), kinds.tolist(), caption=_part(graph.nodes, total))


def _node(task: Task, anchor: Tensor, grouping: Grouping) -> Sketch:
    """The 2-hop subgraph, nearest nodes first, with the labels of any that are not for testing."""
    graph, known = task.graph, task.train + task.valid
    near = graph.adjacency[anchor].columns
    reached = [*dict.fromkeys(torch.cat([anchor, near, graph.adjacency[near].columns]).tolist())]
    nodes = torch.tensor(reached[:NEIGHBOURHOOD_NODES])
    groups = torch.full((graph.nodes,), -1).index_put_((known.anchors,), grouping.groups(known.y))
    labels = groups[nodes].tolist()
    return Sketch(
        network(graph.subgraph(nodes)), labels, [0], _part(len(nodes), len(reached)), by_label=True
    )


def _pair(graph: Graph, ends: Tensor) -> Sketch:
    """The two ends, with a few of the neighbours that they share and a few of their own."""
    left, right = (
        {*graph.adjacency[end[None]].columns.tolist()} - {*ends.tolist()} for end in ends
    )
    drawn, shared, places = nx.empty_graph(2), left & right, [*ENDS]
    sides = (shared, (0, 1), 0.0), (left - right, (0,), -1.8), (right - left, (1,), 1.8)
    for nodes, joined, across in sides:
        for turn in range(min(len(nodes), EACH_SIDE)):
            node = len(drawn)
            drawn.add_edges_from(((end, node) for end in joined), weight=1)
            places.append((across, 0.4 * (turn // 2 + 1) * (-1) ** turn))  # Never between the ends.
    caption = f"{len(shared):,} of {len(left | right):,} neighbours shared"
    return Sketch(drawn, [-1] * len(drawn), [0, 1], caption, places=places)


def _part(shown: int, total: int) -> str:
    return f"{shown} of {total:,} nodes" * (shown < total)
