"""Smooth features over a graph, and find a low-rank basis for the result."""

from collections.abc import Iterable

import torch
from torch import Tensor

from lightgntk_core.encoders.receptive_field import Hop, Operator
from lightgntk_core.graphs.sparse import COLUMNS_AT_ONCE, Matrix, Sparse


def propagate(operator: Operator, signal: Tensor, hops: int) -> Tensor:
    for _ in range(hops):
        signal = operator @ signal
    return signal


def smoothed(x: Matrix, operator: Sparse, hops: int) -> Tensor:
    """`propagate` with only one new matrix."""
    return smooth_(x.to_dense() if isinstance(x, Sparse) else x.clone(), operator, hops)


def smooth_(z: Tensor, operator: Sparse, hops: int) -> Tensor:
    for columns in z.split(COLUMNS_AT_ONCE, 1):
        columns.copy_(propagate(operator, columns, hops))
    return z


def principal_directions(
    x: Matrix, smoother: Operator, rank: int, generator: torch.Generator
) -> Tensor:
    """The leading principal directions [columns, ≤ rank] of L²X, by subspace iteration.

    L²X is never formed, so sparse features stay sparse.
    """

    def centred_scores(basis: Tensor) -> Tensor:
        scores = propagate(smoother, x @ basis, 2)
        return scores - scores.mean(0)

    basis = torch.randn(x.shape[1], min(rank + 8, x.shape[1]), generator=generator).to(x.device)
    for _ in range(3):
        basis = torch.linalg.qr(x.T @ propagate(smoother, centred_scores(basis), 2)).Q
    scores = centred_scores(basis)
    rotation = torch.linalg.eigh((scores.T @ scores).double()).eigenvectors.flip(1)
    return basis @ rotation[:, :rank].float()


def pagerank(operator: Matrix, signal: Tensor, damping: float, steps: int = 10) -> Tensor:
    """Personalised PageRank of each column of `signal`."""
    return restarting([Hop(operator)] * steps, signal, damping)


def restarting(hops: Iterable[Hop], signal: Tensor, damping: float) -> Tensor:
    smoothed = signal
    for hop in hops:
        signal = hop.keep(signal)
        smoothed = torch.lerp(signal, hop @ smoothed, damping)
    return smoothed
