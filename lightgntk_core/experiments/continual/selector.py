"""Ridge selection with every class seen so far in mind, and the statistics that it keeps."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from lightgntk_core.kernels.ridge import with_bias
from lightgntk_core.methods.distilled import Distilled, Problem
from lightgntk_core.methods.ridge import Fit, candidates, greedy

RANK = 16
"""Directions of within-class spread that outlive a task. Of the others, only a diagonal does."""


@dataclass(frozen=True, eq=False)
class Statistics:
    """What G and B are built from, when every class weighs the same.

    `means` holds a row for each class. The sum of the classes' covariances is
    factorᵀ factor + diag(diagonal).
    """

    means: Tensor
    factor: Tensor
    diagonal: Tensor

    @staticmethod
    def empty(h: Tensor) -> Statistics:
        return Statistics(h[:0], h[:0], torch.zeros_like(h[0]))

    def extended(self, h: Tensor, y: Tensor) -> Statistics:
        """With a new task's classes, exactly: the factor gains a row for each of its samples."""
        sizes = y.bincount()
        means = F.one_hot(y).T.to(h.dtype) @ h / sizes[:, None]
        rows = (h - means[y]) / sizes[y, None].sqrt()
        means, factor = torch.cat([self.means, means]), torch.cat([self.factor, rows])
        return Statistics(means, factor, self.diagonal)

    def compressed(self) -> Statistics:
        """With at most `RANK` rows in the factor. Each column's variance stays exact."""
        values, vectors = torch.linalg.eigh((self.factor.T @ self.factor).double())
        factor = (vectors * values.clamp(min=0).sqrt()).T[-RANK:].float().contiguous()
        dropped = self.factor.square().sum(0) - factor.square().sum(0)
        return Statistics(self.means, factor, self.diagonal + dropped.clamp(min=0))

    def moments(self) -> tuple[Tensor, Tensor, Tensor]:
        """The centre of the classes, and G and B about it."""
        centre, classes = self.means.mean(0), len(self.means)
        means = (self.means - centre).double()
        G = means.T @ means + (self.factor.T @ self.factor).double() + self.diagonal.diag()
        return centre, G / classes, means.T / classes


def select(problem: Problem, statistics: Statistics, kept: list[Tensor], ridge: float) -> Distilled:
    """Pick the new task's items, given each earlier class's `kept` ones, which stay.

    `statistics` covers the earlier classes and the new ones.
    """
    centre, G, B = statistics.moments()
    scale = G.trace().sqrt().clamp(min=1e-12)
    offered = candidates(problem)
    # Centred embeddings are orthogonal to the bias column, and so are balanced, centred targets.
    bias = with_bias(G[:1, :0])
    G, B = torch.block_diag(G / scale**2, bias**2), F.pad(B / scale, (0, 0, 0, 1))
    pools = (problem.embeddings.train[members] for members in offered)
    old, new = ([with_bias((h - centre) / scale) for h in part] for part in (kept, pools))
    fit = Fit([*(items[:0] for items in old), *new], G, B, ridge)
    if old:
        labels = torch.repeat_interleave(torch.tensor([*map(len, old)]))
        fit.start_from(torch.cat(old), labels.to(G.device), ridge)
    picks, curve = greedy(fit, [0] * len(kept) + problem.quota, problem.progress)
    chosen = [offered[label - len(kept)][index] for label, index in picks]
    return problem.selected(torch.stack(chosen), trace={"objective": curve})
