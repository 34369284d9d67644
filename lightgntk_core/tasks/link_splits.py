"""Make a graph a task of link against non-link. No pair of any split carries messages."""

from dataclasses import replace

import torch
from torch import Tensor

from lightgntk_core.errors import UserError
from lightgntk_core.graphs.attributes import SPLIT, of_role
from lightgntk_core.graphs.graph import Graph, adjacency_of
from lightgntk_core.graphs.overlap import overlap
from lightgntk_core.graphs.pair_features import pair_features
from lightgntk_core.graphs.summaries import summarised
from lightgntk_core.tasks import non_links
from lightgntk_core.tasks.dataset import Dataset, Split
from lightgntk_core.tasks.periods import edge_times, period_of, period_starts
from lightgntk_core.tasks.targets import Classes

EDGE_POOL = 20_000
"""The most links that are candidates for selection; as many non-links join them."""
UNUSED = 3
"""The side of an edge that is not for training (0), validation (1) or test (2)."""


def link_splits(
    dataset: Dataset, generator: torch.Generator, as_released: bool = False
) -> tuple[Classes, Graph, list[Split]]:
    """The target, the message graph and the three splits.

    The split is the published one, or the user's, or by time, or else a seeded one.
    """
    graph, metric = dataset.graph, "roc-auc"
    if dataset.y is None and dataset.official:
        messages, splits = _published(dataset, generator)
        metric = dataset.metric
    elif (sides := edge_sides(dataset)) is not None:
        messages, splits = _in_turn(graph, sides, generator)
    else:
        messages, splits = _seeded(graph, generator, as_released)
    if dataset.summarised:
        messages = summarised(messages, torch.ones(graph.nodes, dtype=torch.bool))
    describe = overlap if as_released else pair_features
    features = describe(messages, torch.cat([split.anchors for split in splits]))
    parts = zip(splits, features.split([len(split) for split in splits]), strict=True)
    splits = [replace(split, overlap=rows) for split, rows in parts]
    return Classes(("non-link", "link"), metric), messages, splits


def edge_sides(dataset: Dataset) -> Tensor | None:
    """The side of each listed edge, as the user gave it or by its time. None leaves it to seeds."""
    graph, times = dataset.graph, edge_times(dataset.graph)
    if graph.listing and (given := of_role(graph.listing.of_edges, SPLIT)):
        return given.values.long().where(given.values >= 0, UNUSED)
    if times is None or times.isnan().any() or dataset.split_by == "random":
        return None
    starts = period_starts(least_of_each_link(graph, times), *_held(len(graph.edges)))
    return None if starts is None else period_of(times, starts)


def least_of_each_link(graph: Graph, values: Tensor) -> Tensor:
    """For each of `graph.edges`, the least of the `values` of the listed edges that it joins."""
    assert graph.listing is not None
    ends = graph.listing.ends.long()
    proper = ends[:, 0] != ends[:, 1]
    keys, wanted = (non_links.keys(pairs, graph.nodes) for pairs in (graph.edges, ends[proper]))
    link, least = torch.searchsorted(keys, wanted), values.new_zeros(len(keys))
    return least.scatter_reduce_(0, link, values[proper], "amin", include_self=False)


def labelled_pairs(links: Tensor, absent: Tensor) -> Split:
    pairs = torch.cat([links, absent])
    return Split(pairs, (torch.arange(len(pairs)) < len(links)).long())


def _held(links: int) -> tuple[int, int]:
    """How many links validate and test."""
    return links // 20, links // 10


def _pool(links: int) -> int:
    return min(links // 10, EDGE_POOL)


def _shuffled(graph: Graph, generator: torch.Generator) -> Tensor:
    return graph.edges[torch.randperm(len(graph.edges), generator=generator)]


def _published(dataset: Dataset, generator: torch.Generator) -> tuple[Graph, list[Split]]:
    """Candidate non-links know nothing of the test edges, and are any pairs, as the others are."""
    graph, (_, valid, test) = dataset.graph, dataset.official
    links, count = _shuffled(graph, generator), _pool(len(graph.edges))
    absent = non_links.uniform(torch.cat([links, valid.anchors]), graph.nodes, count, generator)
    messages = graph.with_links(adjacency_of(links[count:], graph.nodes))
    return messages, [labelled_pairs(links[:count], absent), valid, test]


def _seeded(graph: Graph, generator: torch.Generator, any_pair: bool) -> tuple[Graph, list[Split]]:
    links = _shuffled(graph, generator)
    sizes = [_pool(len(links)), *_held(len(links))]
    count = sum(sizes)
    if any_pair:
        absent = non_links.uniform(links, graph.nodes, count, generator)
    else:
        absent = non_links.like_links(graph, count, generator)
    messages = graph.with_links(adjacency_of(links[count:], graph.nodes))
    return messages, list(map(labelled_pairs, links[:count].split(sizes), absent.split(sizes)))


def _in_turn(graph: Graph, sides: Tensor, generator: torch.Generator) -> tuple[Graph, list[Split]]:
    """No split depends on a later one's edges, not even for which pairs are its non-links.

    A link is on the first side that lists it. If validation or test has none, training lends some.
    With times, it lends its latest, and the next latest are the candidates: like test links, they
    are then foretold from earlier ones.
    """
    assert graph.listing is not None
    side, times = least_of_each_link(graph, sides), edge_times(graph)
    order = (side == 0).nonzero()[:, 0]
    order = order[torch.randperm(len(order), generator=generator)]
    if times is not None:
        first = least_of_each_link(graph, times)
        order = order[first[order].argsort(descending=True, stable=True)]
    train, valid, test = graph.edges[order], graph.edges[side == 1], graph.edges[side == 2]
    to_validate, to_test = _held(len(train))
    if not len(test):
        test, train = train[:to_test], train[to_test:]
    if not len(valid):
        valid, train = train[:to_validate], train[to_validate:]
    if not ((pool := _pool(len(train))) and len(valid) and len(test)):
        raise UserError("This split leaves too few links for training. Give it more of them.")
    known = (graph.edges[side == 0], graph.edges[side <= 1], graph.edges)
    splits, drawn = [], train[:0]
    for links, so_far in zip((train[:pool], valid, test), known, strict=True):
        then = graph.with_links(adjacency_of(so_far, graph.nodes))
        absent = non_links.like_links(then, len(links), generator)
        absent = absent[~torch.isin(*(non_links.keys(p, graph.nodes) for p in (absent, drawn)))]
        splits.append(labelled_pairs(links, absent))
        drawn = torch.cat([drawn, absent])
    listing = graph.listing.filter(sides == 0)
    listing = replace(listing, of_edges=tuple(a for a in listing.of_edges if a.role != SPLIT))
    messages = replace(graph, listing=listing).with_links(adjacency_of(train[pool:], graph.nodes))
    return messages, splits
