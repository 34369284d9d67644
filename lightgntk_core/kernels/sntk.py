"""The structure-based neural tangent kernel.

From Σ = Θ = X X′ᵀ, each of K rounds averages both over neighbours, M ← Â M Â′ᵀ, and then
applies L ReLU layers. Kernels are computed on receptive fields, so no matrix is ever as large
as the graph squared.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from lightgntk_core.encoders.propagation import smooth_
from lightgntk_core.errors import UserError
from lightgntk_core.graphs.graph import Graph
from lightgntk_core.graphs.sparse import Matrix, Sparse, chunk_slices
from lightgntk_core.graphs.subgraphs import walks
from lightgntk_core.kernels.sntk_options import NUMBERS_A_PAIR, ROWS_AT_ONCE
from lightgntk_core.progress import Progress, silent

TILE = 384
DEEP_TILE = 4096
"""Neighbours whose variances are computed together: in round 2, and in the later rounds."""
MEMORY_LIMIT = 4 * 2**30


class _ArcCosine(torch.autograd.Function):
    """k₀ and k₁ of a correlation. At ±1, where k₀'s slope is infinite, it is taken as 0."""

    @staticmethod
    def forward(ctx: Any, rho: Tensor) -> tuple[Tensor, Tensor]:
        # Rounding moves a correlation of 1 by a few ulps, which arccos would magnify.
        slack = 32 * torch.finfo(rho.dtype).eps
        rho = rho.mul(1 + slack).trunc_().add_(rho).clamp_(-1, 1)
        k0 = rho.acos().div_(-math.pi).add_(1)
        sine = torch.addcmul(rho.new_ones(()), rho, rho, value=-1).sqrt_()
        ctx.save_for_backward(k0, sine)
        return k0, rho.mul_(k0).add_(sine, alpha=1 / math.pi)

    @staticmethod
    def backward(ctx: Any, d_k0: Tensor, d_k1: Tensor) -> Tensor:
        k0, sine = ctx.saved_tensors
        return (d_k1 * k0).add_((d_k0 / sine).nan_to_num_(0, 0, 0), alpha=1 / math.pi)


class _Gram(torch.autograd.Function):
    """Z Zᵀ, whose gradient takes one product and not two."""

    @staticmethod
    def forward(ctx: Any, z: Tensor) -> Tensor:
        ctx.save_for_backward(z)
        return z @ z.T

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        return (grad + grad.T) @ ctx.saved_tensors[0]


@dataclass(frozen=True)
class Nodes:
    """One side of the kernel.

    `z` is the first round's average of the features. `means` holds the later rounds' averaging
    matrices (None without edges), and `norms` each round's √σ, which ReLU layers preserve.
    """

    z: Tensor
    means: tuple[Matrix | None, ...]
    norms: tuple[Tensor, ...]

    def __len__(self) -> int:
        return len(self.norms[-1])

    def __getitem__(self, rows: Tensor) -> Nodes:
        """The same side, cut down to what the nodes at `rows` depend on."""
        means: list[Matrix | None] = []
        norms = [self.norms[-1][rows]]
        for mean, norm in zip(self.means[::-1], self.norms[-2::-1], strict=True):
            if isinstance(mean, Sparse):
                mean, rows = mean[rows].compact()
            elif mean is not None:
                mean, rows = mean[rows], torch.arange(mean.shape[1], device=rows.device)
            means.insert(0, mean)
            norms.insert(0, norm[rows])
        return Nodes(self.z[rows], tuple(means), tuple(norms))

    def tiles(self, size: int = ROWS_AT_ONCE) -> Iterator[tuple[Tensor, Nodes]]:
        for rows in torch.arange(len(self), device=self.z.device).split(size):
            yield rows, self[rows]


@dataclass(frozen=True)
class Kernel:
    """`kind` is `sntk`, `ntk` (the same layers with no averaging) or `dot`."""

    kind: str = "sntk"
    rounds: int = 2
    depth: int = 2

    def prepare(self, x: Tensor, mean: Matrix | None = None, progress: Progress = silent) -> Nodes:
        """A side of the kernel, given its averaging matrix Â. A dense one is differentiable."""
        mean = mean if self.kind == "sntk" else None
        z = x if mean is None else mean @ x
        nodes = Nodes(z, (), (_root(torch.linalg.vecdot(z, z)),))
        if isinstance(mean, Sparse):
            self._refuse_if_too_large(mean)
        for _ in range(1, self.rounds):
            if isinstance(mean, Sparse):
                norm = _root(self._variances(nodes, mean, progress))
            elif mean is not None:
                norm = _root((mean @ self._recur(nodes, nodes)[0] * mean).sum(1))
            else:
                norm = nodes.norms[0]
            nodes = Nodes(z, (*nodes.means, mean), (*nodes.norms, norm))
        return nodes

    def __call__(self, left: Nodes, right: Nodes) -> Tensor:
        """Θ, of shape [len(left), len(right)]."""
        return left.z @ right.z.T if self.kind == "dot" else self._recur(left, right)[1]

    def apply(self, left: Nodes, right: Nodes, weights: Tensor) -> Tensor:
        """Θ · weights, a tile of `left` at a time."""
        return torch.cat([self(tile, right) @ weights for _, tile in left.tiles()])

    def _recur(self, left: Nodes, right: Nodes) -> tuple[Tensor, Tensor]:
        sigma = theta = _Gram.apply(left.z) if left is right else left.z @ right.z.T
        means = zip((None, *left.means), (None, *right.means), strict=True)
        for (ours, theirs), u, v in zip(means, left.norms, right.norms, strict=True):
            if ours is not None:
                sigma, theta = ours @ sigma, ours @ theta
            if theirs is not None:
                sigma, theta = (theirs @ sigma.T).T, (theirs @ theta.T).T
            scale = u[:, None] * v
            rho, theta = sigma / scale, theta / scale
            for _ in range(self.depth):
                k0, rho = _ArcCosine.apply(rho)
                theta = torch.addcmul(rho, theta, k0)
            sigma, theta = rho * scale, theta * scale
        return sigma, theta

    def _variances(self, nodes: Nodes, mean: Sparse, progress: Progress) -> Tensor:
        """diag(Â Σ Âᵀ), from Σ among the neighbours of a batch of nodes at a time."""
        tile = DEEP_TILE if nodes.means else TILE
        batches = [slice(0, len(mean))] if len(mean) <= tile else chunk_slices(mean.counts, tile)
        variances = []
        for rows in batches:
            progress(rows.start / len(mean))
            weights, neighbours = mean[rows].compact()
            field, dense = nodes[neighbours], weights.to_dense()
            total = torch.zeros_like(dense[:, 0], dtype=nodes.z.dtype)
            for part, some in field.tiles(2 * tile):
                total += (weights @ self._recur(field, some)[0] * dense[:, part]).sum(1)
            variances.append(total)
        return torch.cat(variances)

    def _refuse_if_too_large(self, mean: Sparse) -> None:
        """Beyond K = 2 a batch needs Σ on all pairs of its receptive field."""
        if self.rounds <= 2:
            return
        reach = walks(mean, self.rounds - 1).double()
        widest = max(
            chunk_slices(mean.counts, DEEP_TILE), key=lambda rows: float(reach[rows].sum())
        )
        field = torch.arange(widest.start, widest.stop, device=mean.device)
        for _ in range(self.rounds - 1):
            field = mean[field].columns.unique()
        estimate = 4 * NUMBERS_A_PAIR * len(field) ** 2
        if estimate > MEMORY_LIMIT:
            raise UserError(
                f"With {self.rounds} rounds the kernel needs about {estimate / 2**30:.1f} GB on "
                f"this graph, over the {MEMORY_LIMIT / 2**30:.0f} GB limit. Use 1 or 2 rounds."
            )


def _root(variance: Tensor) -> Tensor:
    """√σ, kept just above 0 so that a zero row has correlation 0 and finite gradients."""
    return (variance + 1e-16).sqrt()


@dataclass(frozen=True)
class Standardised:
    """GC-SNTK's inputs: columns standardised over the training graph, then propagated."""

    graph: Graph
    mean: Tensor
    spread: Tensor

    @staticmethod
    def of(graph: Graph, reference: Graph, hops: int) -> Standardised:
        x = reference.x.to_dense()
        mean = x.mean(0)
        spread = torch.cat([part.std(0) for part in x.split(512, 1)])
        spread = torch.where(spread > 1e-6 * mean.abs(), spread, 1)
        x = (x if graph is reference else graph.x.to_dense()) - mean
        x = smooth_(x.div_(spread), graph.normalised, hops)
        return Standardised(replace(graph, x=x), mean, spread)

    def side(self, kernel: Kernel, anchors: Tensor, progress: Progress = silent) -> Nodes:
        """The nodes at `anchors`, averaged within the subgraph that they induce."""
        subgraph = self.graph.subgraph(anchors)
        return kernel.prepare(subgraph.x.to_dense(), subgraph.averaging, progress)

    def synthetic(self, kernel: Kernel, graph: Graph) -> Nodes:
        """Synthetic nodes, whose features are in the dataset's own units."""
        x = (graph.x.to_dense() - self.mean) / self.spread
        return kernel.prepare(x, graph.averaging.to_dense())
