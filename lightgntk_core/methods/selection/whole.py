"""The whole training split, as the reference for every other method."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lightgntk_core.component import ALL_TARGETS
from lightgntk_core.methods.base import Method

if TYPE_CHECKING:
    from lightgntk_core.methods.distilled import Selection
    from lightgntk_core.methods.problem import Problem


class Whole(Method):
    name = "whole"
    about = "The whole training set, for reference"
    takes_budget = False
    targets = ALL_TARGETS

    def distill(self, problem: Problem) -> Selection:
        import torch

        return problem.select(torch.arange(len(problem.task.train), device=problem.task.device))
