"""Ridge regression in its primal, dual and Nyström forms. Solves are in float64."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn import functional as F

from lightgntk_core.graphs.sparse import batch_size_for

TILE = 8192
BIAS = 0.3
"""The value of the constant column beside embeddings of mean squared norm 1."""


def with_bias(h: Tensor) -> Tensor:
    return F.pad(h, (0, 1), value=BIAS)


def predict(h: Tensor, head: Tensor) -> Tensor:
    """[h, BIAS] · head, with no copy of `h`."""
    return torch.addmm(BIAS * head[-1], h, head[:-1])


def moments(h: Tensor, targets: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """G = HᵀΩH and B = HᵀΩY, summed a tile at a time."""
    G = B = h.new_zeros((), dtype=torch.float64)
    size = batch_size_for(h.device, TILE)
    for rows, y, share in zip(h.split(size), targets.split(size), weights.split(size), strict=True):
        weighted = (rows * share.to(h.dtype)[:, None]).T
        G, B = G + (weighted @ rows).double(), B + (weighted @ y.to(h.dtype)).double()
    return G, B


def solve(gram: Tensor, right: Tensor, ridge: float | Tensor) -> Tensor:
    """(gram + ridge·I)⁻¹ right."""
    identity = torch.eye(len(gram), dtype=torch.float64, device=gram.device)
    return torch.linalg.solve(gram.double() + ridge * identity, right.double())


def dual(kernel: Tensor, targets: Tensor, ridge: float) -> Tensor:
    """(K + λ·tr(K)/M·I)⁻¹ Y. It stays finite when K is singular, or zero."""
    return solve(kernel, targets, ridge * kernel.diagonal().mean() + 1e-30).to(kernel.dtype)


def nystrom(
    tiles: Iterable[tuple[Tensor, Tensor]], kernel: Tensor, ridges: Iterable[float]
) -> list[Tensor]:
    """`dual` for each λ, restricted to landmarks whose own kernel is `kernel`.

    `tiles` yields the kernel from some training samples to the landmarks, and their targets.
    """
    values, vectors = torch.linalg.eigh(kernel.double())
    strong = values > 1e-5 * values[-1].clamp(min=1e-30)
    whiten = (vectors[:, strong] * values[strong].rsqrt()).to(kernel.dtype)
    gram = right = values.new_zeros(())
    for cross, targets in tiles:
        features = cross @ whiten
        gram = gram + (features.T @ features).double()
        right = right + (features.T @ targets.to(kernel.dtype)).double()
    scale = kernel.diagonal().mean()
    return [whiten @ solve(gram, right, ridge * scale).to(kernel.dtype) for ridge in ridges]


def ranking_fit(h: Tensor, y: Tensor, false_alarm_cost: float) -> tuple[Tensor, Tensor]:
    """Logistic regression that fears false alarms, by Newton's method.

    Hits@K counts only the links that outrank nearly every non-link, which least squares
    ignores. Returns the weights [d] and each sample's share of the loss's curvature.
    """
    rough, h = h.float(), h.double()  # A rough curvature leads to the same optimum.
    cost = torch.where(y == 1, 1.0, false_alarm_cost).double()
    weights, ridge = h.new_zeros(h.shape[1]), 0.01
    for _ in range(20):
        chance = (h @ weights).sigmoid()
        curvature = cost * chance * (1 - chance)
        slope = h.T @ (cost * (y - chance)) - ridge * weights
        rows = rough * curvature.sqrt().float()[:, None]
        step = solve(rows.T @ rows, slope, ridge)
        weights += step
        if step.norm() <= 1e-6 * weights.norm():
            break
    return weights, curvature / curvature.sum()
