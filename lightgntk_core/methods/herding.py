"""Herding: each pick brings the mean of the picks nearest to the mean of their class."""

import torch
from torch import Tensor

from lightgntk_core.methods.distilled import Distilled, Problem


def select(problem: Problem) -> Distilled:
    h, picks = problem.embeddings.train, []
    for label, (members, count) in enumerate(problem.classes()):
        problem.progress(label / len(problem.quota))
        picks.append(members[herd(h[members], count)])
    return problem.selected(torch.cat(picks))


def herd(h: Tensor, count: int) -> Tensor:
    h = h - h.mean(0)
    cost, picks = h.square().sum(1), h.new_zeros(count, dtype=torch.long)
    for pick in picks[:, None]:  # The cost is ‖sum of the picks + h‖², less a constant.
        torch.argmin(cost, 0, keepdim=True, out=pick)
        cost.addmv_(h, h[pick][0], alpha=2).index_fill_(0, pick, torch.inf)
    return picks
