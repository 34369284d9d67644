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


def herd(h: Tensor, count: int) -> list[int]:
    h = h - h.mean(0)
    cost, picks = h.square().sum(1), []  # ‖sum of the picks + h‖², less a constant
    for _ in range(count):
        picks.append(pick := int(cost.argmin()))
        cost.addmv_(h, h[pick], alpha=2)[pick] = torch.inf
    return picks
