"""A node encoder that needs no training: features smoothed by personalised PageRank."""

import torch
from torch import Tensor
from torch.nn import functional as F

from lightgntk_core.encoders.base import Batch, Encoder
from lightgntk_core.encoders.propagation import pagerank
from lightgntk_core.graphs.graph import Graph
from lightgntk_core.graphs.node_hashes import mix
from lightgntk_core.graphs.sparse import Matrix, Sparse

WIDTH = 512
"""The most columns of a node's embedding."""


class PageRank(Encoder):
    """Features are hashed to `WIDTH` columns, smoothed, and scaled to unit length.

    `damping` is how much of a node's vector its neighbours give.
    """

    title = "PageRank features"

    def __init__(self, damping: float) -> None:
        super().__init__("node")
        self.damping = damping

    def inputs(self, graph: Graph) -> tuple[Tensor, Sparse]:
        return hashed(graph.x), graph.normalised

    def describe(self, batch: Batch) -> Tensor:
        assert isinstance(batch.x, Tensor) and isinstance(batch.operator, Sparse)
        return pagerank(batch.operator, batch.x, self.damping)

    def tiles(self, batch: Batch) -> list[Tensor]:
        return [F.normalize(self.describe(batch)[batch.anchors])]

    def content_hash(self) -> str:
        return f"pagerank {self.damping}"


def hashed(x: Matrix) -> Tensor:
    """A count sketch with equally full buckets, which is the same on every machine."""
    columns = x.shape[1]
    if columns <= WIDTH:
        return x.to_dense()
    keys = mix(torch.arange(columns, device=x.device))
    buckets, signs = keys.argsort() % WIDTH, 2.0 * (keys & 1) - 1
    return x @ signs.new_zeros(columns, WIDTH).scatter_(1, buckets[:, None], signs[:, None])
