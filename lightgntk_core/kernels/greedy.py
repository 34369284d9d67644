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
    r = (y − Wᵀh)/(1 + hᵀu). The terms 1 + hᵀu and uᵀGu follow P's rank-one updates, which a class
    catches up on when its turn comes; one that has missed too many computes them afresh.

    A pick's work is small, so on a GPU its cost is the number of operations. They are kept few.
    """

    def __init__(
        self, pools: list[Tensor], targets: Tensor, G: Tensor, B: Tensor, ridge: float
    ) -> None:
        self.pools, self.G, self.B = [pool.double() for pool in pools], G, B
        self.targets, (columns, outputs) = targets, B.shape
        # One product reads P and W together, and one rank-one update changes them both.
        self.stacked = torch.eye(columns + outputs, columns, dtype=G.dtype, device=G.device) / ridge
        self.P, self.W = self.stacked[:columns], self.stacked[columns:].T
        self.slope = -B  # GW − B
        self.terms: dict[int, tuple[int, Tensor, Tensor]] = {}
        self.taken = [torch.zeros_like(h[:, 0], dtype=torch.bool) for h in self.pools]
        self.recent: deque[tuple[Tensor, Tensor, Tensor]] = deque(maxlen=columns // 2)
        self.updates = 0

    def start_from(self, h: Tensor, y: Tensor, ridge: float) -> None:
        """Begin with these samples, which are no candidates, and not with none."""
        h = h.double()
        self.P.copy_(solve(h.T @ h, torch.eye(len(self.G), device=h.device), ridge))
        self.W.copy_(self.P @ (h.T @ self.targets[y]))
        self.slope = self.G @ self.W - self.B

    def wanted(self, label: int, index: Tensor | slice) -> Tensor:
        """The targets [outputs, candidates] of a class's candidates. One column serves them all."""
        return self.targets[label, :, None]

    def changes(self, label: int) -> Tensor:
        """ΔJ for adding each candidate of a class; infinite for those already taken."""
        h, outputs = self.pools[label], self.B.shape[1]
        missed = self.updates - self.terms[label][0] if label in self.terms else 0
        if 0 < missed <= len(self.recent):
            _, leverage, curvature = self.terms[label]
            u, w, step = zip(*[*self.recent][-missed:], strict=True)
            products = torch.cat([self.W.T, self.slope.T @ self.P, *u, *w]) @ h.T
            fits, slopes, along, across = products.split([outputs, outputs, missed, missed])
            steps = torch.cat(step)
            leverage.addmv_(along.square().T, steps, alpha=-1)
            curvature.addmv_(across.mul_(along).T, steps, alpha=-2)
        else:
            moved = h @ self.P
            fits, slopes = self.W.T @ h.T, self.slope.T @ moved.T
            leverage, curvature = 1 + (moved * h).sum(1), (moved @ self.G * moved).sum(1)
        self.terms[label] = self.updates, leverage, curvature
        r = (self.wanted(label, slice(None)) - fits).div_(leverage)
        change = (curvature * r).add_(slopes, alpha=2).mul_(r).sum(0)
        return change.masked_fill_(self.taken[label], torch.inf)

    def update(self, label: int, index: Tensor, sign: int) -> None:
        """Add (+1) or remove (−1) the candidate at `index` [1], by Sherman-Morrison."""
        h = self.pools[label][index]
        both = h @ self.stacked.T
        u, error = both.split(self.B.shape, 1)
        error.sub_(self.wanted(label, index).T)
        step = (u @ h[0]).add_(sign).reciprocal_()
        Gu = u @ self.G
        both_scaled = step * both
        u_scaled, error_scaled = both_scaled.split(self.B.shape, 1)
        self.recent.append((u, torch.addmm(Gu @ self.P, Gu @ u.T, u_scaled, alpha=-0.5), step))
        self.stacked.addmm_(both_scaled.T, u, alpha=-1)
        self.slope.addmm_(Gu.T, error_scaled, alpha=-1)
        self.taken[label].index_fill_(0, index, sign > 0)
        self.updates += 1

    def value(self) -> Tensor:
        return (self.slope - self.B).mul_(self.W).sum()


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
