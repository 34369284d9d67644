"""Random draws that follow a sample's content, whatever its numbering, batch or device."""

import torch
from torch import Tensor

from lightgntk_core.graphs.graph import Graph
from lightgntk_core.graphs.sparse import Sparse, offsets

VALUES_AT_ONCE = 2**22


def mix(keys: Tensor) -> Tensor:
    """Scramble 64-bit integers (SplitMix64's constants, with wrapping arithmetic)."""
    keys = keys + -0x61C8864680B583EB
    keys = (keys ^ (keys >> 30 & (1 << 34) - 1)) * -0x40A7B892E31B1A47
    keys = (keys ^ (keys >> 27 & (1 << 37) - 1)) * -0x6B2FB644ECCEEE15
    return keys ^ (keys >> 31 & (1 << 33) - 1)


def uniform(keys: Tensor, seed: int) -> Tensor:
    """One number in [0, 1) for each key."""
    return (mix(keys ^ mix(keys.new_tensor(seed))) & (1 << 53) - 1).double() / (1 << 53)


def segment_sums(keys: Tensor, ptr: Tensor) -> Tensor:
    return offsets(keys)[ptr].diff()


def node_keys(graph: Graph, rounds: int = 2) -> Tensor:
    """A hash of each node's features and, as in Weisfeiler-Leman, of its neighbourhood."""
    x, links = graph.x, graph.adjacency
    salts = mix(torch.arange(x.shape[1], device=x.device)) | 1
    if isinstance(x, Sparse):
        keys = segment_sums(x.values.float().view(torch.int32) * salts.take(x.columns), x.ptr)
    else:
        some = x.float().view(torch.int32).split(1 + VALUES_AT_ONCE // x.shape[1])
        keys = torch.cat([(rows * salts).sum(1) for rows in some])
    for _ in range(rounds):
        keys = keys + segment_sums(mix(keys).take(links.columns), links.ptr)
    return mix(keys)


def graph_keys(graph: Graph, counted: Tensor | int = 1) -> Tensor:
    """A hash of each graph, or of its `counted` nodes, that isomorphic graphs share."""
    return segment_sums(node_keys(graph, rounds=6) * counted, graph.ptr)
