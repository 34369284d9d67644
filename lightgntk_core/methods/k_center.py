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


def cover(h: Tensor, count: int) -> list[int]:
    picks, squares = herd(h, min(count, 1)), h.square().sum(1)
    distance = torch.full_like(squares, torch.inf)
    while len(picks) < count:
        last = picks[-1]
        distance = distance.minimum(squares.addmv(h, h[last], alpha=-2) + squares[last])
        distance[last] = -torch.inf
        picks.append(int(distance.argmax()))
    return picks
