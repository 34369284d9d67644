"""Teaching sets of any size, whose labels have a known cause."""

import networkx as nx
import torch

from lightgntk_core.datasets import features
from lightgntk_core.graphs.graph import Graph, adjacency_of
from lightgntk_core.graphs.sparse import offsets, spans
from lightgntk_core.tasks.dataset import Dataset

MOTIFS = {"house": nx.house_graph(), "ring": nx.cycle_graph(5), "star": nx.star_graph(4)}
MOTIF_NODES = 5


def motifs(size: int) -> Dataset:
    """Featureless random trees of 10 to 30 nodes, each hung from the motif that is its class."""
    generator = torch.Generator().manual_seed(0)
    y = torch.arange(size) % len(MOTIFS)
    sizes = MOTIF_NODES + torch.randint(10, 31, (size,), generator=generator)
    starts = offsets(sizes)[:-1]
    # A graph starts with its motif. Each further node joins the motif's last node or a later one.
    joints = (starts + MOTIF_NODES - 1).repeat_interleave(sizes - MOTIF_NODES)
    children = spans(starts + MOTIF_NODES, sizes - MOTIF_NODES)
    parents = joints + (torch.rand(len(children), generator=generator) * (children - joints)).long()
    edges = [torch.stack([children, parents], 1)]
    for label, motif in enumerate(MOTIFS.values()):
        edges.append(
            (starts[y == label, None, None] + torch.tensor(list(motif.edges))).flatten(0, 1)
        )
    adjacency = adjacency_of(torch.cat(edges), int(sizes.sum()))
    graph = Graph(features.degrees(adjacency), adjacency, offsets(sizes))
    return Dataset(graph.described(features.DEGREES), y, tuple(MOTIFS))


def blocks(size: int, classes: int = 5, columns: int = 32, degree: float = 12) -> Dataset:
    """A block model with heavy-tailed degrees and noisy features; a node's class is its block."""
    generator = torch.Generator().manual_seed(0)
    y = torch.arange(size) * classes // size
    weight = (torch.randperm(size, generator=generator) + 1.0).double() ** -0.6
    mass = offsets(weight)
    count = int(size * degree / 2)
    first, second, mixing = torch.rand(3, count, generator=generator, dtype=torch.float64)
    u = torch.searchsorted(mass[1:], first * mass[-1])
    bounds = mass[offsets(y.bincount())]
    inside = bounds[y[u]].lerp(bounds[y[u] + 1], second)
    v = torch.searchsorted(mass[1:], torch.where(mixing < 0.6, inside, second * mass[-1]))
    centres = torch.randn(classes, columns, generator=generator) * 1.5 / columns**0.5
    x = centres[y] + torch.randn(size, columns, generator=generator)
    graph = Graph.single(x, adjacency_of(torch.stack([u, v], 1), size))
    return Dataset(graph, y, tuple(f"block {label}" for label in range(classes)))
