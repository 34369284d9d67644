"""Weisfeiler-Leman subtree counts: features of graphs that need no training.

For molecules, depths 0 to 2 are much like Morgan's fingerprint of radius 2.
"""

from dataclasses import replace

import torch
from torch import Tensor

from lightgntk_core.graphs.graph import Graph
from lightgntk_core.graphs.node_hashes import mix, node_keys, segment_sums
from lightgntk_core.graphs.sparse import Sparse

COLUMNS, DEPTH = 4096, 2


def subtree_counts(graph: Graph) -> Sparse:
    """[graphs, COLUMNS]. A subtree has the same column in every dataset and on every machine.

    A node's first colour is its features that are whole numbers, since a measurement would give
    every node its own. An edge's categories, such as a bond's type, join its neighbour's colour.
    """
    links, x = graph.adjacency, graph.x
    x = replace(x, values=_whole(x.values)) if isinstance(x, Sparse) else _whole(x)
    colours, kinds = [node_keys(replace(graph, x=x), rounds=0)], _edge_keys(graph)
    for _ in range(DEPTH):
        around = mix(colours[-1].take(links.columns) + kinds)
        colours.append(mix(colours[-1] + segment_sums(around, links.ptr)))
    owners = torch.repeat_interleave(graph.sizes)
    cells = (owners * COLUMNS + (torch.stack(colours) & COLUMNS - 1)).flatten()
    cells, counts = cells.sort().values.unique_consecutive(return_counts=True)
    shape = len(graph.sizes), COLUMNS
    return Sparse.from_sorted(cells // COLUMNS, cells % COLUMNS, counts.float(), shape)


def _whole(values: Tensor) -> Tensor:
    return torch.where(values == values.round(), values + 0.0, 0)  # The sum makes -0 into 0.


def _edge_keys(graph: Graph) -> Tensor | int:
    codes = graph.edge_features()
    if codes.is_floating_point() or not codes.shape[1]:
        return 0
    return (codes * mix(torch.arange(codes.shape[1], device=codes.device))).sum(1)
