"""The backbone: a GIN of any width and depth, with a readout for each level."""

from __future__ import annotations

from copy import deepcopy
from functools import reduce
from operator import add
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.fusion import fuse_linear_bn_eval

from lightgntk_core.encoders.base import Batch, PropagatingEncoder
from lightgntk_core.encoders.randomness import Linear
from lightgntk_core.encoders.receptive_field import Field, Hop, Operator
from lightgntk_core.graphs.graph import Graph, pooling
from lightgntk_core.graphs.sparse import Matrix
from lightgntk_core.tasks.dataset import Split


class Layer(nn.Module):
    """MLP(propagate(h)). The first weight is applied before propagating, which commutes."""

    def __init__(self, columns: int, width: int, generator: torch.Generator) -> None:
        super().__init__()
        self.first = Linear(columns, width, generator)
        self.second = Linear(width, width, generator)
        nn.init.normal_(self.first.weight, std=width**-0.5, generator=generator)
        self.norms = nn.ModuleList([nn.Identity(), nn.Identity()])

    def forward(self, h: Operator, operator: Operator) -> Tensor:
        h = (operator @ (h @ self.first.weight.T)).add_(self.first.bias)
        return self.norms[1](self.second(self.norms[0](h).relu_()))

    def normalise(self) -> None:
        """Normalise by batch statistics, until `freeze`. They are those of the latest batch."""
        width = self.second.out_features
        self.norms = nn.ModuleList(nn.BatchNorm1d(width, momentum=1.0) for _ in range(2))

    def freeze(self) -> None:
        """Fold the normalisation statistics into the weights."""
        self.eval()
        self.first = fuse_linear_bn_eval(self.first, self.norms[0])  # type: ignore[arg-type]
        self.second = fuse_linear_bn_eval(self.second, self.norms[1])  # type: ignore[arg-type]
        self.norms = nn.ModuleList([nn.Identity(), nn.Identity()])


class Gin(PropagatingEncoder):
    """The layers that all levels share. `make_gin` gives the right subclass.

    Attributes:
        masked: The share of nodes whose features pretraining hides.
        rate: The learning rate of pretraining.
        predicts_links: Whether pretraining fits `link`, which scores the product of two ends.
        counted: The commonest input columns, one-hot, which a graph's embedding also sums.
    """

    counted: Tensor
    masked: ClassVar[float]
    rate: ClassVar[float] = 0.01
    predicts_links: ClassVar[bool] = False

    def __init__(
        self, level: str, columns: int, width: int, depth: int, generator: torch.Generator
    ) -> None:
        super().__init__(level)
        self.width, self.depth = width, depth
        inputs = [columns] + [width] * (depth - 1)
        self.layers = nn.ModuleList(Layer(each, width, generator) for each in inputs)
        self.link = Linear(width, 1, generator)
        nn.init.constant_(self.link.weight, width**-0.5)
        self.register_buffer("counted", torch.eye(columns, min(columns, width)))

    def encode(self, x: Operator, operator: Operator | tuple[Hop, ...]) -> list[Tensor]:
        """Each layer's output [nodes, width]."""
        hops = operator if isinstance(operator, tuple) else (Hop(operator),) * self.depth
        outputs: list[Tensor] = []
        for layer, hop in zip(self.layers, hops, strict=True):
            x = h = self.activate(layer(x, hop))
            outputs = [*map(hop.keep, outputs), h]
        return outputs

    def activate(self, h: Tensor) -> Tensor:
        return h


class GraphGin(Gin):
    """A virtual node sums every layer, and the commonest input columns, over its graph."""

    power, masked = 0.5, 0.2

    def activate(self, h: Tensor) -> Tensor:
        return h.relu_()

    def describe(self, batch: Batch) -> Tensor:
        pool = pooling(batch.anchors, len(batch.x))
        sums = [pool @ h for h in self.encode(batch.x, batch.operator)]
        return signed_log(torch.cat([*sums, pool @ (batch.x @ self.counted)], 1))


class NodeGin(Gin):
    """A node's vector is its own row of every layer, at unit length."""

    power, masked = 0.0, 0.6

    def describe(self, batch: Batch) -> Tensor:
        return F.normalize(torch.cat(self.encode(batch.x, batch.operator), 1), dim=1)

    def batches(self, graph: Graph, split: Split) -> list[Batch]:
        """Nodes need no subgraphs: one pass over their joint field serves them all."""
        field = Field.around(*self.inputs(graph), split.anchors, self.depth).advanced()
        return [Batch(field.x, field.hops, field.anchors, split.overlap)]

    def for_subgraphs(self, x: Matrix) -> tuple[Tensor, Gin]:
        """`x` times the first weight, and a copy of this GIN that skips that product."""
        rest: Any = deepcopy(self)
        first = rest.layers[0].first
        projected = x @ first.weight.T
        first.weight = nn.Parameter(torch.eye(self.width).to(first.weight))
        return projected, rest


class PairGin(NodeGin):
    """The vector of a pair's end is the sum of its rows of every layer.

    The products of the two ends count as `worth` columns in all, or they would drown the pair's
    few features, which say more.
    """

    power, masked, rate = 0.25, 0.3, 0.005
    predicts_links = True
    worth = 4

    def describe(self, batch: Batch) -> Tensor:
        return reduce(add, self.encode(batch.x, batch.operator))

    def statistics(self, raw: Tensor) -> tuple[Tensor, Tensor]:
        mean, scale = super().statistics(raw)
        scale[: self.width] *= (self.width / self.worth) ** 0.5
        return mean, scale * (raw.std(0, correction=0) / scale).norm().clamp(min=0.1)

    @torch.no_grad()
    def link_scores(self, graph: Graph, split: Split) -> Tensor:
        [batch] = self.batches(graph, split)
        scores = torch.cat([self.link(raw[:, : self.width]) for raw in self.tiles(batch)])
        return F.pad(scores, (1, 0))


def make_gin(level: str, columns: int, width: int, depth: int, generator: torch.Generator) -> Gin:
    """A GIN with random weights."""
    kinds: dict[str, type[Gin]] = {"graph": GraphGin, "node": NodeGin, "edge": PairGin}
    return kinds[level](level, columns, width, depth, generator)


def restore_gin(level: str, state: dict[str, Tensor]) -> Gin:
    """The GIN with these weights, which show its width and depth."""
    width, columns = state["layers.0.first.weight"].shape
    depth = sum(name.endswith(".first.weight") for name in state)
    gin = make_gin(level, columns, width, depth, torch.Generator())
    gin.mean, gin.scale = state["mean"], state["scale"]
    gin.load_state_dict(state, assign=True)
    return gin


def signed_log(sums: Tensor) -> Tensor:
    """log(1 + |s|) with the sign of s, so that large graphs do not swamp small ones."""
    return sums.abs().log1p() * sums.sign()
