"""The frozen map from samples to embeddings, which all tasks share."""

from dataclasses import dataclass, field
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional as F

from lightgntk_core.data.graph import Graph
from lightgntk_core.data.identity import mix
from lightgntk_core.data.sparse import Matrix
from lightgntk_core.data.task import Split
from lightgntk_core.models.backbone import Backbone
from lightgntk_core.models.gnns import pagerank

WIDTH = 512
"""The most columns of a node's embedding."""


@dataclass(frozen=True, eq=False)
class Embedder:
    """Graphs go through the backbone `weights`, pretrained on the first task.

    Nodes need no weights: their features are hashed to `WIDTH` columns, smoothed by personalised
    PageRank and scaled to unit length. A backbone that has met two classes drops the features
    that tell later ones apart. `features` and any `columns` describe the input, which no later task
    may change.
    """

    level: str
    features: str
    damping: float | None = None
    weights: dict[str, Tensor] | None = None
    columns: list[str] = field(default_factory=list)

    @cached_property
    def backbone(self) -> Backbone | None:
        return Backbone.restore(self.level, self.weights) if self.weights else None

    def __call__(self, graph: Graph, split: Split) -> Tensor:
        """Embeddings [samples, d]."""
        if self.backbone is not None:
            return self.backbone.embed(self.backbone.batches(graph, split))
        assert self.damping is not None
        return F.normalize(pagerank(graph.normalised, hashed(graph.x), self.damping)[split.anchors])


def hashed(x: Matrix) -> Tensor:
    """A count sketch with equally full buckets, which is the same on every machine."""
    columns = x.shape[1]
    if columns <= WIDTH:
        return x.to_dense()
    keys = mix(torch.arange(columns, device=x.device))
    buckets, signs = keys.argsort() % WIDTH, 2.0 * (keys & 1) - 1
    return x @ signs.new_zeros(columns, WIDTH).scatter_(1, buckets[:, None], signs[:, None])
