"""The node classifiers that judge a distilled set, and that gradient matching trains."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lightgntk_core.encoders.propagation import restarting
from lightgntk_core.encoders.randomness import glorot, uniform_like
from lightgntk_core.encoders.receptive_field import Field, Hop
from lightgntk_core.graphs.graph import Graph, induced
from lightgntk_core.graphs.sparse import Matrix, Sparse

HIDDEN = 256
DROPOUT = 0.5
RATE, DECAY = 0.01, 5e-4


class NodeModel(nn.Module):
    """Logits from features and `reach` hops."""

    reach = 2
    propagates_first = True

    def __init__(self, generator: torch.Generator, *shapes: tuple[int, int]) -> None:
        super().__init__()
        self.generator = generator
        self.weights = nn.ParameterList(glorot(shape, generator) for shape in shapes)
        self.biases = nn.ParameterList(torch.zeros(width) for _, width in shapes[:2])

    @classmethod
    def operator(cls, graph: Graph) -> Sparse:
        return graph.normalised

    @staticmethod
    def dense_operator(links: Tensor) -> Tensor:
        """`operator` of a learnt adjacency, which includes its self-loops."""
        degree = links.sum(1, keepdim=True)
        return links / (degree * degree.T).sqrt()

    @classmethod
    def field(cls, graph: Graph, anchors: Tensor, within: int | None = None) -> Field:
        """What the model reads for these nodes; if asked, from no further than `within` hops."""
        x, operator = graph.x, cls.operator(graph)
        if within and within < cls.reach:
            nodes = graph.within(anchors, within)
            x, operator = x[nodes], induced(operator, nodes)
            anchors = torch.searchsorted(nodes, anchors)
        field = Field.around(x, operator, anchors, cls.reach)
        return field.advanced() if cls.propagates_first else field

    def logits(self, field: Field) -> Tensor:
        return F.embedding(field.anchors, self(field.x, *field.hops))

    def activate(self, h: Tensor) -> Tensor:
        return self.dropped(h.add_(self.biases[0]).relu_())

    def dropped(self, h: Tensor) -> Tensor:
        if not self.training:
            return h
        return h * uniform_like(h, self.generator).ge_(DROPOUT).div_(1 - DROPOUT)


class GCN(NodeModel):
    def __init__(self, columns: int, outputs: int, generator: torch.Generator) -> None:
        super().__init__(generator, (columns, HIDDEN), (HIDDEN, outputs))

    def forward(self, x: Matrix, *hops: Hop) -> Tensor:
        h = self.activate(hops[0] @ (x @ self.weights[0]))
        return hops[1].projected(h, self.weights[1]) + self.biases[1]


class SGC(NodeModel):
    def __init__(self, columns: int, outputs: int, generator: torch.Generator) -> None:
        super().__init__(generator, (columns, outputs))

    def forward(self, x: Matrix, *hops: Hop) -> Tensor:
        return hops[1] @ (hops[0] @ (x @ self.weights[0])) + self.biases[0]


class APPNP(GCN):
    reach = 10
    propagates_first = False

    def forward(self, x: Matrix, *hops: Hop) -> Tensor:
        h, weight, bias = self.activate(x @ self.weights[0]), self.weights[1], self.biases[1]
        if len(bias) <= HIDDEN:
            return restarting(hops, h @ weight + bias, 0.9)
        # PageRank is linear, so the narrower of the two is propagated.
        return restarting(hops, F.pad(h, (0, 1), value=1), 0.9) @ torch.cat([weight, bias[None]])


class SAGE(NodeModel):
    """GraphSAGE. A node whose edges weigh less than 1 in all makes up the rest of its mean itself.

    So it is the stock model wherever there are neighbours, and it also trains on edgeless sets.
    """

    propagates_first = False

    def __init__(self, columns: int, outputs: int, generator: torch.Generator) -> None:
        super().__init__(generator, *[(columns, HIDDEN), (HIDDEN, outputs)] * 2)

    @classmethod
    def operator(cls, graph: Graph) -> Sparse:
        links = graph.adjacency
        others = (graph.degree - 1)[links.rows]
        values = torch.where(links.rows == links.columns, (1 - others).relu(), links.values)
        return replace(links, values=values / others.clamp(min=1), symmetric=False)

    @staticmethod
    def dense_operator(links: Tensor) -> Tensor:
        others = links.sum(1) - 1
        return links.diagonal_scatter((1 - others).relu()) / others.clamp(min=1)[:, None]

    def forward(self, x: Matrix, *hops: Hop) -> Tensor:
        (first, second), w = hops, self.weights
        if isinstance(x, Tensor) and x.shape[1] < HIDDEN:  # Fewer columns to propagate.
            h = self.activate(torch.addmm((first @ x) @ w[0], first.keep(x), w[2]))
        else:
            h = self.activate(first @ (x @ w[0]) + first.keep(x @ w[2]))
        return second.projected(h, w[1]) + second.keep(h) @ w[3] + self.biases[1]


MODELS: dict[str, type[GCN | SGC | SAGE]] = {"gcn": GCN, "sgc": SGC, "appnp": APPNP, "sage": SAGE}
