"""The GIN that embeds graphs, nodes and edges, with one replaceable propagation step."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.fusion import fuse_linear_bn_eval

from lightgntk_core.data.graph import Graph, induced, scaled
from lightgntk_core.data.sparse import Matrix, Sparse, runs
from lightgntk_core.data.task import Split

WIDTH = 64
DEPTH = {"graph": 3, "node": 2, "edge": 2}
POWER = {"graph": 0.5, "node": 0.0, "edge": 0.25}
"""The a of the propagation step D̃^a L D̃^a. One half gives GIN's sum."""
BATCH_NODES = 8192
"""Graphs are embedded this many nodes at a time, which keeps a layer in the CPU's cache."""
RANDOM_STATE = threading.RLock()
"""Held by whoever draws from torch's default generator, which all threads share."""


class Operator(Protocol):
    """Anything that multiplies a dense matrix."""

    def __matmul__(self, signal: Tensor, /) -> Tensor: ...


@dataclass(frozen=True)
class Batch:
    """Input to the backbone. `anchors` holds graph boundaries, nodes, or pairs of nodes."""

    x: Matrix
    operator: Operator
    anchors: Tensor
    overlap: Tensor | None = None


class Layer(nn.Module):
    """MLP(propagate(h)). The first weight is applied before propagating, which commutes."""

    def __init__(self, columns: int, normalised: bool) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(columns, WIDTH), nn.Linear(WIDTH, WIDTH)
        nn.init.normal_(self.first.weight, std=WIDTH**-0.5)
        norm = nn.BatchNorm1d if normalised else nn.Identity
        self.norms = nn.ModuleList([norm(WIDTH), norm(WIDTH)])

    def forward(self, h: Operator, operator: Operator) -> Tensor:
        h = (operator @ (h @ self.first.weight.T)).add_(self.first.bias)
        return self.norms[1](self.second(self.norms[0](h).relu_()))

    def freeze(self) -> None:
        """Fold the normalisation statistics into the weights."""
        self.eval()
        self.first = fuse_linear_bn_eval(self.first, self.norms[0])  # type: ignore[arg-type]
        self.second = fuse_linear_bn_eval(self.second, self.norms[1])  # type: ignore[arg-type]
        self.norms = nn.ModuleList([nn.Identity(), nn.Identity()])


class Encoder(nn.Module):
    """Embeds graphs, nodes or pairs. A subclass says how, in `describe`."""

    mean: Tensor
    scale: Tensor
    depth: int | None = None
    """The hops that a node's vector depends on, if that is known."""

    def __init__(self, level: str) -> None:
        super().__init__()
        self.level = level
        self.register_buffer("mean", torch.zeros(()))
        self.register_buffer("scale", torch.ones(()))

    def inputs(self, graph: Graph) -> tuple[Matrix, Matrix]:
        """A batch's `x` and `operator`."""
        return graph.x, graph.adjacency

    def describe(self, batch: Batch) -> Tensor:
        """A vector for each graph of the batch or, at the other levels, for each of its nodes."""
        raise NotImplementedError

    def read(self, described: Tensor, anchors: Tensor, overlap: Tensor | None) -> Tensor:
        """The embeddings of nodes or pairs, from their nodes' vectors."""
        if overlap is None:
            return F.embedding(anchors, described)
        u, v = (F.embedding(end, described) for end in anchors.unbind(1))
        return torch.cat([u * v, overlap], 1)

    def raw(self, batch: Batch) -> Tensor:
        described = self.describe(batch)
        if self.level == "graph":
            return described
        return self.read(described, batch.anchors, batch.overlap)

    def forward(self, batch: Batch) -> Tensor:
        """Embeddings [samples, d], standardised by the frozen training statistics."""
        return (self.raw(batch) - self.mean) / self.scale

    @torch.no_grad()
    def embed(self, batches: list[Batch]) -> Tensor:
        return torch.cat([self(batch) for batch in batches])

    @torch.no_grad()
    def calibrate(self, graph: Graph, split: Split) -> Self:
        """Freeze the statistics of these samples."""
        raw = torch.cat([self.raw(batch) for batch in self.batches(graph, split)])
        self.mean, self.scale = statistics(raw)
        return self

    def batches(self, graph: Graph, split: Split, nodes: int = BATCH_NODES) -> list[Batch]:
        """The split's samples, in order, with the exact operator.

        Nodes and pairs need no subgraphs: one pass over their joint receptive field serves all.
        """
        if self.level == "graph":
            return [Batch(*self.inputs(g), g.ptr) for g in parts(graph, split.anchors, nodes)]
        (x, operator), anchors = self.inputs(graph), split.anchors
        if self.depth and len(field := graph.within(anchors.flatten(), self.depth)) < graph.nodes:
            assert isinstance(operator, Sparse)
            x, operator = x[field], induced(operator, field)
            anchors = torch.searchsorted(field, anchors.contiguous())
        return [Batch(x, operator, anchors, split.overlap)]


class Backbone(Encoder):
    """A GIN and its readout. Only pretraining uses a `normalised` one.

    A graph's anchor is a virtual node that sums every layer, and the commonest input columns
    (`counted`), over the graph. A node's is its own row of every layer. A pair's is the product
    of its ends, beside their neighbourhood overlap. `link` scores that product.
    """

    counted: Tensor
    depth: int

    def __init__(self, level: str, columns: int, normalised: bool = False) -> None:
        super().__init__(level)
        self.depth, self.power = DEPTH[level], POWER[level]
        widths = [columns] + [WIDTH] * (self.depth - 1)
        self.layers = nn.ModuleList(Layer(width, normalised) for width in widths)
        self.link = nn.Linear(WIDTH, 1)
        nn.init.constant_(self.link.weight, WIDTH**-0.5)
        self.register_buffer("counted", torch.eye(columns, min(columns, WIDTH)))

    @staticmethod
    def restore(level: str, state: dict[str, Tensor]) -> Backbone:
        with RANDOM_STATE, torch.random.fork_rng(devices=[]):
            backbone = Backbone(level, len(state["counted"]))
        backbone.mean, backbone.scale = state["mean"], state["scale"]
        backbone.load_state_dict(state, assign=True)
        return backbone

    def operator(self, graph: Graph) -> Sparse:
        if self.power == 0.5:
            return graph.adjacency
        return scaled(graph.adjacency, graph.degree ** (self.power - 0.5))

    def inputs(self, graph: Graph) -> tuple[Matrix, Matrix]:
        return graph.x, self.operator(graph)

    def encode(self, x: Operator, operator: Operator) -> Iterator[Tensor]:
        """Each layer's output [nodes, WIDTH]. At graph level they are rectified."""
        for layer in self.layers:
            x = h = layer(x, operator)
            yield h.relu_() if self.level == "graph" else h

    def describe(self, batch: Batch) -> Tensor:
        layers = self.encode(batch.x, batch.operator)
        if self.level == "edge":
            return torch.stack(list(layers)).sum(0)
        if self.level == "node":
            return F.normalize(torch.cat(list(layers), 1), dim=1)
        pool = pooling(batch.anchors, len(batch.x))
        sums = [pool @ h for h in layers]
        return signed_log(torch.cat([*sums, pool @ (batch.x @ self.counted)], 1))


def pooling(ptr: Tensor, nodes: int) -> Sparse:
    """The matrix that sums each graph's nodes."""
    columns = torch.arange(nodes, device=ptr.device)
    return Sparse(ptr, columns, torch.ones(nodes, device=ptr.device), nodes)


def signed_log(sums: Tensor) -> Tensor:
    """log(1 + |s|) with the sign of s, so that large graphs do not swamp small ones."""
    return sums.abs().log1p() * sums.sign()


def parts(graph: Graph, graphs: Tensor, nodes: int) -> list[Graph]:
    """The chosen graphs in unions of about `nodes` nodes, copied only if they are not adjacent."""
    first = int(graphs[0])
    adjacent = bool((graphs.diff() == 1).all())
    chosen = graph.take(slice(first, first + len(graphs)) if adjacent else graphs)
    return [chosen.take(rows) for rows in runs(chosen.sizes, nodes)]


def statistics(raw: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and scale that standardise each column and make the mean squared norm 1.

    The floor on the scale keeps a nearly constant column from being blown up into noise.
    """
    mean = raw.mean(0)
    spread = (raw - mean).square_().mean(0).sqrt()
    scale = spread + 0.1 * spread.mean() + 1e-4
    return mean, scale * (spread / scale).norm().clamp(min=1)
