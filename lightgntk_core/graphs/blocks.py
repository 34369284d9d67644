"""The blocks of nodes that a graph's structure shows: its components, and their two sides."""

import numpy as np
import scipy.sparse as sp
import torch
from scipy.sparse import csgraph
from torch import Tensor

from lightgntk_core.graphs.graph import Graph

CROSSING = 0.85
"""A component has two sides if at least this share of its links join one to the other."""
FRINGE = 0.02
"""A component, or all the isolated nodes, with no more than this share of the nodes is a fringe."""
ROUNDS = 20


def blocks_of(graph: Graph) -> Tensor | None:
    """Each node's block: twice its component's number, plus its side if that component has two.

    None for an ordinary graph, in which any pair could be a link. That is one without two sides,
    whose largest component holds most nodes and has only fringes around it.
    """
    links = graph.adjacency.to_scipy()
    # In a symmetric matrix the strong components are the components, and need no transpose.
    _, component = csgraph.connected_components(links, connection="strong")
    side, sizes = _sides(links, component), np.bincount(component)
    u, v = graph.edges.numpy().T
    held = np.bincount(component[u], minlength=len(sizes))
    crossing = np.bincount(component[u], side[u] != side[v], minlength=len(sizes))
    two_sided = crossing >= CROSSING * held

    main = sizes.argmax()
    largest_fringe = max(np.delete(sizes, main).max(initial=0), np.count_nonzero(sizes == 1))
    one_piece = sizes[main] > graph.nodes / 2 and largest_fringe <= FRINGE * graph.nodes
    if one_piece and not two_sided[main]:
        return None
    return torch.from_numpy(2 * component.astype(np.int64) + (side & two_sided[component]))


def _sides(links: sp.csr_array, component: np.ndarray) -> np.ndarray:
    """Two sides that most links cross, and all of them in a bipartite component.

    The first guess is the parity of the distance from the component's hub. A stray link misleads
    it, so each node then leans away from its neighbours, round after round. That is power
    iteration towards the lowest eigenvector of D⁻¹A, and it leaves a right guess as it is.
    """
    degree = np.diff(links.indptr) - 1
    by_degree = np.argsort(-degree, kind="stable")
    hubs = by_degree[np.unique(component[by_degree], return_index=True)[1]]
    distance = csgraph.dijkstra(links, indices=hubs, min_only=True)
    leaning = 1 - 2 * (distance % 2)
    for _ in range(ROUNDS):
        neighbours = (links @ leaning - leaning) / degree.clip(min=1)
        leaning = (leaning - neighbours) / 2
    return leaning < 0
