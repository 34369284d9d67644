"""Sample bands of the spectrum with a Chebyshev filter, for graphs too large to decompose.

With λ = cos θ the bands are equally wide in θ. Their filters sum to exactly 1, so keeping all
of them gives L itself.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from lightgntk_core.graphs.node_hashes import mix
from lightgntk_core.graphs.sparse import COLUMNS_AT_ONCE, Matrix, Sparse
from lightgntk_core.kernels.spectrum import Groups

BANDS = 16
ORDER = 20
PROBES = 16


def band_filters() -> Tensor:
    """Chebyshev coefficients [BANDS, ORDER + 1] of each band's indicator, by rising λ."""
    edges = torch.linspace(math.pi, 0, BANDS + 1, dtype=torch.float64)[:, None]
    k = torch.arange(ORDER + 1, dtype=torch.float64)
    integrals = torch.where(k == 0, edges, 2 * (k * edges).sin() / k) / math.pi
    return -integrals.diff(dim=0) * (k / (ORDER + 1)).sinc()  # Lanczos damping, against ringing


@dataclass(frozen=True)
class Filtered:
    """diag(scale) L·f(L) diag(scale), where each graph has its own polynomial f."""

    doubled: Sparse
    coefficients: Tensor
    scale: Tensor

    def __matmul__(self, signal: Tensor) -> Tensor:
        previous = self.doubled @ (signal * self.scale / 2)
        current = (self.doubled @ previous).div_(2)
        total = (previous * self.coefficients[0]).addcmul_(current, self.coefficients[1])
        for coefficient in self.coefficients[2:]:
            previous, current = current, (self.doubled @ current).sub_(previous)
            total.addcmul_(current, coefficient)
        return total.mul_(self.scale)


@dataclass(frozen=True)
class Bands:
    """The bands of each graph in a block-diagonal L, given as `doubled` = 2L."""

    doubled: Sparse
    ptr: Tensor

    def groups(self, keys: Tensor | None) -> Groups:
        """Given node `keys` to seed the probes, estimate the eigenvalues in each band."""
        sizes = self.ptr.diff()
        owner = torch.arange(len(sizes), device=sizes.device).repeat_interleave(BANDS)
        if keys is None:
            return Groups(owner, sizes[owner].double() / BANDS)
        bits = mix(keys)[:, None] >> torch.arange(PROBES, device=keys.device) & 1
        return Groups(owner, self._masses(2.0 * bits - 1) / PROBES)

    def energy(self, x: Matrix) -> Tensor:
        """Σ λᵢ²‖uᵢᵀX‖² over each band."""
        blocks = x.to_dense().split(COLUMNS_AT_ONCE, 1)
        return torch.stack([self._masses(self.doubled @ b / 2) for b in blocks]).sum(0)

    def operator(self, kept: Tensor, scale: Tensor) -> Filtered:
        coefficients = kept.view(-1, BANDS).double() @ band_filters().to(kept.device)
        per_node = coefficients.T.to(scale.dtype).repeat_interleave(self.ptr.diff(), 1)
        return Filtered(self.doubled, per_node[:, :, None], scale[:, None])

    def _masses(self, signal: Tensor) -> Tensor:
        """sᵀ f(L) s for each graph and band filter f, by T₂ₖ = 2Tₖ² − 1 and its odd twin."""
        previous, current = signal, self.doubled @ signal / 2
        moments = [torch.linalg.vecdot(signal, signal), torch.linalg.vecdot(signal, current)]
        while len(moments) <= ORDER:
            moments.append(2 * torch.linalg.vecdot(current, current) - moments[0])
            previous, current = current, (self.doubled @ current).sub_(previous)
            moments.append(2 * torch.linalg.vecdot(current, previous) - moments[1])
        stacked = torch.stack(moments[: ORDER + 1], 1).double()
        sums = torch.segment_reduce(stacked, "sum", offsets=self.ptr)
        return (sums @ band_filters().to(sums.device).T).flatten().clamp(min=0)
