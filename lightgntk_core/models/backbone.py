"""The GIN that embeds graphs, nodes and edges, with one replaceable propagation step."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.fusion import fuse_linear_bn_eval

from lightgntk_core.data.graph import Graph
from lightgntk_core.data.sparse import Matrix, Sparse, as_slice, on, runs
from lightgntk_core.data.task import Split
from lightgntk_core.models.field import Field, Hop, Operator
from lightgntk_core.models.randomness import Linear

WIDTH = 64
DEPTH = {"graph": 3, "node": 2, "edge": 2}
POWER = {"graph": 0.5, "node": 0.0, "edge": 0.25}
"""The a of the propagation step D̃^a L D̃^a. One half gives GIN's sum."""
BATCH_NODES = 8192
"""Graphs are embedded this many nodes at a time, which keeps a layer in the CPU's cache."""
TILE = 4096
"""Nodes or pairs that are read out at a time, for the same reason."""


@dataclass(frozen=True)
class Batch:
    """Input to the backbone. `anchors` holds graph boundaries, nodes, or pairs of nodes.

    `operator` serves every layer, or else each has its own hop.
    """

    x: Matrix
    operator: Operator | tuple[Hop, ...]
    anchors: Tensor
    overlap: Tensor | None = None


class Layer(nn.Module):
    """MLP(propagate(h)). The first weight is applied before propagating, which commutes."""

    def __init__(self, columns: int, generator: torch.Generator, normalised: bool) -> None:
        super().__init__()
        self.first, self.second = Linear(columns, WIDTH, generator), Linear(WIDTH, WIDTH, generator)
        nn.init.normal_(self.first.weight, std=WIDTH**-0.5, generator=generator)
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

    def read(self, described: Tensor, anchors: Tensor, overlap: Tensor | None) -> Iterator[Tensor]:
        """The embeddings of nodes or pairs, from their nodes' vectors, a tile at a time."""
        size = len(anchors) if described.requires_grad else on(anchors.device, TILE)
        for start in range(0, len(anchors), size):
            rows = slice(start, start + size)
            if overlap is None:
                yield F.embedding(anchors[rows], described)
            else:
                u, v = (F.embedding(end, described) for end in anchors[rows].unbind(1))
                yield torch.cat([u * v, overlap[rows]], 1)

    def tiles(self, batch: Batch) -> Iterable[Tensor]:
        described = self.describe(batch)
        if self.level == "graph":
            return [described]
        return self.read(described, batch.anchors, batch.overlap)

    def raw(self, batch: Batch) -> Tensor:
        return torch.cat([*self.tiles(batch)])

    def forward(self, batch: Batch) -> Tensor:
        """Embeddings [samples, d], standardised by the frozen training statistics."""
        return self._standardised(self.raw(batch))

    def _standardised(self, raw: Tensor) -> Tensor:
        return (raw - self.mean).div_(self.scale)

    @torch.no_grad()
    def embed(self, batches: list[Batch]) -> Tensor:
        return torch.cat([self._standardised(raw) for b in batches for raw in self.tiles(b)])

    @torch.no_grad()
    def calibrate(self, graph: Graph, split: Split) -> Self:
        """Freeze the statistics of these samples."""
        raw = torch.cat([raw for batch in self.batches(graph, split) for raw in self.tiles(batch)])
        self.mean, self.scale = statistics(raw)
        return self

    def batches(self, graph: Graph, split: Split) -> list[Batch]:
        """The split's samples, in order, with the exact operator."""
        if self.level != "graph":
            return [Batch(*self.inputs(graph), split.anchors, split.overlap)]
        unions = parts(graph, split.anchors, on(split.anchors.device, BATCH_NODES))
        return [Batch(*self.inputs(union), union.ptr) for union in unions]


class Backbone(Encoder):
    """A GIN and its readout. Only pretraining uses a `normalised` one.

    A graph's anchor is a virtual node that sums every layer, and the commonest input columns
    (`counted`), over the graph. A node's is its own row of every layer. A pair's is the product
    of its ends, beside their neighbourhood overlap. `link` scores that product.
    """

    counted: Tensor

    def __init__(
        self, level: str, columns: int, generator: torch.Generator, normalised: bool = False
    ) -> None:
        super().__init__(level)
        self.depth, self.power = DEPTH[level], POWER[level]
        widths = [columns] + [WIDTH] * (self.depth - 1)
        self.layers = nn.ModuleList(Layer(width, generator, normalised) for width in widths)
        self.link = Linear(WIDTH, 1, generator)
        nn.init.constant_(self.link.weight, WIDTH**-0.5)
        self.register_buffer("counted", torch.eye(columns, min(columns, WIDTH)))

    @staticmethod
    def restore(level: str, state: dict[str, Tensor]) -> Backbone:
        backbone = Backbone(level, len(state["counted"]), torch.Generator())
        backbone.mean, backbone.scale = state["mean"], state["scale"]
        backbone.load_state_dict(state, assign=True)
        return backbone

    def operator(self, graph: Graph) -> Sparse:
        return graph.powered(self.power)

    def inputs(self, graph: Graph) -> tuple[Matrix, Matrix]:
        return graph.x, self.operator(graph)

    def batches(self, graph: Graph, split: Split) -> list[Batch]:
        """Nodes and pairs need no subgraphs: one pass over their joint field serves them all."""
        if self.level == "graph":
            return super().batches(graph, split)
        field = Field.around(graph.x, self.operator(graph), split.anchors, self.depth).advanced()
        return [Batch(field.x, field.hops, field.anchors, split.overlap)]

    def encode(self, x: Operator, operator: Operator | tuple[Hop, ...]) -> list[Tensor]:
        """Each layer's output [nodes, WIDTH]. At graph level they are rectified."""
        hops = operator if isinstance(operator, tuple) else (Hop(operator),) * self.depth
        outputs: list[Tensor] = []
        for layer, hop in zip(self.layers, hops, strict=True):
            x = h = layer(x, hop)
            outputs = [*map(hop.keep, outputs), h.relu_() if self.level == "graph" else h]
        return outputs

    def projected(self, x: Matrix) -> tuple[Tensor, Backbone]:
        """`x` times the first weight, and a copy of this backbone that takes that for features."""
        rest: Any = deepcopy(self)
        first = rest.layers[0].first
        x, first.weight = x @ first.weight.T, nn.Parameter(torch.eye(WIDTH).to(first.weight))
        return x, rest

    def describe(self, batch: Batch) -> Tensor:
        layers = self.encode(batch.x, batch.operator)
        if self.level == "edge":
            return reduce(add, layers)
        if self.level == "node":
            return F.normalize(torch.cat(layers, 1), dim=1)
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
    return [graph.take(as_slice(graphs[cut])) for cut in runs(graph.sizes[graphs], nodes)]


def statistics(raw: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and scale that standardise each column and make the mean squared norm 1.

    The floor on the scale keeps a nearly constant column from being blown up into noise.
    """
    mean = raw.mean(0)
    spread = (raw - mean).square_().mean(0).sqrt()
    scale = spread + 0.1 * spread.mean() + 1e-4
    return mean, scale * (spread / scale).norm().clamp(min=1)
