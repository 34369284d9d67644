"""Ridge selection: pick the samples whose ridge fit best predicts all the labelled data.

For a subset S, P = (H_SᵀH_S + λI)⁻¹ and W = P H_Sᵀ Y_S. The objective is the fit's squared
error on all the data, J = tr(WᵀGW) − 2 tr(WᵀB) up to a constant.
"""

from collections import deque

import torch
from torch import Tensor

from lightgntk_core.kernels.ridge import (
    centred_targets,
    moments,
    ranking_fit,
    sample_weights,
    solve,
    with_bias,
)
from lightgntk_core.methods.distilled import Distilled, Problem
from lightgntk_core.methods.registry import FITTED_VALIDATION, TRAINING
from lightgntk_core.models.randomness import permutation, shuffled
from lightgntk_core.progress import Progress, silent

TINY_POOL = 30
"""With at most this many training samples a class, validation samples join the objective."""
FITTED_SHARE, MOST_FITTED = 0.6, 60_000
"""The part of validation that joins. The rest is left for the evaluator's choices."""
CANDIDATES = 4096
"""A larger class offers this many random candidates. The objective still covers all of it."""
SWEEPS = {"graph": 3, "node": 1, "edge": 1}


def select(problem: Problem, ridge: float, use_validation: bool) -> Distilled:
    task, pool = problem.task, with_bias(problem.embeddings.train)
    classes, h, y, fitted = len(task.classes), pool, task.train.y, None
    ranking = task.metric.startswith("hits")
    if use_validation and (ranking or len(y) <= min(TINY_POOL * classes, len(task.valid))):
        count = min(int(FITTED_SHARE * len(task.valid)), MOST_FITTED)
        fitted = permutation(len(task.valid), problem.generator, y.device)[:count]
        # The training non-links that matter most to Hits@K are often links that nobody has seen
        # yet. Validation's are true ones, so there they replace the training pairs.
        kept = 0 if ranking else len(y)
        h = torch.cat([h[:kept], with_bias(problem.embeddings.valid[fitted])])
        y = torch.cat([y[:kept], task.valid.y[fitted]])
    offered = candidates(problem)
    fit = Fit([pool[members] for members in offered], *objective(h, y, classes, task.metric), ridge)
    picks, curve = greedy(fit, problem.quota, problem.progress, SWEEPS[task.level])
    return problem.selected(
        torch.stack([offered[label][index] for label, index in picks]),
        trace={"objective": curve},
        labels_read=TRAINING if fitted is None else FITTED_VALIDATION,
        fitted=fitted,
    )


def candidates(problem: Problem) -> list[Tensor]:
    return [
        shuffled(members, problem.generator)[: max(CANDIDATES, count)].sort().values
        for members, count in problem.classes()
    ]


def objective(h: Tensor, y: Tensor, classes: int, metric: str) -> tuple[Tensor, Tensor]:
    """G and B. For Hits@K, J is instead the distance from the scores of the best ranking fit.

    It is measured where that fit's loss curves, near the top of the ranking, and on all pairs.
    """
    if not metric.startswith("hits"):
        return moments(h, centred_targets(y, classes), sample_weights(y, metric) / len(y))
    best, curvature = ranking_fit(h, y)
    h = h.double()
    G = h.T.cov(correction=0, aweights=curvature) + h.T.cov()
    best = best / (2 * (h @ best).std())
    return G, G @ torch.stack([-best, best], 1)


class Fit:
    """The ridge fit of a changing subset, and each candidate's effect on J.

    Adding (h, y) changes J by 2uᵀ(GW − B)r + (uᵀGu)‖r‖², with u = Ph and
    r = (y − Wᵀh)/(1 + hᵀu). The terms hᵀu and uᵀGu follow P's rank-one updates, which a class
    catches up on when its turn comes; one that has missed too many computes them afresh.
    """

    def __init__(self, pools: list[Tensor], G: Tensor, B: Tensor, ridge: float) -> None:
        self.pools, self.G, self.B = [pool.double() for pool in pools], G, B
        self.P = torch.eye(len(G), dtype=G.dtype, device=G.device) / ridge
        self.W, self.slope = torch.zeros_like(B), -B  # GW − B
        self.targets = centred_targets(torch.arange(len(pools), device=G.device), len(pools))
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

    def value(self) -> Tensor:
        return (self.W * (self.slope - self.B)).sum()

    def changes(self, label: int) -> Tensor:
        """ΔJ for adding each candidate of a class; infinite for those already taken."""
        h, classes = self.pools[label], len(self.pools)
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
        r = (self.targets[label, :, None] - fits).div_(1 + leverage)
        change = (curvature * r).add_(slopes, alpha=2).mul_(r).sum(0)
        return change.masked_fill_(self.taken[label], torch.inf)

    def update(self, label: int, index: Tensor, sign: int) -> None:
        """Add (+1) or remove (−1) the candidate at `index` [1], by Sherman-Morrison."""
        [h] = self.pools[label][index]
        u, residual = self.P @ h, self.targets[label] - h @ self.W
        step, Gu = sign / (1 + sign * h @ u), self.G @ u
        self.updates += 1
        self.recent.append((u, self.P @ Gu - step * (u @ Gu) / 2 * u, step))
        self.W.addr_(step * u, residual)
        self.slope.addr_(step * Gu, residual)
        self.P.addr_(-step * u, u)
        self.taken[label].index_fill_(0, index, sign > 0)


def greedy(
    fit: Fit, quota: list[int], progress: Progress = silent, sweeps: int = 1
) -> tuple[list[tuple[int, int]], Tensor]:
    """Add the best candidate of each class in turn, then remove and re-pick each item in sweeps."""
    turns = [label for turn in range(max(quota)) for label, n in enumerate(quota) if turn < n]
    picks: dict[int, Tensor] = {}
    curve: list[Tensor] = []
    for slot, label in [*enumerate(turns)] * (1 + sweeps):
        progress(len(curve) / (1 + sweeps) / len(turns))
        if slot in picks:
            fit.update(label, picks[slot], -1)
        picks[slot] = fit.changes(label).argmin(0, keepdim=True)
        fit.update(label, picks[slot], 1)
        curve.append(fit.value())
    indices = torch.cat([*picks.values()]).tolist()
    return list(zip(turns, indices, strict=True)), torch.stack(curve)
