"""The graph of a task of graphs or nodes, once its samples are split."""

from dataclasses import replace

import torch
from torch import Tensor

from lightgntk_core.graphs.graph import Graph, adjacency_of
from lightgntk_core.graphs.summaries import summarised
from lightgntk_core.tasks.dataset import Dataset, Split
from lightgntk_core.tasks.levels import Level
from lightgntk_core.tasks.periods import edge_times, node_times, period_of


def task_graph(dataset: Dataset, level: Level, train: Split, valid: Split, test: Split) -> Graph:
    """With any summaries of edges, which are standardised on what training sees."""
    graph = dataset.graph
    if dataset.inductive:
        return _inductive(dataset, train, valid, test)
    if not dataset.summarised:
        return graph
    seen = torch.full((level.item_count(graph),), level.shares_graph)
    if not level.shares_graph:
        seen = seen.index_fill_(0, train.anchors, True).repeat_interleave(graph.sizes)
    return summarised(graph, seen)


def _inductive(dataset: Dataset, train: Split, valid: Split, test: Split) -> Graph:
    """No edge joins two splits or, in a split by time, is later than its own.

    A node's summaries also count its edges to earlier splits, and to nodes that are in none.
    """
    graph, listing = dataset.graph, dataset.graph.listing
    side = torch.full((graph.nodes,), 2)
    side[train.anchors], side[valid.anchors] = 0, 1
    if listing is None:
        links = graph.adjacency
        return graph.with_links(links.filter(side[links.rows] == side[links.columns]))
    ends, period = listing.ends.long(), _edge_periods(dataset, valid, test)
    if dataset.summarised:
        held = torch.zeros_like(side)
        held[valid.anchors], held[test.anchors] = 1, 2
        known_from = held[ends].amax(1).maximum(period)
        graph = summarised(graph, side == 0, known_from[:, None] <= side[ends])
    first, second = side[ends].unbind(1)
    listing = listing.filter((first == second) & (period <= first))
    return replace(graph, adjacency=adjacency_of(listing.ends, graph.nodes), listing=listing)


def _edge_periods(dataset: Dataset, valid: Split, test: Split) -> Tensor:
    """In whose time each listed edge came. Unless the split is by time, all were always there."""
    graph = dataset.graph
    assert graph.listing is not None
    times, born = edge_times(graph), node_times(graph)
    if dataset.split_by != "time" or times is None or born is None:
        return torch.zeros(len(graph.listing.ends), dtype=torch.long)
    return period_of(times, torch.stack([born[split.anchors].min() for split in (valid, test)]))
