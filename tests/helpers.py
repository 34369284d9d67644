"""Small tasks, and naive float64 versions of what the library computes fast."""

from contextlib import contextmanager
from dataclasses import replace
from functools import cache

import torch

from lightgntk_core.encoders.pretraining import pretrain
from lightgntk_core.encoders.recipes import PretrainedGin
from lightgntk_core.graphs.graph import Graph, adjacency_of
from lightgntk_core.graphs.sparse import offsets
from lightgntk_core.tasks.splits import make_task
from lightgntk_core.workspace import library

LEVELS = ["graph", "node", "edge"]
DATASET = {"graph": "motifs-150", "node": "blocks-300", "edge": "blocks-300"}


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


@cache
def task_at(level):
    entry = library.find(DATASET[level])
    return make_task(library.read(entry), entry.name, level, 0)


def pretrained(task, steps, generator):
    recipe = PretrainedGin.configured(task.level, {})
    return pretrain(task, recipe.width, recipe.layers, steps, generator)


@cache
def backbone_at(level):
    return pretrained(task_at(level).visible, 10, seeded())


def random_graph(sizes, columns=5, degree=3.0, seed=0):
    """A union of random graphs, with isolated nodes and repeated eigenvalues among them."""
    generator = torch.Generator().manual_seed(seed)
    ptr = offsets(torch.tensor(sizes))
    edges = [
        start + torch.randint(size, (int(size * degree / 2), 2), generator=generator)
        for start, size in zip(ptr.tolist(), sizes, strict=False)
    ]
    x = torch.randn(sum(sizes), columns, generator=generator)
    return Graph(x, adjacency_of(torch.cat(edges), sum(sizes)), ptr)


def renumbered(task, seed=1):
    """The same task with the nodes of each graph shuffled."""
    graph, generator = task.graph, torch.Generator().manual_seed(seed)
    pieces = zip(graph.ptr.tolist(), graph.sizes.tolist(), strict=False)
    old = torch.cat([start + torch.randperm(size, generator=generator) for start, size in pieces])
    new = old.argsort()
    graph = replace(graph, x=graph.x[old], adjacency=adjacency_of(new[graph.edges], graph.nodes))
    if task.level == "graph":
        return replace(task, graph=graph)
    splits = {name: getattr(task, name) for name in ("train", "valid", "test")}
    return replace(
        task, graph=graph, **{n: replace(s, anchors=new[s.anchors]) for n, s in splits.items()}
    )


def dense_laplacian(graph):
    adjacency = graph.adjacency.to_dense().double()
    root = adjacency.sum(1).rsqrt()
    return root[:, None] * adjacency * root


def naive_layers(backbone, graph):
    """Each layer's output, with dense float64 matrices and GIN's textbook order."""
    scale = graph.adjacency.to_dense().double().sum(1) ** backbone.power
    operator = scale[:, None] * dense_laplacian(graph) * scale
    h, outputs = graph.x.to_dense().double(), []
    for layer in backbone.layers:
        w1, b1, w2, b2 = (p.detach().double() for p in layer.parameters())
        h = ((operator @ h) @ w1.T + b1).relu() @ w2.T + b2
        h = h.relu() if backbone.level == "graph" else h
        outputs.append(h)
    return outputs


def naive_raw(backbone, graph, split):
    """Unstandardised embeddings, one sample at a time."""
    if backbone.level == "graph":
        rows = []
        for index in split.anchors:
            one = graph.take(index[None])
            counted = one.x.to_dense().double() @ backbone.counted.double()
            rows.append(torch.cat([*naive_layers(backbone, one), counted], 1).sum(0).log1p())
        return torch.stack(rows)
    layers = naive_layers(backbone, graph)
    if backbone.level == "node":
        parts = [torch.stack([h / h.norm() for h in torch.cat(layers, 1)])]
        x = graph.x.to_dense().double()
        parts.append(x @ backbone.own.detach().double().T)
        z = x @ backbone.smooth.detach().double().T - backbone.centre
        for _ in layers:
            z = dense_laplacian(graph) @ z
            parts.append(torch.stack([h / (h @ h + 0.25**2).sqrt() for h in z]))
        shared = [part for part, share in zip(parts, backbone.shares, strict=True) if share]
        return torch.cat(shared, 1)[split.anchors]
    z = sum(layers)
    return torch.stack(
        [
            torch.cat([z[u] * z[v], o])
            for (u, v), o in zip(split.anchors, split.overlap, strict=True)
        ]
    )


def assert_close(actual, expected, tolerance=1e-4):
    """Agreement to within `tolerance` of the largest expected magnitude."""
    scale = float(expected.detach().abs().max()) or 1.0
    torch.testing.assert_close(
        actual.double().cpu(), expected.double().cpu(), rtol=0, atol=tolerance * scale
    )


def pair_set(pairs):
    return {frozenset(pair) for pair in pairs.tolist()}


@contextmanager
def switched(setter, value, before):
    setter(value)
    try:
        yield
    finally:
        setter(before)
