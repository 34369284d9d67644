"""The backbone: a GIN of any width and depth, with a readout for each level."""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from functools import reduce
from itertools import compress
from operator import add
from typing import ClassVar, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.fusion import fuse_linear_bn_eval

from lightgntk_core.encoders.base import Batch, PropagatingEncoder
from lightgntk_core.encoders.randomness import Linear, subsample
from lightgntk_core.encoders.receptive_field import Field, Hop, Operator
from lightgntk_core.graphs.graph import Graph, pooling
from lightgntk_core.graphs.sparse import Matrix
from lightgntk_core.tasks.dataset import Split

SHORT = 0.25
"""A hop's row is scaled to unit length, unless it is about this short beside the features' own."""
CALIBRATED = 2**14
"""The most nodes whose statistics stand for all."""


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

    def first_weights(self) -> dict[str, Tensor]:
        """The weights [outputs, columns] that multiply the features, by name."""
        name = "layers.0.first.weight"
        return {name: self.get_parameter(name)}

    def set_first_weights(self, weights: Sequence[Tensor]) -> None:
        """Put these in the place of `first_weights`, though they read other columns."""
        for name, weight in zip(self.first_weights(), weights, strict=True):
            owner, _, attribute = name.rpartition(".")
            setattr(self.get_submodule(owner), attribute, nn.Parameter(weight))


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

    def for_subgraphs(self, x: Matrix) -> tuple[Matrix, Gin]:
        """`x` times the first weights, and a copy of this GIN that skips those products."""
        rest, weights = deepcopy(self), [*self.first_weights().values()]
        joint = torch.cat(weights)
        rest.set_first_weights(torch.eye(len(joint)).to(joint).split([*map(len, weights)]))
        return x @ joint.T, rest


class HopGin(NodeGin):
    """A node's vector has parts: the GIN's, its own features, and those after each hop.

    Neighbours may say nothing of a node, or less than it does itself, and a narrow GIN cannot hold
    many classes. So each part is scaled to its share of the mean squared norm, and one with no
    share is not computed.

    Attributes:
        own, smooth: The leading principal directions [rank, columns] of X, and of L²X.
        centre: The mean of the features along `smooth`.
        shares: One for each part. They are equal after `calibrate`, and `mixed` changes them.
    """

    centre: Tensor
    shares: Tensor

    def __init__(
        self, level: str, columns: int, width: int, depth: int, generator: torch.Generator
    ) -> None:
        super().__init__(level, columns, width, depth, generator)
        self.own, self.smooth = (nn.Parameter(torch.zeros(0, columns)) for _ in range(2))
        self.register_buffer("centre", torch.zeros(0))
        self.register_buffer("shares", torch.ones(2 + depth) / (2 + depth))

    @property
    def widths(self) -> list[int]:
        return [self.depth * self.width, len(self.own), *[len(self.smooth)] * self.depth]

    def first_weights(self) -> dict[str, Tensor]:
        """Only those of the parts that have a share."""
        weights = super().first_weights() | {"own": self.own, "smooth": self.smooth}
        return dict(compress(weights.items(), self._in_use()))

    def _in_use(self) -> tuple[bool, bool, bool]:
        """Whether the GIN, the own features and any hop have a share."""
        learnt, own, *by_hop = self.shares.tolist()
        return learnt > 0, own > 0, any(by_hop)

    def batches(self, graph: Graph, split: Split) -> list[Batch]:
        learnt, own, smooth = self._in_use()
        if not (own or smooth):
            return super().batches(graph, split)
        reach = self.depth if learnt or smooth else 0
        field = Field.around(*self.inputs(graph), split.anchors, reach)
        return [Batch(field.x, field.hops, field.anchors)]

    def describe(self, batch: Batch) -> Tensor:
        learnt, own, *by_hop = self.shares.tolist()
        operator = batch.operator
        hops = operator if isinstance(operator, tuple) else (Hop(operator),) * self.depth
        parts = [batch.x @ self.own.T] if own else []
        z = batch.x @ self.smooth.T - self.centre if any(by_hop) else None
        for hop, share in zip(hops, by_hop, strict=False):
            parts = [*map(hop.keep, parts)]
            if z is not None:
                z = hop @ z
                if share:
                    parts.append(z * (z.square().sum(1, keepdim=True) + SHORT**2).rsqrt())
        return torch.cat([super().describe(batch), *parts] if learnt else parts, 1)

    def calibrate(self, graph: Graph, split: Split) -> Self:
        self.shares = torch.full_like(self.shares, 1 / len(self.shares))
        some = subsample(len(split), CALIBRATED, split.anchors.device)
        return super().calibrate(graph, split[some])

    def statistics(self, raw: Tensor) -> tuple[Tensor, Tensor]:
        """Principal directions keep their sizes, as the weaker ones are mostly noise."""
        shared = [(at, share) for at, share in enumerate(self.shares.tolist()) if share]
        means, scales = [], []
        parts = raw.split([self.widths[at] for at, _ in shared], 1)
        for (at, share), part in zip(shared, parts, strict=True):
            if at:
                mean = part.mean(0)
                spread = (part - mean).square_().mean(0).sum().sqrt().clamp(min=0.01)
                scale = spread.expand_as(mean)
            else:
                mean, scale = super().statistics(part)
            means.append(mean)
            scales.append(scale / share**0.5)
        return torch.cat(means), torch.cat(scales)

    def gains(self, shares: Tensor) -> Tensor:
        """What each column of a calibrated embedding is multiplied by, under these shares."""
        gains = (shares / self.shares).sqrt()
        return torch.cat([gain.expand(n) for gain, n in zip(gains, self.widths, strict=True)])

    def mixed(self, shares: Tensor) -> HopGin:
        """A copy of this calibrated encoder, with other shares. Parts with none are not trained."""
        other, gains = deepcopy(self), self.gains(shares)
        kept = gains > 0
        other.shares, other.mean, other.scale = shares, self.mean[kept], (self.scale / gains)[kept]
        learnt, own, smooth = other._in_use()
        other.layers.requires_grad_(learnt)
        other.own.requires_grad_(own)
        other.smooth.requires_grad_(smooth)
        return other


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
    kinds: dict[str, type[Gin]] = {"graph": GraphGin, "node": HopGin, "edge": PairGin}
    return kinds[level](level, columns, width, depth, generator)


def restore_gin(level: str, state: dict[str, Tensor]) -> Gin:
    """The GIN with these weights, which show its width and depth."""
    width, columns = state["layers.0.first.weight"].shape
    depth = sum(name.endswith(".first.weight") for name in state)
    gin = make_gin(level, columns, width, depth, torch.Generator())
    if isinstance(gin, HopGin) and "shares" in state:
        gin.own, gin.smooth = nn.Parameter(state["own"]), nn.Parameter(state["smooth"])
        gin.centre = state["centre"]
    elif isinstance(gin, HopGin):  # Format 1 had only the GIN's part.
        gin = NodeGin(level, columns, width, depth, torch.Generator())
    gin.mean, gin.scale = state["mean"], state["scale"]
    gin.load_state_dict(state, assign=True)
    return gin


def signed_log(sums: Tensor) -> Tensor:
    """log(1 + |s|) with the sign of s, so that large graphs do not swamp small ones."""
    return sums.abs().log1p() * sums.sign()
