"""Ridge selection with every class seen so far in mind, and the statistics that it keeps."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from pydantic import ConfigDict, InstanceOf
from torch import Tensor
from torch.nn import functional as F

from lightgntk_core.kernels.greedy import Fit, greedy
from lightgntk_core.kernels.ridge import with_bias
from lightgntk_core.methods.base import Method
from lightgntk_core.methods.distilled import Selection
from lightgntk_core.methods.problem import Problem
from lightgntk_core.methods.selection.ridge import candidates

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


class ContinualRidge(Method):
    """Picks the new task's items from `pool`, given each earlier class's `kept` ones, which stay.

    `statistics` covers the earlier classes and the new ones.
    """

    model_config = ConfigDict(arbitrary_types_allowed=True)
    name = "ridge"

    statistics: InstanceOf[Statistics]
    pool: Tensor
    kept: list[Tensor]
    ridge: float

    def distill(self, problem: Problem) -> Selection:
        centre, G, B = self.statistics.moments()
        scale = G.trace().sqrt().clamp(min=1e-12)
        offered = candidates(problem)
        # The bias column is orthogonal to centred embeddings, and to balanced, centred targets.
        bias = with_bias(G[:1, :0])
        G, B = torch.block_diag(G / scale**2, bias**2), F.pad(B / scale, (0, 0, 0, 1))
        old = [with_bias((h - centre) / scale) for h in self.kept]
        new = [with_bias((self.pool[members] - centre) / scale) for members in offered]
        classes = len(old) + len(new)
        targets = torch.eye(classes, dtype=G.dtype, device=G.device) - 1 / classes
        fit = Fit([*(items[:0] for items in old), *new], targets, G, B, self.ridge)
        if old:
            labels = torch.repeat_interleave(torch.tensor([len(items) for items in old]))
            fit.start_from(torch.cat(old), labels.to(G.device), self.ridge)
        picks, curve = greedy(fit, [0] * len(old) + problem.quota, problem.progress)
        chosen = [offered[label - len(old)][index] for label, index in picks]
        return problem.select(torch.stack(chosen), trace={"objective": curve})
