"""The node classifiers that judge a distilled set, and that gradient matching trains."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lightgntk_core.data.graph import Graph, induced
from lightgntk_core.data.sparse import Matrix
from lightgntk_core.models.basis import propagate

HIDDEN = 256
DROPOUT = 0.5
RATE, DECAY = 0.01, 5e-4


@dataclass(frozen=True)
class Field:
    """The part of a graph that a model reads to classify the nodes at `anchors`."""

    x: Matrix
    operator: Matrix
    anchors: Tensor


class NodeModel(nn.Module):
    """Logits from features and a propagation operator. `reach` is the hops that it reads."""

    reach = 2
    averages = False

    def __init__(self, *shapes: tuple[int, int]) -> None:
        super().__init__()
        self.weights = nn.ParameterList(nn.init.xavier_uniform_(torch.empty(s)) for s in shapes)
        self.biases = nn.ParameterList(torch.zeros(width) for _, width in shapes[:2])

    @classmethod
    def field(cls, graph: Graph, anchors: Tensor, hops: int | None = None) -> Field:
        nodes = graph.within(anchors, hops or cls.reach)
        operator = induced(graph.averaging if cls.averages else graph.normalised, nodes)
        return Field(graph.x[nodes], operator, torch.searchsorted(nodes, anchors))

    def logits(self, field: Field) -> Tensor:
        return F.embedding(field.anchors, self(field.x, field.operator))

    def activate(self, h: Tensor) -> Tensor:
        h = h.add_(self.biases[0]).relu_()
        return h * torch.rand_like(h).ge_(DROPOUT).div_(1 - DROPOUT) if self.training else h


class GCN(NodeModel):
    def __init__(self, columns: int, classes: int) -> None:
        super().__init__((columns, HIDDEN), (HIDDEN, classes))

    def forward(self, x: Matrix, operator: Matrix) -> Tensor:
        h = self.activate(operator @ (x @ self.weights[0]))
        return operator @ (h @ self.weights[1]) + self.biases[1]


class SGC(NodeModel):
    def __init__(self, columns: int, classes: int) -> None:
        super().__init__((columns, classes))

    def forward(self, x: Matrix, operator: Matrix) -> Tensor:
        return propagate(operator, x @ self.weights[0], 2) + self.biases[0]


class APPNP(GCN):
    reach = 10

    def forward(self, x: Matrix, operator: Matrix) -> Tensor:
        local = self.activate(x @ self.weights[0]) @ self.weights[1] + self.biases[1]
        return pagerank(operator, local, 0.9, self.reach)


class SAGE(NodeModel):
    """GraphSAGE whose mean includes the node itself, so that it also trains on edgeless sets."""

    averages = True

    def __init__(self, columns: int, classes: int) -> None:
        super().__init__(*[(columns, HIDDEN), (HIDDEN, classes)] * 2)

    def forward(self, x: Matrix, operator: Matrix) -> Tensor:
        h = self.activate(operator @ (x @ self.weights[0]) + x @ self.weights[2])
        return operator @ (h @ self.weights[1]) + h @ self.weights[3] + self.biases[1]


MODELS: dict[str, type[GCN | SGC | SAGE]] = {"gcn": GCN, "sgc": SGC, "appnp": APPNP, "sage": SAGE}


def pagerank(operator: Matrix, signal: Tensor, damping: float, steps: int = 10) -> Tensor:
    """Personalised PageRank of each column of `signal`."""
    smoothed = signal
    for _ in range(steps):
        smoothed = torch.lerp(signal, operator @ smoothed, damping)
    return smoothed
