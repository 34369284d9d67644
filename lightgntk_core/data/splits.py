"""Pose a dataset as a task: official splits where they exist, seeded ones elsewhere."""

from dataclasses import replace

import torch
from torch import Tensor

from lightgntk_core.data.catalogue import Entry
from lightgntk_core.data.graph import Graph, adjacency_of
from lightgntk_core.data.overlap import overlap
from lightgntk_core.data.task import Dataset, Split, Task
from lightgntk_core.errors import UserError

EDGE_POOL = 20_000
"""The most links that are candidates for selection; as many non-links join them."""


def pose(dataset: Dataset, entry: Entry, level: str, seed: int) -> Task:
    """The task of `dataset` at `level`. `seed` decides whatever the dataset leaves open."""
    generator = torch.Generator().manual_seed(seed)
    if level == "edge":
        return _edge_task(dataset, entry, generator)
    assert dataset.y is not None
    train, valid, test = dataset.official or _stratified(dataset.y, generator)
    if not (len(valid) and len(test)):
        raise UserError(f"{entry.name} has too few samples per class to split; use a larger set.")
    graph = dataset.graph
    if dataset.inductive:
        side = torch.zeros(graph.nodes, dtype=torch.long)
        side[train.anchors], side[valid.anchors] = 1, 2
        links = graph.adjacency
        graph = replace(graph, adjacency=links.filter(side[links.rows] == side[links.columns]))
    facts = entry.name, level, entry.metric, dataset.classes
    return Task(*facts, graph, train, valid, test, dataset.ids, dataset.inductive, dataset.encoding)


def _stratified(y: Tensor, generator: torch.Generator) -> tuple[Split, ...]:
    """80/10/10 within each class."""
    parts: list[list[Tensor]] = [[], [], []]
    order = torch.randperm(len(y), generator=generator)
    for label in y.unique():
        members = order[y[order] == label]
        tenth = max(round(len(members) / 10), int(len(members) >= 3))
        sizes = [len(members) - 2 * tenth, tenth, tenth]
        for part, chosen in zip(parts, members.split(sizes), strict=True):
            part.append(chosen)
    anchors = [torch.cat(part).sort().values for part in parts]
    return tuple(Split(chosen, y[chosen]) for chosen in anchors)


def _edge_task(dataset: Dataset, entry: Entry, generator: torch.Generator) -> Task:
    """Link against non-link. A node dataset gives 5% of its edges to validation, 10% to test."""
    graph, nodes = dataset.graph, dataset.graph.nodes
    links = graph.edges[torch.randperm(len(graph.edges), generator=generator)]
    if dataset.y is None:
        # These candidate non-links are drawn with no knowledge of the published test edges.
        _, valid, test = dataset.official
        count, metric = min(len(links) // 10, EDGE_POOL), entry.metric
        known = torch.cat([links, valid.anchors])
        train = labelled_pairs(links[:count], non_links(known, nodes, count, generator))
    else:
        sizes = [min(len(links) // 10, EDGE_POOL), len(links) // 20, len(links) // 10]
        count, metric = sum(sizes), "roc-auc"
        absent = non_links(links, nodes, count, generator)
        train, valid, test = map(labelled_pairs, links[:count].split(sizes), absent.split(sizes))
    messages = Graph.single(graph.x, adjacency_of(links[count:], nodes))
    train, valid, test = (
        replace(split, overlap=overlap(messages, split.anchors)) for split in (train, valid, test)
    )
    facts = entry.name, "edge", metric, ("non-link", "link")
    return Task(*facts, messages, train, valid, test, dataset.ids, encoding=dataset.encoding)


def labelled_pairs(links: Tensor, absent: Tensor) -> Split:
    pairs = torch.cat([links, absent])
    return Split(pairs, (torch.arange(len(pairs)) < len(links)).long())


def non_links(taken: Tensor, nodes: int, count: int, generator: torch.Generator) -> Tensor:
    """`count` distinct random pairs of nodes that are not in `taken` [m, 2]."""

    def keys(pairs: Tensor) -> Tensor:
        return pairs.amin(1) * nodes + pairs.amax(1)

    forbidden = keys(taken).sort().values.unique_consecutive()
    free = nodes * (nodes - 1) // 2 - len(forbidden)
    if not 0 < count <= free:
        raise UserError("This graph has too few edges or non-edges for the edge level.")
    found = forbidden[:0]
    while len(found) < count:
        pairs = torch.randint(nodes, (2 * count, 2), generator=generator)
        drawn = keys(pairs[pairs[:, 0] != pairs[:, 1]])
        nearest = torch.searchsorted(forbidden, drawn).clamp(max=len(forbidden) - 1)
        found = torch.cat([found, drawn[forbidden[nearest] != drawn]]).unique()
    found = found[torch.randperm(len(found), generator=generator)[:count]]
    return torch.stack([found // nodes, found % nodes], 1)
