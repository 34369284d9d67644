"""What the items of a library look like, and the kernel between them. No label is read here."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional as F

from lightgntk_core.encoders.propagation import pagerank, principal_directions
from lightgntk_core.encoders.subtrees import COLUMNS, subtree_counts
from lightgntk_core.encoders.tabular import dense
from lightgntk_core.graphs.graph import Graph, pooling
from lightgntk_core.graphs.sparse import Sparse, chunk_slices, offsets

NODES_AT_ONCE = 2**15
GRAPH_NOISE, NODE_NOISE = 0.05, 0.3
RANK, DAMPING = 128, 0.9
FINGERPRINT_FILL = 0.2
"""Embeddings with no negative value, and at most this share of others than 0, are counts."""


@dataclass(frozen=True, eq=False)
class Features:
    """The kernel is the mean of those of the parts that there are, and is 1 on its diagonal.

    Attributes:
        points: Dense rows, for the kernel exp(−‖a − b‖²).
        counts: Sparse rows, for Tanimoto's kernel a·b / (a·a + b·b − a·b).
        noise: The variance of a label that the kernel does not explain.
    """

    points: Tensor | None
    counts: Sparse | None
    noise: float

    def __len__(self) -> int:
        rows = self.counts if self.points is None else self.points
        assert rows is not None
        return len(rows)

    def __getitem__(self, rows: Tensor) -> Features:
        points = None if self.points is None else self.points[rows]
        return Features(points, None if self.counts is None else self.counts[rows], self.noise)

    def alone(self, rows: Tensor) -> Features:
        """The features that these graphs would have had without the others."""
        part = self[rows]
        return part if part.points is None else replace(part, points=_spread(part.points))

    def kernel(self, other: Features) -> Tensor:
        """[len(self), len(other)]. It is quickest if `other` is the shorter."""
        parts = []
        if self.points is not None and other.points is not None:
            exponent = torch.addmm(-other._point_norms, self.points, other.points.T, alpha=2)
            parts.append(exponent.sub_(self._point_norms[:, None]).clamp_(-30, 0).exp_())
        if self.counts is not None and other.counts is not None:
            shared = self.counts @ other._count_columns
            either = (self._count_norms[:, None] + other._count_norms).sub_(shared)
            parts.append(shared.div_(either))
        return parts[0] if len(parts) == 1 else parts[0].lerp_(parts[1], 0.5)

    @cached_property
    def _point_norms(self) -> Tensor:
        assert self.points is not None
        return self.points.square().sum(1)

    @cached_property
    def _count_norms(self) -> Tensor:
        assert self.counts is not None
        return replace(self.counts, values=self.counts.values.square()).row_sums()

    @cached_property
    def _count_columns(self) -> Tensor:
        assert self.counts is not None
        return self.counts.to_dense().T.contiguous()


def of_graphs(unions: Iterable[Graph]) -> Features:
    """Each graph's subtrees, and its composition: the sum of its nodes' features. Both are damped.

    Subtrees tell close analogues apart. Composition relates graphs that share few subtrees, which
    is most pairs, by their size and their kinds of node.
    """
    totals, subtrees = [], []
    for union in unions:
        for cut in chunk_slices(union.sizes, NODES_AT_ONCE):
            graph = union.take(cut)
            x = graph.x.to_scipy() if isinstance(graph.x, Sparse) else graph.x.numpy()
            total = torch.from_numpy(dense(pooling(graph.ptr, graph.nodes).to_scipy() @ x))
            totals.append(total.sign() * total.abs().sqrt())
            subtrees.append(subtree_counts(graph))
    counts = Sparse(
        offsets(torch.cat([part.counts for part in subtrees])),
        torch.cat([part.columns for part in subtrees]),
        torch.cat([part.values for part in subtrees]).sqrt_(),
        COLUMNS,
    )
    used = torch.stack([part.any(0) for part in totals]).any(0)
    return Features(_spread(torch.cat([part[:, used] for part in totals])), counts, GRAPH_NOISE)


def of_nodes(graph: Graph) -> Features:
    """The direction of each node's main features, once personalised PageRank has smoothed them."""
    x = _unit_rows(graph.x) if isinstance(graph.x, Sparse) else graph.x
    z = x @ principal_directions(x, graph.normalised, RANK, torch.Generator().manual_seed(0))
    smoothed = pagerank(graph.normalised, z - z.mean(0), DAMPING)
    return Features(F.normalize(smoothed), None, NODE_NOISE)


def of_embeddings(matrix: Tensor) -> Features:
    """The user's own rows. Fingerprints get Tanimoto's kernel."""
    if matrix.min() >= 0 and matrix.count_nonzero() <= FINGERPRINT_FILL * matrix.numel():
        rows, columns = matrix.nonzero().unbind(1)
        values = matrix[rows, columns].sqrt()
        counts = Sparse.from_sorted(rows, columns, values, (len(matrix), matrix.shape[1]))
        if counts.counts.all():  # Tanimoto's ratio is 0 / 0 between empty rows.
            return Features(None, counts, GRAPH_NOISE)
    return Features(_spread(matrix.clone()), None, GRAPH_NOISE)


def _spread(points: Tensor) -> Tensor:
    """Centres and scales them in place, to a mean squared distance of 1 between two."""
    if not points.any():
        return points
    points.div_(points.abs().max())
    points.sub_(points.mean(0))
    return points.div_((2 * points.norm(dim=1).square().mean()).sqrt().clamp(min=1e-6))


def _unit_rows(x: Sparse) -> Sparse:
    lengths = replace(x, values=x.values.square()).row_sums().sqrt().clamp(min=1e-12)
    return replace(x, values=x.values / lengths[x.rows])
