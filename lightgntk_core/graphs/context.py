"""The unlabelled nodes that picked nodes or pairs bring with them."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional as F

from lightgntk_core.graphs.graph import Graph, induced
from lightgntk_core.graphs.node_hashes import uniform
from lightgntk_core.graphs.sparse import Sparse, batch_size_for

HOPS = 2
"""Context lies within the reach of a GNN of this many layers."""
NODES_A_PICK = 10
SECOND_HOP = 0.5
"""What a neighbour's neighbour is worth, beside that neighbour."""
COLUMNS, LINKS_AT_ONCE = 64, 2**12


def with_context(graph: Graph, anchors: Tensor, context: str) -> Tensor:
    """The nodes of `anchors` and of their `small`, `full` or `induced` context, in order."""
    ends = anchors.unique()
    if context == "induced":
        return ends
    everything, budget = graph.within(ends, HOPS), NODES_A_PICK * len(anchors)
    if context == "full" or len(everything) <= len(ends) + budget:
        return everything
    return _most_useful(graph, ends, budget)


def _most_useful(graph: Graph, ends: Tensor, budget: int) -> Tensor:
    """`ends` and at most `budget` other nodes, each within `HOPS` of one by way of the others.

    A node's k-th neighbour is worth 1/k to it, so a hub takes little more than any other end, and
    what an end with few neighbours leaves goes to the rest. A node adds up its worth to all ends.
    """
    surroundings = _surroundings(graph)
    first = _ranked(graph, ends, surroundings)
    worth = (first.T @ first.values.new_ones(len(ends), 1))[:, 0]
    near = _best(worth, len(ends) + budget)
    worth += SECOND_HOP * (_ranked(graph, near, surroundings).T @ worth[near, None])[:, 0]
    worth.index_fill_(0, torch.cat([ends, first.columns[first.values == 1]]), torch.inf)
    nodes = _best(worth, len(ends) + budget)
    links = Graph.single(worth[nodes, None], induced(graph.adjacency, nodes))
    return nodes[links.within(torch.searchsorted(nodes, ends), HOPS)]


def _surroundings(graph: Graph) -> Tensor:
    """Each node's mean features over two hops, centred, in few columns and at unit length."""
    x = graph.x
    if x.shape[1] > COLUMNS:
        sketch = torch.randn(x.shape[1], COLUMNS, generator=torch.Generator().manual_seed(0))
        x = x @ sketch.to(x.device)
    x = x.to_dense()
    return F.normalize(graph.averaging @ (graph.averaging @ (x - x.mean(0))))


def _ranked(graph: Graph, nodes: Tensor, surroundings: Tensor) -> Sparse:
    """A row for each of `nodes`, with 1/k at its k-th neighbour.

    Those whose surroundings are most like the node's come first, as a few of them stand for all
    with less noise than a random few. A little jitter keeps rounding from breaking ties.
    """
    rows = graph.adjacency[nodes]
    rows = rows.filter(rows.columns != nodes[rows.rows])
    links = torch.stack([nodes[rows.rows], rows.columns], 1)
    some = links.split(batch_size_for(nodes.device, LINKS_AT_ONCE))
    ends = (F.embedding(each.T, surroundings) for each in some)
    likeness = torch.cat([torch.linalg.vecdot(u, v) for u, v in ends])
    order = (3 * rows.rows.double() - likeness + 1e-4 * uniform(rows.columns, 0)).argsort(
        stable=True
    )
    rank = torch.arange(1, len(order) + 1, device=order.device) - rows.ptr[rows.rows]
    return replace(rows, columns=rows.columns[order], values=1 / rank.double())


def _best(worth: Tensor, count: int) -> Tensor:
    """At most `count` nodes that are worth anything, in order. Rounding breaks no tie."""
    some = worth.nonzero()[:, 0]
    return some[worth[some].float().argsort(descending=True, stable=True)[:count]].sort().values
