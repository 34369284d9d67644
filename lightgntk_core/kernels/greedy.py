"""Choose the subset whose ridge fit best predicts all the labelled data, one sample at a time.

For a subset S, P = (H_SᵀH_S + λI)⁻¹ and W = P H_Sᵀ Y_S. The objective is the fit's squared
error on all the data, J = tr(WᵀGW) − 2 tr(WᵀB) up to a constant.
"""

from collections import deque

import torch
from torch import Tensor

from lightgntk_core.kernels.ridge import moments, ranking_fit, solve
from lightgntk_core.progress import Progress, silent
from lightgntk_core.tasks.targets import Target


def objective(h: Tensor, y: Tensor, target: Target) -> tuple[Tensor, Tensor]:
    """G and B. For Hits@K, J is instead the distance from the scores of the best ranking fit.

    It is measured where that fit's loss curves, near the top of the ranking, and on all pairs.
    """
    cost = target.metric.false_alarm_cost
    if cost is None:
        return moments(h, target.matrix(y), target.weights(y) / len(y))
    best, curvature = ranking_fit(h, y, cost)
    h = h.double()
    G = h.T.cov(correction=0, aweights=curvature) + h.T.cov()
    best = best / (2 * (h @ best).std())
    return G, G @ torch.stack([-best, best], 1)


class Fit:
    """The ridge fit of a changing subset, and each candidate's effect on J.

    `pools` holds each class's candidates, and `targets` a row for each class.

    Adding (h, y) changes J by 2uᵀ(GW − B)r + (uᵀGu)‖r‖², with u = Ph and
    r = (y − Wᵀh)/(1 + hᵀu). The terms hᵀu and uᵀGu follow P's rank-one updates, which a class
    catches up on when its turn comes; one that has missed too many computes them afresh.
    """

    def __init__(
        self, pools: list[Tensor], targets: Tensor, G: Tensor, B: Tensor, ridge: float
    ) -> None:
        self.pools, self.G, self.B = [pool.double() for pool in pools], G, B
        self.P = torch.eye(len(G), dtype=G.dtype, device=G.device) / ridge
        self.W, self.slope = torch.zeros_like(B), -B  # GW − B
        self.targets = targets
        self.terms: dict[int, tuple[int, Tensor, Tensor]] = {}
        self.taken = [torch.zeros_like(h[:, 0], dtype=torch.bool) for h in self.pools]
        self.recent: deque[tuple[Tensor, Tensor, Tensor]] = deque(maxlen=len(G) // 2)
        self.updates = 0

    def start_from(self, h: Tensor, y: Tensor, ridge: float) -> None:
        """Begin with these samples, which are no candidates, and not with none."""
        h = h.double()
        self.P = solve(h.T @ h, torch.eye(len(self.G), device=h.device), ridge)
        self.W = self.P @ (h.T @ self.targets[y])
        self.slope = self.G @ self.W - self.B

    def wanted(self, label: int, index: Tensor | slice) -> Tensor:
        """The targets [outputs, candidates] of a class's candidates. One column serves them all."""
        return self.targets[label, :, None]

    def value(self) -> Tensor:
        return (self.W * (self.slope - self.B)).sum()

    def changes(self, label: int) -> Tensor:
        """ΔJ for adding each candidate of a class; infinite for those already taken."""
        h, classes = self.pools[label], self.B.shape[1]
        missed = self.updates - self.terms[label][0] if label in self.terms else 0
        if 0 < missed <= len(self.recent):
            _, leverage, curvature = self.terms[label]
            u, w, step = map(torch.stack, zip(*[*self.recent][-missed:], strict=True))
            products = torch.cat([self.W.T, (self.P @ self.slope).T, u, w]) @ h.T
            fits, slopes, along, across = products.split([classes, classes, missed, missed])
            leverage = leverage - step @ along.square()
            curvature = curvature - 2 * step @ (along * across)
        else:
            u = h @ self.P
            fits, slopes = self.W.T @ h.T, self.slope.T @ u.T
            leverage, curvature = (u * h).sum(1), (u @ self.G * u).sum(1)
        self.terms[label] = self.updates, leverage, curvature
        r = (self.wanted(label, slice(None)) - fits).div_(1 + leverage)
        change = (curvature * r).add_(slopes, alpha=2).mul_(r).sum(0)
        return change.masked_fill_(self.taken[label], torch.inf)

    def update(self, label: int, index: Tensor, sign: int) -> None:
        """Add (+1) or remove (−1) the candidate at `index` [1], by Sherman-Morrison."""
        [h] = self.pools[label][index]
        u, residual = self.P @ h, self.wanted(label, index)[:, 0] - h @ self.W
        step, Gu = sign / (1 + sign * h @ u), self.G @ u
        self.updates += 1
        self.recent.append((u, self.P @ Gu - step * (u @ Gu) / 2 * u, step))
        self.W.addr_(step * u, residual)
        self.slope.addr_(step * Gu, residual)
        self.P.addr_(-step * u, u)
        self.taken[label].index_fill_(0, index, sign > 0)


class FitOfValues(Fit):
    """One pool, of which each candidate has its own row of `targets`."""

    def wanted(self, label: int, index: Tensor | slice) -> Tensor:
        return self.targets[index].T


def greedy(
    fit: Fit, quota: list[int], progress: Progress = silent, sweeps: int = 1
) -> tuple[list[tuple[int, int]], Tensor]:
    """Add the best candidate of each class in turn, then remove and re-pick each item in sweeps."""
    turns = [label for turn in range(max(quota)) for label, n in enumerate(quota) if turn < n]
    picks: dict[int, Tensor] = {}
    curve: list[Tensor] = []
    for slot, label in list(enumerate(turns)) * (1 + sweeps):
        progress(len(curve) / (1 + sweeps) / len(turns))
        if slot in picks:
            fit.update(label, picks[slot], -1)
        picks[slot] = fit.changes(label).argmin(0, keepdim=True)
        fit.update(label, picks[slot], 1)
        curve.append(fit.value())
    indices = torch.cat([*picks.values()]).tolist()
    return list(zip(turns, indices, strict=True)), torch.stack(curve)
