"""Ridge selection: pick the samples whose ridge fit best predicts all the labelled data.

For a subset S, P = (H_SᵀH_S + λI)⁻¹ and W = P H_Sᵀ Y_S. The objective is the fit's squared
error on all the data, J = tr(WᵀGW) − 2 tr(WᵀB) up to a constant.
"""

import torch
from torch import Tensor

from lightgntk_core.kernels.ridge import (
    centred_targets,
    moments,
    ranking_fit,
    sample_weights,
    with_bias,
)
from lightgntk_core.methods.distilled import Distilled, Problem
from lightgntk_core.methods.registry import FITTED_VALIDATION, TRAINING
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
        fitted = torch.randperm(len(task.valid))[:count].to(y.device)
        # The training non-links that matter most to Hits@K are often links that nobody has seen
        # yet. Validation's are true ones, so there they replace the training pairs.
        kept = 0 if ranking else len(y)
        h = torch.cat([h[:kept], with_bias(problem.embeddings.valid[fitted])])
        y = torch.cat([y[:kept], task.valid.y[fitted]])
    offered = [
        members[torch.randperm(len(members))[: max(CANDIDATES, count)].sort().values]
        for members, count in problem.classes()
    ]
    fit = Fit([pool[members] for members in offered], *objective(h, y, classes, task.metric), ridge)
    picks, curve = greedy(fit, problem.quota, problem.progress, SWEEPS[task.level])
    return problem.selected(
        torch.stack([offered[label][index] for label, index in picks]),
        trace={"objective": curve},
        labels_read=TRAINING if fitted is None else FITTED_VALIDATION,
        fitted=fitted,
    )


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
    catches up on when its turn comes.
    """

    def __init__(self, pools: list[Tensor], G: Tensor, B: Tensor, ridge: float) -> None:
        self.pools, self.G, self.B = [pool.double() for pool in pools], G, B
        self.P = torch.eye(len(G), dtype=G.dtype, device=G.device) / ridge
        self.W = torch.zeros_like(B)
        self.targets = centred_targets(torch.arange(len(pools), device=G.device), len(pools))
        self.leverage = [h.square().sum(1) / ridge for h in self.pools]
        self.curvature = [(h @ G * h).sum(1) / ridge**2 for h in self.pools]
        self.taken = [torch.zeros_like(h[:, 0], dtype=torch.bool) for h in self.pools]
        self.pending: list[list[tuple[Tensor, Tensor, Tensor]]] = [[] for _ in pools]

    def value(self) -> Tensor:
        return (self.W * (self.G @ self.W - 2 * self.B)).sum()

    def changes(self, label: int) -> Tensor:
        """ΔJ for adding each candidate of a class; infinite for those already taken."""
        h, classes, pending = self.pools[label], len(self.pools), self.pending[label]
        columns = [self.W.T, (self.P @ (self.G @ self.W - self.B)).T]
        if pending:
            u, w, step = (torch.stack(part) for part in zip(*pending, strict=True))
            columns += [u, w]
        products = torch.cat(columns) @ h.T
        fits, slopes, along, across = products.split([classes] * 2 + [len(pending)] * 2)
        if pending:
            self.leverage[label] -= step @ along.square()
            self.curvature[label] -= 2 * step @ (along * across)
            pending.clear()
        r = (self.targets[label, :, None] - fits) / (1 + self.leverage[label])
        change = (r * (2 * slopes + self.curvature[label] * r)).sum(0)
        return change.masked_fill_(self.taken[label], torch.inf)

    def toggle(self, label: int, index: int) -> None:
        """Add the candidate, or remove it if it is in, by Sherman-Morrison."""
        h, sign = self.pools[label][index], -1 if self.taken[label][index] else 1
        u = self.P @ h
        step, Gu = sign / (1 + sign * h @ u), self.G @ u
        update = u, self.P @ Gu - step * (u @ Gu) / 2 * u, step
        self.W.addr_(step * u, self.targets[label] - h @ self.W)
        self.P.addr_(-step * u, u)
        self.taken[label][index] = sign > 0
        for pending in self.pending:
            pending.append(update)


def greedy(
    fit: Fit, quota: list[int], progress: Progress = silent, sweeps: int = 1
) -> tuple[list[tuple[int, int]], Tensor]:
    """Add the best candidate of each class in turn, then remove and re-pick each item in sweeps."""
    turns = [label for turn in range(max(quota)) for label, n in enumerate(quota) if turn < n]
    picks: dict[int, tuple[int, int]] = {}
    curve: list[Tensor] = []
    for slot, label in [*enumerate(turns)] * (1 + sweeps):
        progress(len(curve) / (1 + sweeps) / len(turns))
        if slot in picks:
            fit.toggle(*picks[slot])
        picks[slot] = label, int(fit.changes(label).argmin())
        fit.toggle(*picks[slot])
        curve.append(fit.value())
    return list(picks.values()), torch.stack(curve)
