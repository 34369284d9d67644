"""Herding: each pick brings the mean of the picks nearest to the mean of their class."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from lightgntk_core.component import ALL_TARGETS
from lightgntk_core.methods.base import Selector

if TYPE_CHECKING:
    from torch import Tensor

    from lightgntk_core.methods.distilled import Selection
    from lightgntk_core.methods.problem import Problem


class Herding(Selector):
    name = "herding"
    about = "Picks whose mean tracks their class's mean"
    in_order_up_to = math.inf
    targets = ALL_TARGETS

    def distill(self, problem: Problem) -> Selection:
        h = problem.embeddings.train
        return problem.select_by_stratum(lambda members, count: members[herd(h[members], count)])


def herd(h: Tensor, count: int) -> Tensor:
    import torch

    h = h - h.mean(0)
    cost, picks = h.square().sum(1), h.new_zeros(count, dtype=torch.long)
    for pick in picks[:, None]:  # The cost is ‖sum of the picks + h‖², less a constant.
        torch.argmin(cost, 0, keepdim=True, out=pick)
        cost.addmv_(h, h[pick][0], alpha=2).index_fill_(0, pick, torch.inf)
    return picks
