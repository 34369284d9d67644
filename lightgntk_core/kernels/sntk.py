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
from torch.nn import functional as F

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


class _Layers(torch.autograd.Function):
    """Σ and Θ after `depth` ReLU layers, given the √σ of the rows and of the columns.

    Autograd would take three times as many operations. At a correlation of ±1, where k₀'s slope is
    infinite, it is taken as 0.
    """

    @staticmethod
    def forward(
        ctx: Any, sigma: Tensor, theta: Tensor, u: Tensor, v: Tensor, depth: int
    ) -> tuple[Tensor, Tensor]:
        # Rounding moves a correlation of 1 by a few ulps, which arccos would magnify.
        nearly_one = 1 - 32 * torch.finfo(sigma.dtype).eps
        scale, one = u.outer(v), sigma.new_ones(())
        slopes: list[Tensor] = []
        rho, tangent = sigma / scale, theta / scale
        for _ in range(depth):
            rho = F.hardshrink(rho, nearly_one).add_(rho).clamp_(-1, 1)
            k0 = rho.acos().div_(-math.pi).add_(1)
            cosecant = torch.addcmul(one, rho, rho, value=-1).rsqrt_()
            rho.mul_(k0).addcdiv_(one, cosecant, value=1 / math.pi)
            if any(ctx.needs_input_grad):
                slopes += k0, cosecant.nan_to_num_(0, 0).mul_(tangent)
            torch.addcmul(rho, tangent, k0, out=tangent)
        outputs = rho.mul_(scale), tangent.mul_(scale)
        ctx.save_for_backward(sigma, theta, *outputs, u, v, *slopes)
        return outputs

    @staticmethod
    def backward(ctx: Any, d_sigma: Tensor, d_theta: Tensor) -> tuple[Tensor | None, ...]:
        sigma, theta, new_sigma, new_theta, u, v, *slopes = ctx.saved_tensors
        # Doubling Σ, Θ and the scale doubles the outputs, from which the scale's gradient follows.
        d_scale = (d_sigma * new_sigma).addcmul_(d_theta, new_theta)
        while slopes:
            slope, k0 = slopes.pop(), slopes.pop()
            d_sigma = (d_sigma + d_theta).mul_(k0).addcmul_(d_theta, slope, value=1 / math.pi)
            d_theta = d_theta * k0
        d_scale.addcmul_(d_sigma, sigma, value=-1).addcmul_(d_theta, theta, value=-1)
        return d_sigma, d_theta, d_scale.sum(1) / u, d_scale.sum(0) / v, None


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

    def prepare(
        self,
        x: Tensor,
        mean: Matrix | None = None,
        progress: Progress = silent,
        rows: Tensor | None = None,
    ) -> Nodes:
        """A side of the kernel, given its averaging matrix Â. A dense one is differentiable.

        With `rows` it holds only those nodes, and the others' last variances are not computed.
        """
        mean = mean if self.kind == "sntk" else None
        z = x if mean is None else mean @ x
        nodes = Nodes(z, (), (_root(torch.linalg.vecdot(z, z)),))
        if isinstance(mean, Sparse):
            self._refuse_if_too_large(mean)
        for turn in range(2, self.rounds + 1):
            if isinstance(mean, Sparse):
                if rows is not None and turn == self.rounds:
                    mean, rows = mean[rows], None
                norm = _root(self._variances(nodes, mean, progress))
            elif mean is not None:
                norm = _root((mean @ self._recur(nodes, nodes)[0] * mean).sum(1))
            else:
                norm = nodes.norms[0]
            nodes = Nodes(z, (*nodes.means, mean), (*nodes.norms, norm))
        return nodes if rows is None else nodes[rows]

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
            sigma, theta = _Layers.apply(sigma, theta, u, v, self.depth)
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
        squares = [(part - mean).square_().sum(0) for part in x.split(ROWS_AT_ONCE)]
        spread = (torch.stack(squares).sum(0) / (len(x) - 1)).sqrt()
        spread = torch.where(spread > 1e-6 * mean.abs(), spread, 1)
        x = (x if graph is reference else graph.x.to_dense()) - mean
        x = smooth_(x.div_(spread), graph.normalised, hops)
        return Standardised(replace(graph, x=x), mean, spread)

    def side(
        self,
        kernel: Kernel,
        anchors: Tensor,
        progress: Progress = silent,
        rows: Tensor | None = None,
    ) -> Nodes:
        """The nodes at `anchors`, or only their `rows`, averaged within the anchors' subgraph."""
        subgraph = self.graph.subgraph(anchors)
        return kernel.prepare(subgraph.x.to_dense(), subgraph.averaging, progress, rows)

    def synthetic(self, kernel: Kernel, graph: Graph) -> Nodes:
        """Synthetic nodes, whose features are in the dataset's own units."""
        x = (graph.x.to_dense() - self.mean) / self.spread
        return kernel.prepare(x, graph.averaging.to_dense())
