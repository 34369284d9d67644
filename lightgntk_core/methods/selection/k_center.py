"""Greedy k-center: after herding's first pick, take the sample farthest from all the picks."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from lightgntk_core.component import ALL_TARGETS
from lightgntk_core.methods.base import Selector
from lightgntk_core.methods.selection.herding import herd

if TYPE_CHECKING:
    from torch import Tensor

    from lightgntk_core.methods.distilled import Selection
    from lightgntk_core.methods.problem import Problem


class KCenter(Selector):
    name = "k-center"
    about = "Picks that cover their class"
    in_order_up_to = math.inf
    targets = ALL_TARGETS

    def distill(self, problem: Problem) -> Selection:
        h = problem.embeddings.train
        return problem.select_by_stratum(lambda members, count: members[cover(h[members], count)])


def cover(h: Tensor, count: int) -> Tensor:
    import torch

    picks, squares = [herd(h, 1)], h.square().sum(1)
    distance = torch.full_like(squares, torch.inf)
    for _ in range(count - 1):
        last = picks[-1]
        distance = distance.minimum(squares.addmv(h, h[last][0], alpha=-2) + squares[last])
        picks.append(distance.index_fill_(0, last, -torch.inf).argmax(0, keepdim=True))
    return torch.cat(picks)
