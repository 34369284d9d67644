"""A node's neighbours apart from the node itself, as GraphSAGE reads them."""

from dataclasses import replace

from lightgntk_core.graphs.graph import Graph
from lightgntk_core.graphs.sparse import Sparse


def neighbour_mean(graph: Graph) -> Sparse:
    """P = D⁻¹A. Its diagonal is stored as zeros, and a node with no neighbour has a zero row."""
    links = graph.adjacency
    links = replace(links, values=links.values * (links.rows != links.columns), symmetric=False)
    return replace(links, values=links.values / links.row_sums().clamp(min=1e-12)[links.rows])
