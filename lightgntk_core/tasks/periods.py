"""Divide links or nodes by time, so that training ends before validation, and that before test."""

import torch
from torch import Tensor

from lightgntk_core.graphs.attributes import TIME, of_role
from lightgntk_core.graphs.graph import Graph


def period_starts(times: Tensor, valid: int, test: int) -> Tensor | None:
    """When validation and test start, if they are to have this many of the latest `times`.

    Equal times stay together. None if any is unknown, or if training would get under half.
    """
    rest, starts = times.sort().values, []
    for count in (test, valid):
        if not 0 < count < len(rest):
            return None
        starts.append(rest[-count])
        rest = rest[rest < starts[-1]]
    if times.isnan().any() or 2 * len(rest) < len(times):
        return None
    return torch.stack(starts[::-1])


def period_of(times: Tensor, starts: Tensor) -> Tensor:
    """0 for training, 1 for validation and 2 for test, which an unknown time counts as."""
    return 2 - (times[:, None] < starts).sum(1)


def edge_times(graph: Graph) -> Tensor | None:
    """The time of each listed edge."""
    found = graph.listing and of_role(graph.listing.of_edges, TIME)
    return found.values if found else None


def node_times(graph: Graph) -> Tensor | None:
    """Each node's own time, or else that of its first edge. One with no edge has the earliest."""
    if graph.listing is None:
        return None
    if own := of_role(graph.listing.of_nodes, TIME):
        return own.values
    if (times := edge_times(graph)) is None or not len(times):
        return None
    ends, each = graph.listing.ends.flatten().long(), times.repeat_interleave(2)
    first = times.min().repeat(graph.nodes)
    return first.scatter_reduce_(0, ends, each, "amin", include_self=False)
