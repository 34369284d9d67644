"""The node classifiers that judge a distilled set, and that gradient matching trains."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lightgntk_core.encoders.propagation import restarting
from lightgntk_core.encoders.randomness import glorot, uniform_like
from lightgntk_core.encoders.receptive_field import Field, Hop
from lightgntk_core.graphs.graph import Graph, induced
from lightgntk_core.graphs.sparse import Matrix

HIDDEN = 256
DROPOUT = 0.5
RATE, DECAY = 0.01, 5e-4


class NodeModel(nn.Module):
    """Logits from features and `reach` hops."""

    reach = 2
    averages = False
    propagates_first = True

    def __init__(self, generator: torch.Generator, *shapes: tuple[int, int]) -> None:
        super().__init__()
        self.generator = generator
        self.weights = nn.ParameterList(glorot(shape, generator) for shape in shapes)
        self.biases = nn.ParameterList(torch.zeros(width) for _, width in shapes[:2])

    @classmethod
    def field(cls, graph: Graph, anchors: Tensor, within: int | None = None) -> Field:
        """What the model reads for these nodes; if asked, from no further than `within` hops."""
        x, operator = graph.x, graph.averaging if cls.averages else graph.normalised
        if within and within < cls.reach:
            nodes = graph.within(anchors, within)
            x, operator = x[nodes], induced(operator, nodes)
            anchors = torch.searchsorted(nodes, anchors)
        field = Field.around(x, operator, anchors, cls.reach)
        return field.advanced() if cls.propagates_first else field

    def logits(self, field: Field) -> Tensor:
        return F.embedding(field.anchors, self(field.x, *field.hops))

    def activate(self, h: Tensor) -> Tensor:
        h = h.add_(self.biases[0]).relu_()
        if not self.training:
            return h
        return h * uniform_like(h, self.generator).ge_(DROPOUT).div_(1 - DROPOUT)


class GCN(NodeModel):
    def __init__(self, columns: int, outputs: int, generator: torch.Generator) -> None:
        super().__init__(generator, (columns, HIDDEN), (HIDDEN, outputs))

    def forward(self, x: Matrix, *hops: Hop) -> Tensor:
        h = self.activate(hops[0] @ (x @ self.weights[0]))
        return hops[1] @ (h @ self.weights[1]) + self.biases[1]


class SGC(NodeModel):
    def __init__(self, columns: int, outputs: int, generator: torch.Generator) -> None:
        super().__init__(generator, (columns, outputs))

    def forward(self, x: Matrix, *hops: Hop) -> Tensor:
        return hops[1] @ (hops[0] @ (x @ self.weights[0])) + self.biases[0]


class APPNP(GCN):
    reach = 10
    propagates_first = False

    def forward(self, x: Matrix, *hops: Hop) -> Tensor:
        local = self.activate(x @ self.weights[0]) @ self.weights[1] + self.biases[1]
        return restarting(hops, local, 0.9)


class SAGE(NodeModel):
    """GraphSAGE whose mean includes the node itself, so that it also trains on edgeless sets."""

    averages = True
    propagates_first = False

    def __init__(self, columns: int, outputs: int, generator: torch.Generator) -> None:
        super().__init__(generator, *[(columns, HIDDEN), (HIDDEN, outputs)] * 2)

    def forward(self, x: Matrix, *hops: Hop) -> Tensor:
        (first, second), w = hops, self.weights
        if isinstance(x, Tensor) and x.shape[1] < HIDDEN:  # Fewer columns to propagate.
            h = self.activate(torch.addmm((first @ x) @ w[0], first.keep(x), w[2]))
        else:
            h = self.activate(first @ (x @ w[0]) + first.keep(x @ w[2]))
        return second @ (h @ w[1]) + second.keep(h) @ w[3] + self.biases[1]


MODELS: dict[str, type[GCN | SGC | SAGE]] = {"gcn": GCN, "sgc": SGC, "appnp": APPNP, "sage": SAGE}
