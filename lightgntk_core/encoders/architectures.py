"""Node classifiers of several kinds and depths, among which a user might search.

Each layer computes what PyG's layer of that name does. It projects sparse features before it
propagates, so that they stay sparse, and it reads only the receptive field.
"""

from dataclasses import replace
from itertools import pairwise
from typing import ClassVar, cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lightgntk_core.encoders.neighbours import neighbour_mean
from lightgntk_core.encoders.node_models import NodeModel
from lightgntk_core.encoders.propagation import restarting
from lightgntk_core.encoders.randomness import Linear, glorot
from lightgntk_core.encoders.receptive_field import Field, Hop
from lightgntk_core.graphs.graph import Graph
from lightgntk_core.graphs.sparse import Matrix, Sparse

WIDTH, HEADS = 64, 4


class GcnLayer(nn.Module):
    """With a hop that has no matrix, a plain linear layer."""

    def __init__(self, inputs: int, outputs: int, last: bool, generator: torch.Generator) -> None:
        super().__init__()
        self.weight = nn.Parameter(glorot((inputs, outputs), generator))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, h: Matrix, hop: Hop) -> Tensor:
        return hop.projected(h, self.weight) + self.bias


class SageLayer(GcnLayer):
    def __init__(self, inputs: int, outputs: int, last: bool, generator: torch.Generator) -> None:
        super().__init__(inputs, outputs, last, generator)
        self.own = nn.Parameter(glorot((inputs, outputs), generator))

    def forward(self, h: Matrix, hop: Hop) -> Tensor:
        own = hop.keep(h) @ self.own if isinstance(h, Tensor) else hop.keep(h @ self.own)
        return super().forward(h, hop) + own


class GinLayer(GcnLayer):
    def __init__(self, inputs: int, outputs: int, last: bool, generator: torch.Generator) -> None:
        super().__init__(inputs, WIDTH, last, generator)
        self.second = Linear(WIDTH, outputs, generator)

    def forward(self, h: Matrix, hop: Hop) -> Tensor:
        return self.second(super().forward(h, hop).relu())


class GatLayer(GcnLayer):
    """An edge's weight multiplies its attention. The last layer has one head."""

    def __init__(self, inputs: int, outputs: int, last: bool, generator: torch.Generator) -> None:
        super().__init__(inputs, outputs, last, generator)
        heads = 1 if last else HEADS
        self.source = nn.Parameter(glorot((heads, outputs // heads), generator))
        self.target = nn.Parameter(glorot((heads, outputs // heads), generator))

    def forward(self, h: Matrix, hop: Hop) -> Tensor:
        if isinstance(h, Tensor) and len(self.source) == 1 and h.shape[1] < len(self.bias):
            # With many classes it is cheaper to attend first, and to project afterwards.
            ends = (each @ self.weight.T for each in (self.source, self.target))
            return _attended(h[:, None], hop, *ends) @ self.weight + self.bias
        z = (h @ self.weight).unflatten(1, self.source.shape)
        return _attended(z, hop, self.source, self.target) + self.bias


def _attended(z: Tensor, hop: Hop, source: Tensor, target: Tensor) -> Tensor:
    """Each head's weighted mean of the neighbours' `z` [nodes, heads, width], side by side."""
    links = hop.matrix
    assert isinstance(links, Sparse)
    sending, receiving = (z * source).sum(2), hop.keep((z * target).sum(2))
    scores = F.embedding(links.columns, sending) + F.embedding(links.rows, receiving)
    scores = F.leaky_relu(scores, 0.2)
    largest = torch.segment_reduce(scores.detach(), "max", offsets=links.ptr, unsafe=True)
    attention = (scores - largest[links.rows]).exp() * links.values[:, None]
    heads = []
    for shares, messages in zip(attention.unbind(1), z.unbind(1), strict=True):
        sums = replace(links, values=shares, symmetric=False) @ F.pad(messages, (0, 1), value=1)
        heads.append(sums[:, :-1] / sums[:, -1:])
    return torch.cat(heads, 1)


class Stack(NodeModel):
    """A GCN with a layer for each hop. Other kinds replace the `layer` and the `operator`."""

    layer: ClassVar[type[GcnLayer]] = GcnLayer
    propagates_first = False

    def __init__(self, columns: int, outputs: int, generator: torch.Generator) -> None:
        super().__init__(generator)
        widths = [columns, *[WIDTH] * (self.depth - 1), outputs]
        self.layers = nn.ModuleList(
            self.layer(*shape, number == self.depth, generator)
            for number, shape in enumerate(pairwise(widths), 1)
        )

    @property
    def depth(self) -> int:
        return self.reach

    def forward(self, x: Matrix, *hops: Hop) -> Tensor:
        h = self.layers[0](x, hops[0])
        for layer, hop in zip(self.layers[1:], hops[1:], strict=True):
            h = layer(self.dropped(h.relu()), hop)
        return h


class SageStack(Stack):
    layer = SageLayer

    @classmethod
    def operator(cls, graph: Graph) -> Sparse:
        return neighbour_mean(graph)


class GinStack(Stack):
    layer: ClassVar[type[GcnLayer]] = GinLayer

    @classmethod
    def operator(cls, graph: Graph) -> Sparse:
        return graph.adjacency


class GatStack(GinStack):
    layer = GatLayer


class Mlp(Stack):
    @classmethod
    def field(cls, graph: Graph, anchors: Tensor, within: int | None = None) -> Field:
        rows = torch.arange(len(anchors), device=anchors.device)
        return Field(graph.x[anchors], (Hop(),) * cls.reach, rows)


class Sgc(Stack):
    depth = 1

    def forward(self, x: Matrix, *hops: Hop) -> Tensor:
        layer = cast(GcnLayer, self.layers[0])
        h = x @ layer.weight
        for hop in hops:
            h = hop @ h
        return h + layer.bias


class Appnp(Stack):
    depth = 2

    def forward(self, x: Matrix, *hops: Hop) -> Tensor:
        return restarting(hops, super().forward(x, Hop(), Hop()), 0.9)


KINDS: dict[str, type[Stack]] = {
    "mlp": Mlp,
    "gcn": Stack,
    "sage": SageStack,
    "gat": GatStack,
    "gin": GinStack,
    "sgc": Sgc,
    "appnp": Appnp,
}


def architecture(name: str) -> type[Stack]:
    """The model of a name such as `sage-3`: its kind, and its layers or steps of propagation."""
    kind, _, reach = name.partition("-")
    return type(name, (KINDS[kind],), {"reach": int(reach)})
