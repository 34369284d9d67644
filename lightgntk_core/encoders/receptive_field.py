"""Receptive fields that narrow with each hop, so that a layer computes only what the next reads.

Two hops from a few nodes reach most of a graph with hubs, but one hop does not.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Protocol

import torch
from torch import Tensor
from torch.nn import functional as F

from lightgntk_core.graphs.sparse import Matrix, Sparse

MOST = 0.75
"""A hop that writes more than this share of the nodes writes them all, with the operator as is."""
NARROW = 512
"""Dense features up to this width are propagated once, and not again in each pass. So are wider
ones, if that halves their rows."""


class Operator(Protocol):
    """Anything that multiplies a dense matrix."""

    def __matmul__(self, signal: Tensor, /) -> Tensor: ...


@dataclass(frozen=True)
class Hop:
    """One propagation step; with no `matrix`, the identity.

    `own` finds the nodes that it writes among those that it reads, if they differ.
    """

    matrix: Operator | None = None
    own: Tensor | None = None

    def __matmul__(self, signal: Tensor) -> Tensor:
        return signal if self.matrix is None else self.matrix @ signal

    def projected(self, signal: Matrix, weight: Tensor) -> Tensor:
        """hop · signal · weight, with the narrower of the two ends propagated."""
        if isinstance(signal, Tensor) and signal.shape[1] < weight.shape[1]:
            return (self @ signal) @ weight
        return self @ (signal @ weight)

    def keep(self, signal: Tensor) -> Tensor:
        """The rows of the nodes that are written, not propagated."""
        return signal if self.own is None else F.embedding(self.own, signal)


@dataclass(frozen=True)
class Field:
    """The features that the first hop reads, and where the anchors are after the last."""

    x: Matrix
    hops: tuple[Hop, ...]
    anchors: Tensor

    @staticmethod
    def around(x: Matrix, operator: Sparse, anchors: Tensor, depth: int) -> Field:
        """`operator` must have its diagonal stored."""
        nodes, place = _numbered(anchors, len(operator))
        anchors, hops = place[anchors], [Hop(operator)] * depth
        for step in reversed(range(depth)):
            if len(nodes) == len(operator):
                break
            rows, written = operator[nodes], nodes
            nodes, place = _numbered(rows.columns, len(operator))
            matrix = Sparse(rows.ptr, place.take(rows.columns), rows.values, len(nodes))
            hops[step] = Hop(matrix, place[written])
        return Field(x if len(nodes) == len(operator) else x[nodes], tuple(hops), anchors)

    def advanced(self) -> Field:
        """The same field for a model whose first step is linear in the propagated features."""
        x, first = self.x, self.hops[0]
        halves = first.own is not None and 2 * len(first.own) <= len(x)
        if isinstance(x, Sparse) or (x.shape[1] > NARROW and not halves):
            return self
        return replace(self, x=first @ x, hops=(Hop(), *self.hops[1:]))


def _numbered(some: Tensor, total: int) -> tuple[Tensor, Tensor]:
    """The distinct nodes among `some`, and each node's place among them."""
    present = some.new_zeros(total, dtype=torch.bool).index_fill_(0, some.flatten(), True)
    present |= present.sum() > MOST * total
    return present.nonzero()[:, 0], present.cumsum(0).sub_(1)
