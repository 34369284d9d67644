"""Give each node its own k-hop subgraph, so that it has a spectrum of its own."""

from dataclasses import replace

import torch
from torch import Tensor

from lightgntk_core.graphs.graph import Graph
from lightgntk_core.graphs.node_hashes import uniform
from lightgntk_core.graphs.sparse import Sparse, offsets

WALK_LIMIT = 300
NEIGHBOUR_CAP = 10


def walks(adjacency: Sparse, hops: int) -> Tensor:
    """How many walks of `hops` steps leave each node, which bounds the size of its subgraph."""
    counts = torch.ones(len(adjacency), 1, device=adjacency.device)
    pattern = replace(adjacency, values=torch.ones_like(adjacency.values))
    for _ in range(hops):
        counts = pattern @ counts
    return counts[:, 0]


def automatic_cap(graph: Graph, anchors: Tensor, hops: int) -> int | None:
    """No cap, unless the anchors' subgraphs would be too large to decompose."""
    mean = walks(graph.adjacency, hops)[anchors].clamp(max=graph.nodes).mean()
    return NEIGHBOUR_CAP if mean > WALK_LIMIT else None


def capped(graph: Graph, cap: int, keys: Tensor, seed: int) -> Graph:
    """Keep the edges that are among the first `cap` of both their ends, in a seeded order."""
    links = graph.adjacency
    priority = uniform(keys[links.rows] + keys[links.columns], seed)
    priority[links.rows == links.columns] = -1
    order = (3 * links.rows + priority).argsort(stable=True)
    wanted = torch.empty_like(order, dtype=torch.bool)
    wanted[order] = torch.arange(len(order), device=order.device) - links.ptr[links.rows] <= cap
    chosen = links.filter(wanted)
    forward = chosen.rows * graph.nodes + chosen.columns
    mutual = torch.isin(forward, chosen.columns * graph.nodes + chosen.rows)
    return replace(graph.bare, adjacency=chosen.filter(mutual))


def around(graph: Graph, anchors: Tensor, hops: int) -> tuple[Graph, Tensor, Tensor]:
    """The union of the anchors' subgraphs, the origin of its nodes, and the anchors within it.

    A subgraph's outer nodes lose edges, so their degrees must be read from `graph`.
    """
    nodes = graph.nodes

    def neighbours(members: Tensor) -> tuple[Sparse, Tensor]:
        rows = graph.adjacency[members % nodes]
        return rows, (members - members % nodes)[rows.rows] + rows.columns

    # A member of sample s that copies node v has the key s · nodes + v.
    centres = torch.arange(len(anchors), device=anchors.device) * nodes + anchors
    members = centres
    for _ in range(hops):
        members = neighbours(members)[1].unique()
    rows, keys = neighbours(members)
    columns = torch.searchsorted(members, keys).clamp(max=len(members) - 1)
    adjacency = Sparse(rows.ptr, columns, rows.values, len(members), symmetric=True)
    origin, ptr = members % nodes, offsets((members // nodes).bincount())
    union = Graph(graph.x[origin], adjacency.filter(members[columns] == keys), ptr)
    return union, origin, torch.searchsorted(members, centres)
