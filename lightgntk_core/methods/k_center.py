"""Greedy k-center: after herding's first pick, take the sample farthest from all the picks."""

import torch
from torch import Tensor

from lightgntk_core.methods.distilled import Distilled, Problem
from lightgntk_core.methods.herding import herd


def select(problem: Problem) -> Distilled:
    h, picks = problem.embeddings.train, []
    for label, (members, count) in enumerate(problem.classes()):
        problem.progress(label / len(problem.quota))
        picks.append(members[cover(h[members], count)])
    return problem.selected(torch.cat(picks))


def cover(h: Tensor, count: int) -> Tensor:
    picks, squares = [herd(h, min(count, 1))], h.square().sum(1)
    distance = torch.full_like(squares, torch.inf)
    for _ in range(count - 1):
        last = picks[-1]
        distance = distance.minimum(squares.addmv(h, h[last][0], alpha=-2) + squares[last])
        picks.append(distance.index_fill_(0, last, -torch.inf).argmax(0, keepdim=True))
    return torch.cat(picks)
